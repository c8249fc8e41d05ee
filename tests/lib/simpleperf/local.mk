check_PROGRAMS += tests/simpleperf-tests
TESTS += tests/simpleperf-tests
tests_simpleperf_tests_SOURCES = $(FAULT_FILES) \
	tests/lib/simpleperf/address_space_test.c
tests_simpleperf_tests_LDFLAGS = $(FAULT_WRAPS)
tests_simpleperf_tests_LDADD = $(TEST_LIBS)
