check_PROGRAMS += tests/tally-tests
TESTS += tests/tally-tests
tests_tally_tests_SOURCES = $(RIG_FILES) \
	tests/daemon/tally/fold_test.c \
	tests/daemon/tally/named_counts_test.c
tests_tally_tests_LDADD = $(TEST_LIBS)
