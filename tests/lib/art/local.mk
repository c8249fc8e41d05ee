PROFILE_KIT_FILES = tests/lib/art/profile_kit.c tests/lib/art/profile_kit.h

check_PROGRAMS += tests/art-tests
TESTS += tests/art-tests
tests_art_tests_SOURCES = $(PROFILE_KIT_FILES) $(FAULT_FILES) \
	tests/lib/art/convert_test.c \
	tests/lib/art/items_test.c \
	tests/lib/art/no_memory_test.c \
	tests/lib/art/read_flat_test.c \
	tests/lib/art/read_limits_test.c \
	tests/lib/art/read_sections_test.c \
	tests/lib/art/round_trip_test.c \
	tests/lib/art/unwrap_test.c \
	tests/lib/art/version_test.c
tests_art_tests_LDFLAGS = $(FAULT_WRAPS)
tests_art_tests_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/profile-bench
tests_profile_bench_SOURCES = tests/lib/art/profile_bench.c
