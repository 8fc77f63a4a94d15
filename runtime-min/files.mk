# Files in sandboxes. The code for trees is both the agent's and the host's.

tree_sources = \
	runtime-min/wire/tree_place.c \
	runtime-min/wire/tree_receive.c \
	runtime-min/wire/tree_send.c \
	runtime-min/wire/walk.c

agent_file_sources = \
	runtime-min/guest/files.c runtime-min/guest/files.h \
	runtime-min/guest/files_bytes.c \
	runtime-min/guest/files_entry.c \
	runtime-min/guest/files_names.c \
	runtime-min/guest/files_watch.c

libruntime_a_SOURCES += $(tree_sources) \
	runtime-min/client/copy.c runtime-min/client/copy.h \
	runtime-min/client/files.c runtime-min/client/files.h \
	runtime-min/wire/files.h \
	runtime-min/wire/tree.h runtime-min/wire/tree_receiver.h \
	runtime-min/wire/walk.h

RUNTIME_VERBS += cli/cp.c

check_PROGRAMS += tests/support/file_calls
tests_support_file_calls_LDADD = $(runtime_archives) $(RUNTIME_LIBS)
UNIT_TESTS += tests/unit/copy_out
FUZZ_TARGETS += tests/fuzz/copy_out
