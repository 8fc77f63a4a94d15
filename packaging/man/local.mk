# The manual pages, the manual and the examples. The verbs decide which pages there are, so
# automake's own rules for them do not serve.

EXTRA_DIST += packaging/man/generate packaging/man/hardtack.1.scd packaging/man/hardtack.yaml.5.scd packaging/man/verbs
dist_doc_DATA = README.md CHANGELOG.md

if MANUAL_PAGES
noinst_DATA = packaging/man/pages.stamp
endif
CLEANFILES += packaging/man/pages.stamp

packaging/man/pages.stamp: $(bin_PROGRAMS) $(pkglibexec_PROGRAMS) packaging/man/generate \
		$(wildcard $(srcdir)/packaging/man/*.scd $(srcdir)/packaging/man/verbs/*.scd)
	$(AM_V_GEN)$(srcdir)/packaging/man/generate . packaging/man/pages '$(docdir)/docs' && touch $@

clean-local:
	rm -rf packaging/man/pages

# Prints the files below a folder of the sources, without what running them leaves there.
list_files = cd $(srcdir) && find $(1) \( -name node_modules -o -name __pycache__ \
	-o -name '*hardtack.lock' \) -prune -o -type f -print
install_files = ($(call list_files,$(1))) | while IFS= read -r file; do \
	mode=644; test ! -x "$(srcdir)/$$file" || mode=755; \
	$(INSTALL) -D -m $$mode "$(srcdir)/$$file" "$(DESTDIR)$(2)/$$file" || exit; done
uninstall_files = ($(call list_files,$(1))) | while IFS= read -r file; do \
	rm -f "$(DESTDIR)$(2)/$$file"; done

install-data-local: $(noinst_DATA)
	@$(call install_files,docs,$(docdir))
	@$(call install_files,examples,$(pkgdatadir))
if MANUAL_PAGES
	$(INSTALL_DATA) -D -t '$(DESTDIR)$(mandir)/man1' packaging/man/pages/*.1
	$(INSTALL_DATA) -D -t '$(DESTDIR)$(mandir)/man5' packaging/man/pages/*.5
endif

uninstall-local:
	@$(call uninstall_files,docs,$(docdir))
	@$(call uninstall_files,examples,$(pkgdatadir))
	rm -f '$(DESTDIR)$(mandir)'/man1/hardtack.1 '$(DESTDIR)$(mandir)'/man1/hardtack-*.1 \
		'$(DESTDIR)$(mandir)'/man5/hardtack.yaml.5
