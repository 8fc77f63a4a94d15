# Each shell's file finds `complete` by a relative path, so all lie two folders below $(datadir).
# bash and fish look for a file of the program's own name.

dist_pkgdata_SCRIPTS = packaging/completions/complete

zshdir = $(datadir)/zsh/site-functions
dist_zsh_DATA = packaging/completions/_hardtack

bashdir = $(datadir)/bash-completion/completions
bash_DATA = packaging/completions/hardtack packaging/completions/hardtack-run

fishdir = $(datadir)/fish/vendor_completions.d
dist_fish_DATA = packaging/completions/hardtack.fish
fish_DATA = packaging/completions/hardtack-run.fish

EXTRA_DIST += packaging/completions/hardtack.bash
CLEANFILES += $(bash_DATA) $(fish_DATA)

$(bash_DATA): packaging/completions/hardtack.bash
	$(AM_V_GEN)$(MKDIR_P) packaging/completions && cat $< >$@
$(fish_DATA): packaging/completions/hardtack.fish
	$(AM_V_GEN)$(MKDIR_P) packaging/completions && cat $< >$@
