check_PROGRAMS += tests/config-tests
TESTS += tests/config-tests
tests_config_tests_SOURCES = tests/config/address_test.c tests/config/config_test.c
tests_config_tests_LDADD = $(TEST_LIBS)
