BAG_FILES = tests/daemon/kinds/art/bag.c tests/daemon/kinds/art/bag.h

check_PROGRAMS += tests/art-kind-tests
TESTS += tests/art-kind-tests
tests_art_kind_tests_SOURCES = $(BAG_FILES) $(FAULT_FILES) \
	tests/daemon/kinds/art/carry_test.c \
	tests/daemon/kinds/art/counting_test.c \
	tests/daemon/kinds/art/encoding_test.c \
	tests/daemon/kinds/art/slot_plan_test.c
tests_art_kind_tests_LDFLAGS = $(FAULT_WRAPS)
tests_art_kind_tests_LDADD = $(TEST_LIBS)
