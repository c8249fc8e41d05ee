check_PROGRAMS += tests/merge-tests
TESTS += tests/merge-tests
tests_merge_tests_SOURCES = $(RIG_FILES) \
	tests/daemon/merge/options_test.c
tests_merge_tests_LDADD = $(TEST_LIBS)

# These replace the daemon's kinds, so the tests that use them are programs of their own.
TOY_FILES = $(RIG_FILES) tests/daemon/merge/toy.c tests/daemon/merge/toy.h \
	tests/daemon/merge/toy_kinds.c

check_PROGRAMS += tests/merge-run-tests
TESTS += tests/merge-run-tests
tests_merge_run_tests_SOURCES = $(TOY_FILES) \
	tests/daemon/merge/counting_test.c \
	tests/daemon/merge/merge_test.c
tests_merge_run_tests_LDADD = $(TEST_LIBS)
