# Binary profiles.

# Dex files and their containers.

# Text.
check_PROGRAMS += tests/text-tests
TESTS += tests/text-tests
tests_text_tests_SOURCES = tests/format/lines_test.c tests/format/rules_test.c \
	tests/format/resolve_test.c tests/format/text_write_test.c \
	tests/format/text_support.c tests/format/text_support.h
tests_text_tests_LDADD = $(TEST_LIBS)

# The mappings of minified apps.
check_PROGRAMS += tests/mapping-tests
TESTS += tests/mapping-tests
tests_mapping_tests_SOURCES = tests/format/mapping_test.c tests/format/source_names_test.c \
	tests/format/mapping_support.c tests/format/mapping_support.h $(FAULT_FILES)
tests_mapping_tests_LDFLAGS = $(FAULT_WRAPS)
tests_mapping_tests_LDADD = $(TEST_LIBS)
