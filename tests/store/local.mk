RIG_FILES = $(BAG_FILES) tests/store/rig.c tests/store/rig.h

check_PROGRAMS += tests/store-tests
TESTS += tests/store-tests
tests_store_tests_SOURCES = $(RIG_FILES) tests/store/conflict_test.c tests/store/growth_test.c \
	tests/store/open_test.c tests/store/pool_test.c
tests_store_tests_LDADD = $(TEST_LIBS)
