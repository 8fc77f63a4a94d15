# The protocol is both the agent's and the host's.
protocol_sources = \
	agent/protocol/copies.h \
	agent/protocol/fields.c agent/protocol/fields.h \
	agent/protocol/files.h \
	agent/protocol/firecracker.h \
	agent/protocol/gvisor.h \
	agent/protocol/modules.h \
	agent/protocol/mounts.h \
	agent/protocol/protocol.h \
	agent/protocol/queue.c agent/protocol/queue.h \
	agent/protocol/step_files.h \
	agent/protocol/tree.h \
	agent/protocol/tree_place.c \
	agent/protocol/tree_receive.c \
	agent/protocol/tree_receiver.h \
	agent/protocol/tree_send.c \
	agent/protocol/walk.c agent/protocol/walk.h
libruntime_a_SOURCES += $(protocol_sources) agent/embedded.S agent/embedded.h
agent/embedded.$(OBJEXT): hardtack-agent

# The agent goes into every bundle, so its bytes follow from its sources and the toolchain alone:
# it is static, and takes neither the user's flags nor the sanitizers.

agent_sources = \
	agent/channel.c agent/channel.h \
	agent/commands/cgroup.c agent/commands/cgroup.h \
	agent/commands/child.c agent/commands/child.h \
	agent/commands/exec.c \
	agent/commands/oom.c agent/commands/oom.h \
	agent/commands/output.c agent/commands/output.h \
	agent/commands/process.c agent/commands/process.h \
	agent/commands/terminal.c agent/commands/terminal.h \
	agent/connect.c \
	agent/copies/apart.c \
	agent/copies/copies.h \
	agent/copies/hold.c \
	agent/copies/openssl.c \
	agent/copies/parts.h \
	agent/copies/wipe.c \
	agent/files/files.c agent/files/files.h \
	agent/files/files_bytes.c \
	agent/files/files_entry.c \
	agent/files/files_move.c \
	agent/files/files_names.c \
	agent/files/files_watch.c \
	agent/files/files_write.c \
	agent/files/followers.c \
	agent/files/staging.c agent/files/staging.h \
	agent/folder.h \
	agent/gvisor/bounds.c agent/gvisor/bounds.h \
	agent/gvisor/connections.c agent/gvisor/connections.h \
	agent/gvisor/fifos.c agent/gvisor/fifos.h \
	agent/gvisor/kernel_files.c agent/gvisor/kernel_files.h \
	agent/gvisor/platform.c \
	agent/gvisor/processors.c agent/gvisor/processors.h \
	agent/gvisor/tap.c agent/gvisor/tap.h \
	agent/hosts.c agent/hosts.h \
	agent/identity.c agent/identity.h \
	agent/linux/boot.c agent/linux/boot.h \
	agent/linux/discards.c agent/linux/discards.h \
	agent/linux/modules.c agent/linux/modules.h \
	agent/linux/mounts/bridge.c agent/linux/mounts/bridge.h \
	agent/linux/mounts/entries.c \
	agent/linux/mounts/files.c \
	agent/linux/mounts/fuse.c agent/linux/mounts/fuse.h \
	agent/linux/mounts/names.c \
	agent/linux/mounts/parts.h \
	agent/linux/platform.c \
	agent/linux/thread.h \
	agent/linux/time.c agent/linux/time.h \
	agent/linux/trim.c agent/linux/trim.h \
	agent/linux/vsock.c agent/linux/vsock.h \
	agent/main.c \
	agent/mounts.c \
	agent/operations.h \
	agent/platform.h \
	agent/power.c agent/power.h \
	agent/root.c agent/root.h \
	agent/step_files.c agent/step_files.h \
	agent/step_mounts.c agent/step_mounts.h \
	agent/system.c

agent_shared_sources = $(protocol_sources) \
	common/base/buffer.c common/base/error.c common/base/list.c common/base/memory.c \
	common/base/text.c common/files/descent.c common/files/file.c common/files/io.c common/files/loop.c \
	common/process/account.c common/process/filters.c common/process/spawn.c network/card.c \
	common/files/uv_stamps.c network/filter/packet.c

agent_shared_headers = $(wildcard $(srcdir)/common/*/*.h $(srcdir)/agent/protocol/*.h) \
	network/card.h network/filter/packet.h network/network.h network/policy/address.h

EXTRA_DIST += $(agent_sources) agent/copies/provider.c
CLEANFILES += hardtack-agent hardtack-provider.so

hardtack-provider.so: agent/copies/provider.c
	$(AM_V_CCLD)$(CC) -std=gnu11 -D_GNU_SOURCE -U_FORTIFY_SOURCE $(WARNINGS) -Os -fPIC \
		-fno-stack-protector -shared -nostdlib -s -Wl,--build-id=none -o $@ $<

hardtack-agent: $(agent_sources) $(agent_shared_sources) $(agent_shared_headers) hardtack-provider.so
	$(AM_V_CCLD)$(CC) -std=gnu11 -D_GNU_SOURCE -DNDEBUG -I$(srcdir) $(RUNTIME_CFLAGS) $(WARNINGS) \
		-Os -fno-pie -fno-stack-protector -fcf-protection=none -ffunction-sections -fdata-sections \
		-static -no-pie -s -Wl,--gc-sections -Wl,--build-id=none -o $@ $(filter %.c,$^)
