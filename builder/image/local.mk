noinst_LIBRARIES += libimage.a
libimage_a_SOURCES = \
	builder/image/entry.h \
	builder/image/ext4.h \
	builder/image/layer.h \
	builder/image/tree.h
