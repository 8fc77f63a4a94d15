noinst_LIBRARIES += libbundle.a
libbundle_a_SOURCES = \
	bundle/archive.h \
	bundle/bundle.c bundle/bundle.h \
	bundle/cache.c bundle/cache.h \
	bundle/chunker.c bundle/chunker.h \
	bundle/codec.c bundle/codec.h \
	bundle/commit.c \
	bundle/config.c bundle/config.h \
	bundle/digests.c bundle/digests.h \
	bundle/flat.c bundle/flat.h \
	bundle/layout.h \
	bundle/manifest.c bundle/manifest.h \
	bundle/memory_map.c bundle/memory_map.h \
	bundle/memory_trim.c \
	bundle/parallel.c bundle/parallel.h \
	bundle/parts.c bundle/parts.h \
	bundle/recipe.c bundle/recipe.h \
	bundle/reference.c bundle/reference.h \
	bundle/scan.c bundle/scan.h \
	bundle/store.c bundle/store.h \
	bundle/tags.c bundle/tags.h \
	bundle/transaction.c bundle/transaction.h \
	bundle/transfer.h \
	bundle/trust.h \
	bundle/writer.c bundle/writer.h

UNIT_TESTS += tests/unit/bundle_contents
