TOOL_TESTS = tests/tool/convert_test.py tests/tool/dump_test.py tests/tool/errors_test.py
TESTS += $(TOOL_TESTS)
EXTRA_DIST += $(TOOL_TESTS) tests/tool/harness.py
