check_PROGRAMS += tests/dex-tests
TESTS += tests/dex-tests
tests_dex_tests_SOURCES = $(PROFILE_KIT_FILES) $(FAULT_FILES) \
	tests/lib/dex/dex_test.c \
	tests/lib/dex/jars_test.c \
	tests/lib/dex/mapping_support.c \
	tests/lib/dex/mapping_support.h \
	tests/lib/dex/mapping_test.c \
	tests/lib/dex/source_names_test.c
tests_dex_tests_LDFLAGS = $(FAULT_WRAPS)
tests_dex_tests_LDADD = $(TEST_LIBS)
