check_PROGRAMS += tests/query-tests
TESTS += tests/query-tests
tests_query_tests_SOURCES = $(TOY_FILES) tests/daemon/query/query_test.c
tests_query_tests_LDADD = $(TEST_LIBS)
