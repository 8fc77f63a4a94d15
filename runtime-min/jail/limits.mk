libruntime_a_SOURCES += runtime-min/jail/limits.c runtime-min/jail/limits.h

# Static and without sanitizers, as the tests run it in a guest.
check_DATA = limited
CLEANFILES += limited
limited: tests/support/limited.c runtime-min/jail/limits.c common/buffer.c common/error.c \
		common/file.c common/io.c common/list.c common/memory.c common/subprocess.c common/text.c
	$(AM_V_CCLD)$(CC) -std=gnu11 -D_GNU_SOURCE -I$(srcdir) $(RUNTIME_CFLAGS) $(WARNINGS) -Os \
		-ffunction-sections -static -Wl,--gc-sections -o $@ $^
