# The agent goes into every bundle, so its bytes follow from its sources and the toolchain alone:
# it is static, and takes neither the user's flags nor the sanitizers.

agent_sources = \
	runtime-min/guest/boot.c runtime-min/guest/boot.h \
	runtime-min/guest/cgroup.c runtime-min/guest/cgroup.h \
	runtime-min/guest/channel.c runtime-min/guest/channel.h \
	runtime-min/guest/child.c runtime-min/guest/child.h \
	runtime-min/guest/connect.c \
	runtime-min/guest/copies/apart.c \
	runtime-min/guest/copies/copies.h \
	runtime-min/guest/copies/hold.c \
	runtime-min/guest/copies/openssl.c \
	runtime-min/guest/copies/parts.h \
	runtime-min/guest/copies/wipe.c \
	runtime-min/guest/exec.c \
	runtime-min/guest/files.c runtime-min/guest/files.h \
	runtime-min/guest/files_bytes.c \
	runtime-min/guest/files_entry.c \
	runtime-min/guest/files_names.c \
	runtime-min/guest/files_watch.c \
	runtime-min/guest/files_write.c \
	runtime-min/guest/followers.c \
	runtime-min/guest/identity.c runtime-min/guest/identity.h \
	runtime-min/guest/interfaces.c runtime-min/guest/interfaces.h \
	runtime-min/guest/main.c \
	runtime-min/guest/oom.c runtime-min/guest/oom.h \
	runtime-min/guest/operations.h \
	runtime-min/guest/output.c runtime-min/guest/output.h \
	runtime-min/guest/power.c runtime-min/guest/power.h \
	runtime-min/guest/process.c runtime-min/guest/process.h \
	runtime-min/guest/staging.c runtime-min/guest/staging.h \
	runtime-min/guest/system.c \
	runtime-min/guest/terminal.c runtime-min/guest/terminal.h \
	runtime-min/guest/time.c runtime-min/guest/time.h \
	runtime-min/guest/trim.c runtime-min/guest/trim.h

agent_shared_sources = $(tree_sources) \
	common/account.c common/buffer.c common/error.c common/file.c common/io.c common/list.c \
	common/filters.c common/memory.c common/spawn.c common/text.c \
	runtime-min/wire/fields.c runtime-min/wire/loop.c runtime-min/wire/queue.c

agent_shared_headers = $(wildcard $(srcdir)/common/*.h $(srcdir)/runtime-min/wire/*.h) \
	network/network.h

EXTRA_DIST += $(agent_sources) runtime-min/guest/copies/provider.c runtime-min/wire/copies.h
CLEANFILES += hardtack-agent hardtack-provider.so

hardtack-provider.so: runtime-min/guest/copies/provider.c
	$(AM_V_CCLD)$(CC) -std=gnu11 -D_GNU_SOURCE -U_FORTIFY_SOURCE $(WARNINGS) -Os -fPIC \
		-fno-stack-protector -shared -nostdlib -s -Wl,--build-id=none -o $@ $<

hardtack-agent: $(agent_sources) $(agent_shared_sources) $(agent_shared_headers) hardtack-provider.so
	$(AM_V_CCLD)$(CC) -std=gnu11 -D_GNU_SOURCE -DNDEBUG -I$(srcdir) $(RUNTIME_CFLAGS) $(WARNINGS) \
		-Os -fno-pie -fno-stack-protector -fcf-protection=none -ffunction-sections -fdata-sections \
		-static -no-pie -s -Wl,--gc-sections -Wl,--build-id=none -o $@ $(filter %.c,$^)
