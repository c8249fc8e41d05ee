check_PROGRAMS += tests/agent-tests
TESTS += tests/agent-tests
tests_agent_tests_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)
tests_agent_tests_SOURCES = \
	client/agent/chance.c \
	client/agent/phone.c \
	client/agent/phone_command.c \
	client/agent/phone_files.c \
	client/agent/phone_network.c \
	client/agent/schedule.c \
	client/agent/state.c \
	tests/agent/phone_network_test.c \
	tests/agent/phone_test.c \
	tests/agent/schedule_test.c
tests_agent_tests_LDADD = $(TEST_LIBS)

# The real agent on stand-in phones, against the real daemon.
AGENT_TESTS = tests/agent/enrolment_test.py tests/agent/faults_test.py tests/agent/rounds_test.py \
	tests/agent/service_test.py
TESTS += $(AGENT_TESTS)
EXTRA_DIST += $(AGENT_TESTS) tests/agent/phones.py
