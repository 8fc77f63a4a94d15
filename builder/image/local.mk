noinst_LIBRARIES += libimage.a
libimage_a_SOURCES = \
	builder/image/acl.c \
	builder/image/acl.h \
	builder/image/decompress.c \
	builder/image/decompress.h \
	builder/image/entry.c \
	builder/image/entry.h \
	builder/image/ext4.h \
	builder/image/ext4/data.c \
	builder/image/ext4/extents.c \
	builder/image/ext4/folder.c \
	builder/image/ext4/inode.c \
	builder/image/ext4/layout.c \
	builder/image/ext4/layout.h \
	builder/image/ext4/library.c \
	builder/image/ext4/library.h \
	builder/image/ext4/volume.c \
	builder/image/ext4/write.c \
	builder/image/ext4/xattrs.c \
	builder/image/layer.h \
	builder/image/layer_import.c \
	builder/image/layer_read.c \
	builder/image/layer_write.c \
	builder/image/merge.c \
	builder/image/nodes.c \
	builder/image/nodes.h \
	builder/image/resolve.c \
	builder/image/tar.h \
	builder/image/tar_entry.c \
	builder/image/tar_entry.h \
	builder/image/tree.c \
	builder/image/tree.h \
	builder/image/write_behind.c \
	builder/image/write_behind.h

EXTRA_PROGRAMS += bench/programs/tar-to-ext4
CLEANFILES += bench/programs/tar-to-ext4
bench_programs_tar_to_ext4_LDADD = libimage.a libcommon.a $(TOOLS_LIBS) $(RUNTIME_LIBS)
