check_PROGRAMS += tests/jobs-tests
TESTS += tests/jobs-tests
tests_jobs_tests_SOURCES = $(RIG_FILES) tests/jobs/fold_test.c tests/jobs/options_test.c \
	tests/jobs/schedule_test.c
tests_jobs_tests_LDADD = $(TEST_LIBS)
