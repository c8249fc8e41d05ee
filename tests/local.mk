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

# Python's tests drive the built programs, which they find through FLEETPROF_BUILD_DIR.
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = $(PYTHON)
AM_TESTS_ENVIRONMENT = \
	export FLEETPROF_BUILD_DIR=$(abs_builddir) PYTHONDONTWRITEBYTECODE=1 \
		PYTHONPATH=$(abs_srcdir)/tests:$(abs_srcdir)/contrib;

EXTRA_DIST += contrib/setup contrib/test
