check_PROGRAMS += tests/http-tests
TESTS += tests/http-tests
tests_http_tests_SOURCES = tests/daemon/http/errors_test.c tests/daemon/http/query_test.c tests/daemon/http/rates_test.c
tests_http_tests_LDADD = $(TEST_LIBS)
