noinst_LIBRARIES += libbundle.a
libbundle_a_SOURCES = \
	bundle/archive.h \
	bundle/archive_load.c \
	bundle/archive_save.c \
	bundle/bundle.c bundle/bundle.h \
	bundle/cache.c bundle/cache.h \
	bundle/chunker.c bundle/chunker.h \
	bundle/codec.c bundle/codec.h \
	bundle/commit.c \
	bundle/config.c bundle/config.h \
	bundle/digests.c bundle/digests.h \
	bundle/flat.c bundle/flat.h \
	bundle/gc.c bundle/gc.h \
	bundle/keys.c bundle/keys.h \
	bundle/layout.c bundle/layout.h \
	bundle/manifest.c bundle/manifest.h \
	bundle/memory_map.c bundle/memory_map.h \
	bundle/memory_trim.c \
	bundle/mend.c bundle/mend.h \
	bundle/oci_layout.c bundle/oci_layout.h \
	bundle/parts.c bundle/parts.h \
	bundle/policy.c bundle/policy.h \
	bundle/reachable.c bundle/reachable.h \
	bundle/recipe.c bundle/recipe.h \
	bundle/reference.c bundle/reference.h \
	bundle/scan.c bundle/scan.h \
	bundle/signing.c bundle/signing.h \
	bundle/store.c bundle/store.h \
	bundle/tags.c bundle/tags.h \
	bundle/tar.c bundle/tar.h \
	bundle/transaction.c bundle/transaction.h \
	bundle/transfer.h \
	bundle/trust.c bundle/trust.h \
	bundle/usage.c bundle/usage.h \
	bundle/verify.c bundle/verify.h \
	bundle/workers.c bundle/workers.h \
	bundle/working_set.c bundle/working_set.h \
	bundle/writer.c bundle/writer.h \
	bundle/x86_filter.c bundle/x86_filter.h

UNIT_TESTS += tests/unit/bundle_contents tests/unit/bundle_fixture tests/unit/bundle_reference tests/unit/bundle_trust \
	tests/unit/store_gc tests/unit/store_verify tests/unit/working_set

FUZZ_TARGETS += tests/fuzz/bundle_archive tests/fuzz/bundle_binary tests/fuzz/bundle_documents

TOOL_VERBS += cli/gc.c cli/keygen.c cli/load.c cli/ls.c cli/rm.c cli/save.c cli/sign.c cli/tag.c \
	cli/verify.c

EXTRA_PROGRAMS += bench/programs/open_bundle
CLEANFILES += bench/programs/open_bundle
bench_programs_open_bundle_LDADD = libbundle.a libcommon.a $(RUNTIME_LIBS)
