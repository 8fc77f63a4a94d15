libruntime_a_SOURCES += \
	engine/checks.c engine/checks.h \
	engine/choice.c engine/choice.h \
	engine/engine.h \
	engine/engines.c \
	engine/firecracker/answers.c \
	engine/firecracker/api.c engine/firecracker/api.h \
	engine/firecracker/channel.c \
	engine/firecracker/disk.c engine/firecracker/disk.h \
	engine/firecracker/firecracker.c engine/firecracker/firecracker.h \
	engine/firecracker/jail.c \
	engine/firecracker/layers.c engine/firecracker/layers.h \
	engine/firecracker/probe.c \
	engine/firecracker/process.c \
	engine/firecracker/requests.c \
	engine/firecracker/state.h \
	engine/gvisor/arguments.c engine/gvisor/arguments.h \
	engine/gvisor/checkpoint.c \
	engine/gvisor/moving.c \
	engine/gvisor/cpu.c engine/gvisor/cpu.h \
	engine/gvisor/embedded.S \
	engine/gvisor/gvisor.c engine/gvisor/gvisor.h \
	engine/gvisor/init.c engine/gvisor/init.h \
	engine/gvisor/jail.c engine/gvisor/jail.h \
	engine/gvisor/launcher.h \
	engine/gvisor/open.c \
	engine/gvisor/probe.c \
	engine/gvisor/process.c \
	engine/gvisor/programs.c engine/gvisor/programs.h \
	engine/gvisor/saved.c engine/gvisor/saved.h \
	engine/gvisor/syncs.c engine/gvisor/syncs.h \
	engine/gvisor/warden.c engine/gvisor/warden.h \
	engine/gvisor/state.h \
	engine/limits.c engine/limits.h \
	engine/needs.c engine/needs.h \
	engine/wish.c engine/wish.h \
	engine/qemu/arguments.c engine/qemu/arguments.h \
	engine/qemu/monitor.c engine/qemu/monitor.h \
	engine/qemu/prime.c engine/qemu/prime.h \
	engine/qemu/primed/descriptors.c \
	engine/qemu/primed/embedded.S \
	engine/qemu/primed/format.h \
	engine/qemu/primed/mappings.c \
	engine/qemu/primed/primed.c engine/qemu/primed/primed.h \
	engine/qemu/primed/script.h \
	engine/qemu/primed/threads.c \
	engine/qemu/processor.c engine/qemu/processor.h \
	engine/qemu/profile.c engine/qemu/profile.h \
	engine/qemu/qemu.c engine/qemu/qemu.h \
	engine/qemu/qmp.c engine/qemu/qmp.h \
	engine/qemu/ring.c engine/qemu/ring.h \
	engine/saved.c engine/saved.h \
	engine/vm/checkpoint.c engine/vm/checkpoint.h \
	engine/vm/diagnose.c engine/vm/diagnose.h \
	engine/vm/files.c engine/vm/files.h \
	engine/vm/free_pages.c engine/vm/free_pages.h \
	engine/vm/inspect.c engine/vm/inspect.h \
	engine/vm/jail.c engine/vm/jail.h \
	engine/vm/kvm.c engine/vm/kvm.h \
	engine/vm/overlay.c engine/vm/overlay.h \
	engine/vm/overlay_format.h \
	engine/vm/pages.c engine/vm/pages.h \
	engine/vm/pages_file.c \
	engine/vm/profile.c engine/vm/profile.h \
	engine/vm/read_ahead.c engine/vm/read_ahead.h \
	engine/vm/seal.c engine/vm/seal.h \
	engine/vm/vm.h \
	engine/vm/x86.c engine/vm/x86.h

EXTRA_DIST += engine/gvisor/launcher.c engine/qemu/primed/loader.c
CLEANFILES += hardtack-launcher hardtack-loader
engine/gvisor/embedded.$(OBJEXT): hardtack-launcher
engine/qemu/primed/embedded.$(OBJEXT): hardtack-loader

# They run with no C library, so they take neither the user's flags nor the sanitizers.
hardtack-launcher: engine/gvisor/launcher.c engine/gvisor/launcher.h
hardtack-loader: engine/qemu/primed/loader.c engine/qemu/primed/format.h
hardtack-launcher hardtack-loader:
	$(AM_V_CCLD)$(CC) -std=gnu11 -D_GNU_SOURCE -I$(srcdir) $(WARNINGS) -Os -ffreestanding -fno-pie \
		-fno-stack-protector -fcf-protection=none -fno-asynchronous-unwind-tables -nostdlib -static \
		-no-pie -s -Wl,--build-id=none -Wl,-z,noexecstack -o $@ $(filter %.c,$^)

UNIT_TESTS += tests/unit/firecracker tests/unit/needs tests/unit/overlay tests/unit/profile \
	tests/unit/qmp
FUZZ_TARGETS += tests/fuzz/firecracker tests/fuzz/qmp

# Static and without sanitizers, as the tests run it in a guest.
check_DATA = limited
CLEANFILES += limited
limited: tests/support/limited.c engine/limits.c common/base/buffer.c common/base/error.c \
		common/files/file.c common/files/io.c common/base/list.c common/base/memory.c common/process/subprocess.c common/base/text.c
	$(AM_V_CCLD)$(CC) -std=gnu11 -D_GNU_SOURCE -I$(srcdir) $(RUNTIME_CFLAGS) $(WARNINGS) -Os \
		-ffunction-sections -static -Wl,--gc-sections -o $@ $^
