check_PROGRAMS += tests/tool-tests
TESTS += tests/tool-tests
tests_tool_tests_SOURCES = $(PROFILE_KIT_FILES) \
	tests/daemon/tool/simulate_test.c
tests_tool_tests_LDADD = $(TEST_LIBS)

TOOL_TESTS = tests/daemon/tool/convert_test.py tests/daemon/tool/dump_test.py tests/daemon/tool/errors_test.py
TESTS += $(TOOL_TESTS)
EXTRA_DIST += $(TOOL_TESTS) tests/daemon/tool/harness.py
