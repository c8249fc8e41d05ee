check_PROGRAMS += tests/binary-format-tests
TESTS += tests/binary-format-tests
tests_binary_format_tests_SOURCES = tests/format/profile_kit.c tests/format/profile_kit.h \
	$(FAULT_FILES) \
	tests/format/address_space_test.c \
	tests/format/convert_test.c \
	tests/format/dex_test.c \
	tests/format/dotnet_regex_test.c \
	tests/format/items_test.c \
	tests/format/jars_test.c \
	tests/format/no_memory_test.c \
	tests/format/read_flat_test.c \
	tests/format/read_limits_test.c \
	tests/format/read_sections_test.c \
	tests/format/round_trip_test.c \
	tests/format/simulate_test.c \
	tests/format/unwrap_test.c
tests_binary_format_tests_LDFLAGS = $(FAULT_WRAPS)
tests_binary_format_tests_LDADD = $(TEST_LIBS)

check_PROGRAMS += tests/profile-bench
tests_profile_bench_SOURCES = tests/format/profile_bench.c
