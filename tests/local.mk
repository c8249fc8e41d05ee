check_LIBRARIES = tests/libsupport.a
tests_libsupport_a_SOURCES = tests/support/main.c tests/support/suite.h \
	tests/support/random.h

FAULT_FILES = tests/support/fault.c tests/support/fault.h
FAULT_WRAPS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=tsearch,--wrap=vasprintf

# The slowest come first, so that no core waits for them at the end.
include tests/cluster/local.mk
include tests/safety/local.mk
include tests/daemon/web/local.mk
include tests/agent/local.mk
include tests/client/local.mk
include tests/contrib/local.mk
include tests/daemon/config/local.mk
include tests/daemon/http/local.mk
include tests/daemon/ingest/local.mk
include tests/daemon/kinds/art/local.mk
include tests/daemon/maintenance/local.mk
include tests/daemon/merge/local.mk
include tests/daemon/query/local.mk
include tests/daemon/store/local.mk
include tests/daemon/tally/local.mk
include tests/daemon/tool/local.mk
include tests/e2e/local.mk
include tests/faults/local.mk
include tests/fuzz/local.mk
include tests/lib/art/local.mk
include tests/lib/base/local.mk
include tests/lib/dex/local.mk
include tests/lib/mono/local.mk
include tests/lib/simpleperf/local.mk
include tests/lib/text/local.mk
include tests/review/local.mk

# CI spares these a second run under AddressSanitizer. They repeat the same code on many inputs.
LONG_TESTS = tests/agent/rounds_test.py tests/contrib/%.py tests/daemon/tool/convert_test.py \
	tests/e2e/apps_test.py tests/e2e/data_test.py tests/e2e/evidence_test.py \
	tests/e2e/files_test.py tests/e2e/memory_test.py tests/e2e/platform_test.py \
	tests/e2e/publishing_test.py tests/e2e/selection_test.py tests/e2e/soak_test.py \
	tests/e2e/walkthrough_test.py tests/review/budgets_test.py tests/review/options_test.py \
	tests/safety/fit_test.py tests/safety/outliers_test.py tests/safety/questions_test.py \
	tests/safety/storage_test.py

# Python's tests drive the built programs, which they find through FLEETPROF_BUILD_DIR.
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = $(PYTHON)
AM_TESTS_ENVIRONMENT = \
	export FLEETPROF_BUILD_DIR=$(abs_builddir) PYTHONDONTWRITEBYTECODE=1 \
		PYTHONPATH=$(abs_srcdir)/tests:$(abs_srcdir)/contrib;

EXTRA_DIST += contrib/setup contrib/test
