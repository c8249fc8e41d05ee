check_PROGRAMS += tests/maintenance-tests
TESTS += tests/maintenance-tests
tests_maintenance_tests_SOURCES = \
	tests/daemon/maintenance/kills_test.c \
	tests/daemon/maintenance/schedule_test.c
tests_maintenance_tests_LDADD = $(TEST_LIBS)
