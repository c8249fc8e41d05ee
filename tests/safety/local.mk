# End-to-end tests that no one device, caller or clock spoils a result or the service.
SAFETY_TESTS =
TESTS += $(SAFETY_TESTS)
EXTRA_DIST += $(SAFETY_TESTS)
