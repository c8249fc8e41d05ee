check_PROGRAMS += tests/merge-tests
TESTS += tests/merge-tests
tests_merge_tests_SOURCES = $(RIG_FILES) \
	tests/daemon/merge/options_test.c
tests_merge_tests_LDADD = $(TEST_LIBS)
