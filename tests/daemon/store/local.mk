RIG_FILES = $(BAG_FILES) tests/daemon/store/rig.c tests/daemon/store/rig.h

check_PROGRAMS += tests/store-tests
TESTS += tests/store-tests
tests_store_tests_SOURCES = $(RIG_FILES) tests/daemon/store/batch_test.c \
	tests/daemon/store/conflict_test.c tests/daemon/store/growth_test.c \
	tests/daemon/store/open_test.c tests/daemon/store/pool_test.c tests/daemon/store/sql_test.c \
	tests/daemon/store/scrub_test.c
tests_store_tests_LDADD = $(TEST_LIBS)

TESTS += tests/daemon/store/translate_test.py
EXTRA_DIST += tests/daemon/store/translate_test.py
