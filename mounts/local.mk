libruntime_a_SOURCES += \
	mounts/mount.c mounts/mount.h \
	mounts/server/files.c \
	mounts/server/jail.c mounts/server/jail.h \
	mounts/server/names.c \
	mounts/server/node_files.c \
	mounts/server/nodes.c mounts/server/nodes.h \
	mounts/server/opening.c \
	mounts/server/protected.c mounts/server/protected.h \
	mounts/server/requests.c mounts/server/requests.h \
	mounts/server/restore.c mounts/server/restore.h \
	mounts/server/server.c mounts/server/server.h \
	mounts/server/transport.c mounts/server/transport.h \
	mounts/server/walks.c \
	mounts/status.c mounts/status.h \
	mounts/volume.c mounts/volume.h

FUZZ_TARGETS += tests/fuzz/mount_requests
