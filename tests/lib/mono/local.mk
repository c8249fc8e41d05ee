check_PROGRAMS += tests/mono-tests
TESTS += tests/mono-tests
tests_mono_tests_SOURCES = \
	tests/lib/mono/regex_test.c
tests_mono_tests_LDADD = $(TEST_LIBS)
