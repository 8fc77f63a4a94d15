noinst_LIBRARIES += libbundle.a
libbundle_a_SOURCES = \
	bundle/archive.h \
	bundle/bundle.h \
	bundle/cache.c bundle/cache.h \
	bundle/layout.h \
	bundle/manifest.h \
	bundle/reference.h \
	bundle/store.c bundle/store.h \
	bundle/transfer.h \
	bundle/trust.h \
	bundle/writer.h
