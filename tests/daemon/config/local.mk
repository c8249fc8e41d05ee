check_PROGRAMS += tests/config-tests
TESTS += tests/config-tests
tests_config_tests_SOURCES = tests/daemon/config/address_test.c tests/daemon/config/config_test.c
tests_config_tests_LDADD = $(TEST_LIBS)
