check_PROGRAMS += tests/text-tests
TESTS += tests/text-tests
tests_text_tests_SOURCES = \
	tests/lib/text/resolve_test.c \
	tests/lib/text/rules_test.c \
	tests/lib/text/syntax_test.c \
	tests/lib/text/text_support.c \
	tests/lib/text/text_support.h \
	tests/lib/text/text_write_test.c
tests_text_tests_LDADD = $(TEST_LIBS)
