noinst_LIBRARIES += libsnapshotter.a
libsnapshotter_a_SOURCES = \
	snapshotter/agent.S \
	snapshotter/boot_files.c \
	snapshotter/capture.c snapshotter/capture.h \
	snapshotter/free_pages.c snapshotter/free_pages.h \
	snapshotter/kernel.c snapshotter/kernel.h \
	snapshotter/narrower.c snapshotter/narrower.h \
	snapshotter/snapshot.c snapshotter/snapshotter.h \
	snapshotter/tidy.c snapshotter/tidy.h

snapshotter/agent.$(OBJEXT): hardtack-agent

TOOL_VERBS += cli/commit.c cli/snapshot.c
UNIT_TESTS += tests/unit/narrower
FUZZ_TARGETS += tests/fuzz/kernel
