check_PROGRAMS += tests/ingest-tests
TESTS += tests/ingest-tests
tests_ingest_tests_SOURCES = $(TOY_FILES) tests/daemon/ingest/ingest_test.c
tests_ingest_tests_LDADD = $(TEST_LIBS)
