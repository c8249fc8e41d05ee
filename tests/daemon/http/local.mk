check_PROGRAMS += tests/http-tests tests/print-api
TESTS += tests/http-tests
tests_http_tests_SOURCES = tests/daemon/http/outcomes_test.c tests/daemon/http/query_test.c \
	tests/daemon/http/rates_test.c tests/daemon/http/room_test.c
tests_http_tests_LDADD = $(TEST_LIBS)
tests_print_api_SOURCES = tests/daemon/http/print_api.c
