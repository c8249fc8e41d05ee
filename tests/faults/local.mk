check_PROGRAMS += tests/fault-tests
TESTS += tests/fault-tests
tests_fault_tests_SOURCES = $(RIG_FILES) $(FAULT_FILES) $(PROFILE_KIT_FILES) \
	tests/faults/hooks.c tests/faults/hooks.h \
	tests/faults/inspect.c \
	tests/faults/scene.c tests/faults/scene.h \
	tests/faults/sweep_test.c
tests_fault_tests_LDFLAGS = $(FAULT_WRAPS)
tests_fault_tests_LDADD = $(TEST_LIBS)

if HAVE_LIBPQ
check_PROGRAMS += tests/wire-tests
TESTS += tests/wire-tests
endif
tests_wire_tests_SOURCES = $(RIG_FILES) $(PROFILE_KIT_FILES) \
	tests/faults/break_test.c tests/faults/inspect.c tests/faults/round_trip_test.c \
	tests/faults/scene.c tests/faults/scene.h tests/faults/wire.c tests/faults/wire.h
tests_wire_tests_LDFLAGS = -Wl,--wrap=PQsendQuery,--wrap=PQsendQueryPrepared,--wrap=PQpipelineSync
tests_wire_tests_LDADD = $(TEST_LIBS)

# It replaces malloc, as a sanitizer does too.
if !SANITIZED
check_PROGRAMS += tests/libzip-tests
TESTS += tests/libzip-tests
endif
tests_libzip_tests_SOURCES = tests/faults/libzip_test.c
tests_libzip_tests_LDADD = $(TEST_LIBS)

# The full runs of what `make check` samples. docs/testing.md describes them.
run_in_full = $(AM_TESTS_ENVIRONMENT) FLEETPROF_FULL=1
.PHONY: check-cluster check-faults check-kills check-memory check-soak

check-cluster: all tests/wire-tests
	$(run_in_full) CK_TIMEOUT_MULTIPLIER=30 $(srcdir)/contrib/with-postgresql tests/wire-tests
	$(run_in_full) $(srcdir)/contrib/with-postgresql $(PYTHON) $(srcdir)/tests/cluster/histories_test.py
check-faults: tests/fault-tests
	$(run_in_full) CK_TIMEOUT_MULTIPLIER=30 tests/fault-tests
check-kills: all
	$(run_in_full) FLEETPROF_KILL_ROUNDS=$${FLEETPROF_KILL_ROUNDS:-200} \
		$(PYTHON) $(srcdir)/tests/e2e/kill_test.py
check-memory: all
	$(run_in_full) $(PYTHON) $(srcdir)/tests/e2e/memory_test.py
check-soak: all
	$(run_in_full) FLEETPROF_SOAK_SECONDS=$${FLEETPROF_SOAK_SECONDS:-1800} \
		$(PYTHON) $(srcdir)/tests/e2e/soak_test.py
