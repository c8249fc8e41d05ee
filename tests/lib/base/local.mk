check_PROGRAMS += tests/base-tests
TESTS += tests/base-tests
tests_base_tests_SOURCES = \
	tests/lib/base/base_test.c \
	tests/lib/base/budget_test.c \
	tests/lib/base/clock_test.c \
	tests/lib/base/fields_test.c \
	tests/lib/base/intern_table_test.c \
	tests/lib/base/json_test.c \
	tests/lib/base/key_sort_test.c \
	tests/lib/base/lines_test.c \
	tests/lib/base/turns_test.c \
	tests/lib/base/work_queue_test.c
tests_base_tests_LDADD = $(TEST_LIBS)
