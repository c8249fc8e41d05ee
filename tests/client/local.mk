client_tests = tests/client/manifest_test.py tests/client/place_test.py \
	tests/client/proxy_test.py \
	tests/client/results_test.py tests/client/submit_test.py tests/client/transport_test.py
TESTS += $(client_tests)
EXTRA_DIST += $(client_tests) tests/client/mock.py
