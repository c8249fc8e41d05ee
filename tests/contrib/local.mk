contrib_tests = tests/contrib/android_test.py \
	tests/contrib/devices_test.py tests/contrib/layout_test.py \
	tests/contrib/links_test.py tests/contrib/manual_test.py tests/contrib/month_test.py \
	tests/contrib/quickstart_test.py tests/contrib/year_test.py
TESTS += $(contrib_tests)
EXTRA_DIST += $(contrib_tests) tests/contrib/stand-in
