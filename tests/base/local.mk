check_PROGRAMS += tests/base-tests
TESTS += tests/base-tests
tests_base_tests_SOURCES = tests/base/base_test.c tests/base/clock_test.c \
	tests/base/fields_test.c tests/base/lane_test.c \
	tests/base/lexicon_test.c
tests_base_tests_LDADD = $(TEST_LIBS)
