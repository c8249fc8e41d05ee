# Binary profiles.

# Dex files and their containers.

# Text.
check_PROGRAMS += tests/text-tests
TESTS += tests/text-tests
tests_text_tests_SOURCES = tests/format/lines_test.c tests/format/rules_test.c \
	tests/format/resolve_test.c tests/format/text_write_test.c \
	tests/format/text_support.c tests/format/text_support.h
tests_text_tests_LDADD = $(TEST_LIBS)
