# Unit tests are cmocka programs. A fuzz target defines LLVMFuzzerTestOneInput(); under plain
# `make check` it replays tests/fuzz/corpus/NAME, and with --enable-fuzzers libFuzzer drives it.

check_LIBRARIES += libtesting.a
libtesting_a_SOURCES = tests/fuzz/fuzz.h tests/support/unit.h
if FUZZERS
AM_LDFLAGS += -fsanitize=fuzzer
check_PROGRAMS += $(FUZZ_TARGETS)
else
libtesting_a_SOURCES += tests/fuzz/replay.c
check_PROGRAMS += $(UNIT_TESTS) $(FUZZ_TARGETS)
TESTS = $(UNIT_TESTS) $(FUZZ_TARGETS)
endif
