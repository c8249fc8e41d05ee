check_PROGRAMS += tests/phone-tests
TESTS += tests/phone-tests
tests_phone_tests_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)
tests_phone_tests_SOURCES = \
	client/agent/phone.c \
	client/agent/phone_command.c \
	client/agent/phone_files.c \
	client/agent/phone_network.c \
	tests/agent/phone_network_test.c \
	tests/agent/phone_test.c
tests_phone_tests_LDADD = $(TEST_LIBS)
