# Unit tests are cmocka programs. A fuzz target defines LLVMFuzzerTestOneInput(); under plain
# `make check` it replays tests/fuzz/corpus/NAME, and with --enable-fuzzers libFuzzer drives it.

check_LIBRARIES += libtesting.a
libtesting_a_SOURCES = tests/support/images.c tests/support/images.h \
	tests/fuzz/fuzz.h tests/support/unit.h
if FUZZERS
AM_LDFLAGS += -fsanitize=fuzzer
check_PROGRAMS += $(FUZZ_TARGETS)
else
libtesting_a_SOURCES += tests/fuzz/replay.c
check_PROGRAMS += $(UNIT_TESTS) $(FUZZ_TARGETS)
TESTS = $(UNIT_TESTS) $(FUZZ_TARGETS)
endif

UNIT_TESTS += tests/unit/account tests/unit/containers tests/unit/files tests/unit/options \
	tests/unit/settings tests/unit/base64 tests/unit/text tests/unit/units
FUZZ_TARGETS += tests/fuzz/account tests/fuzz/options tests/fuzz/settings tests/fuzz/text

EXTRA_DIST += LICENSE .ci .clang-format .clang-tidy .shellcheckrc bench docs examples scripts tests

# Whole folders bring along whatever was built inside them.
dist-hook:
	chmod -R u+w $(distdir)
	find $(distdir) \( -name .deps -o -name __pycache__ -o -name node_modules \) -prune \
		-exec rm -rf {} +
	find $(distdir)/tests -path '*/corpus' -prune -o -type f \
		\( -name '*.o' -o -name '*.log' -o -name '*.trs' -o -name .dirstamp \) -exec rm {} +
	cd $(distdir) && rm -f $(UNIT_TESTS) $(FUZZ_TARGETS) $(check_PROGRAMS)
