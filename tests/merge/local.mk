BAG_FILES = tests/merge/bag.c tests/merge/bag.h

check_PROGRAMS += tests/merge-tests
TESTS += tests/merge-tests
tests_merge_tests_SOURCES = $(BAG_FILES) tests/merge/carry_test.c tests/merge/counting_test.c \
	tests/merge/lineup_test.c tests/merge/sheet_test.c
tests_merge_tests_LDADD = $(TEST_LIBS)
