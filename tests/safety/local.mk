# End-to-end tests that no one device, caller or clock spoils a result or the service.
SAFETY_TESTS =
SAFETY_TESTS += tests/safety/callers_test.py tests/safety/hang_up_test.py
SAFETY_TESTS += tests/safety/gates_test.py tests/safety/jobs_test.py
SAFETY_TESTS += tests/safety/fit_test.py tests/safety/outliers_test.py tests/safety/storage_test.py
SAFETY_TESTS += tests/safety/refusals_test.py tests/safety/retention_test.py
SAFETY_TESTS += tests/safety/contents_test.py tests/safety/encoding_test.py tests/safety/questions_test.py
TESTS += $(SAFETY_TESTS)
EXTRA_DIST += $(SAFETY_TESTS) tests/safety/fleets.py
