# The code for trees of files is both the agent's and the host's.
tree_sources = \
	runtime-min/wire/tree_place.c \
	runtime-min/wire/tree_receive.c \
	runtime-min/wire/tree_send.c \
	runtime-min/wire/walk.c

include runtime-min/guest/local.mk

noinst_LIBRARIES += libruntime.a
libruntime_a_SOURCES = $(tree_sources) \
	runtime-min/bake.c runtime-min/bake.h \
	runtime-min/client/call.c runtime-min/client/call.h \
	runtime-min/client/command.c runtime-min/client/command.h \
	runtime-min/client/copy.c runtime-min/client/copy.h \
	runtime-min/client/files.c runtime-min/client/files.h \
	runtime-min/client/foreground.c runtime-min/client/foreground.h \
	runtime-min/client/tty.c runtime-min/client/tty.h \
	runtime-min/client/writing.c \
	runtime-min/engine/arguments.c runtime-min/engine/arguments.h \
	runtime-min/engine/engine.h \
	runtime-min/engine/free_pages.c runtime-min/engine/free_pages.h \
	runtime-min/engine/inspect.c runtime-min/engine/inspect.h \
	runtime-min/engine/overlay.c runtime-min/engine/overlay.h \
	runtime-min/engine/pages.c runtime-min/engine/pages.h \
	runtime-min/engine/primed/descriptors.c \
	runtime-min/engine/primed/embedded.S \
	runtime-min/engine/primed/format.h \
	runtime-min/engine/primed/mappings.c \
	runtime-min/engine/primed/primed.c runtime-min/engine/primed/primed.h \
	runtime-min/engine/primed/script.h \
	runtime-min/engine/primed/threads.c \
	runtime-min/engine/qemu.c \
	runtime-min/engine/qmp.c runtime-min/engine/qmp.h \
	runtime-min/engine/x86.c runtime-min/engine/x86.h \
	runtime-min/jail/filter.c \
	runtime-min/jail/jail.c runtime-min/jail/jail.h \
	runtime-min/jail/limits.c runtime-min/jail/limits.h \
	runtime-min/jail/stages.h \
	runtime-min/jail/view.c \
	runtime-min/describe.c runtime-min/describe.h \
	runtime-min/lasting.c runtime-min/lasting.h \
	runtime-min/launch.c runtime-min/launch.h \
	runtime-min/options.c runtime-min/options.h \
	runtime-min/prime.c runtime-min/prime.h \
	runtime-min/profile.c runtime-min/profile.h \
	runtime-min/run.c runtime-min/run.h \
	runtime-min/sandbox.c runtime-min/sandbox.h \
	runtime-min/service.c runtime-min/service.h \
	runtime-min/supervisor/checkpoint.c runtime-min/supervisor/checkpoint.h \
	runtime-min/supervisor/clock.c \
	runtime-min/supervisor/control.c \
	runtime-min/supervisor/forward.c \
	runtime-min/supervisor/hold.c \
	runtime-min/supervisor/life.c \
	runtime-min/supervisor/live_disk.c runtime-min/supervisor/live_disk.h \
	runtime-min/supervisor/log.c runtime-min/supervisor/log.h \
	runtime-min/supervisor/machine.c \
	runtime-min/supervisor/read_ahead.c runtime-min/supervisor/read_ahead.h \
	runtime-min/supervisor/record.c runtime-min/supervisor/record.h \
	runtime-min/supervisor/record_format.c \
	runtime-min/supervisor/relay.c runtime-min/supervisor/relay.h \
	runtime-min/supervisor/state.h \
	runtime-min/supervisor/supervisor.c runtime-min/supervisor/supervisor.h \
	runtime-min/survey.c runtime-min/survey.h \
	runtime-min/timings.c runtime-min/timings.h \
	runtime-min/wire/descriptors.c runtime-min/wire/descriptors.h \
	runtime-min/wire/fields.c runtime-min/wire/fields.h \
	runtime-min/wire/files.h \
	runtime-min/wire/loop.c runtime-min/wire/loop.h \
	runtime-min/wire/protocol.h \
	runtime-min/wire/queue.c runtime-min/wire/queue.h \
	runtime-min/wire/tree.h runtime-min/wire/tree_receiver.h \
	runtime-min/wire/walk.h

EXTRA_DIST += runtime-min/engine/primed/loader.c
CLEANFILES += hardtack-loader
runtime-min/engine/primed/embedded.$(OBJEXT): hardtack-loader

# It runs with no C library, so it takes neither the user's flags nor the sanitizers.
hardtack-loader: runtime-min/engine/primed/loader.c runtime-min/engine/primed/format.h
	$(AM_V_CCLD)$(CC) -std=gnu11 -D_GNU_SOURCE -I$(srcdir) $(WARNINGS) -Os -ffreestanding -fno-pie \
		-fno-stack-protector -fcf-protection=none -fno-asynchronous-unwind-tables -nostdlib -static \
		-no-pie -s -Wl,--build-id=none -Wl,-z,noexecstack -o $@ $(filter %.c,$^)

bin_PROGRAMS += hardtack-run
hardtack_run_SOURCES = runtime-min/main.c
hardtack_run_LDADD = $(runtime_archives) $(RUNTIME_LIBS)

RUNTIME_VERBS += cli/attach.c cli/cp.c cli/create.c cli/doctor.c cli/exec.c cli/fetch.c \
	cli/fetch.h cli/fork.c cli/kill.c cli/logs.c cli/pause.c cli/port.c cli/ps.c cli/resume.c \
	cli/run.c cli/shell.c cli/target.c cli/target.h

UNIT_TESTS += tests/unit/copy_out tests/unit/overlay tests/unit/profile tests/unit/relay
FUZZ_TARGETS += tests/fuzz/channel tests/fuzz/checkpoint tests/fuzz/copy_out

check_PROGRAMS += tests/support/file_calls
tests_support_file_calls_LDADD = $(runtime_archives) $(RUNTIME_LIBS)

# Static and without sanitizers, as the tests run it in a guest.
check_DATA = limited
CLEANFILES += limited
limited: tests/support/limited.c runtime-min/jail/limits.c common/buffer.c common/error.c \
		common/file.c common/io.c common/list.c common/memory.c common/subprocess.c common/text.c
	$(AM_V_CCLD)$(CC) -std=gnu11 -D_GNU_SOURCE -I$(srcdir) $(RUNTIME_CFLAGS) $(WARNINGS) -Os \
		-ffunction-sections -static -Wl,--gc-sections -o $@ $^
