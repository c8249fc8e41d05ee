check_LIBRARIES = tests/libsupport.a
tests_libsupport_a_SOURCES = tests/support/main.c tests/support/suite.h \
	tests/support/random.h

FAULT_FILES = tests/support/fault.c tests/support/fault.h
FAULT_WRAPS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=tsearch,--wrap=vasprintf

include tests/base/local.mk
include tests/client/local.mk
include tests/config/local.mk
include tests/contrib/local.mk
include tests/e2e/local.mk
include tests/faults/local.mk
include tests/format/binary.mk
include tests/format/local.mk
include tests/fuzz/local.mk
include tests/http/local.mk
include tests/jobs/local.mk
include tests/merge/local.mk
include tests/store/local.mk
include tests/tool/local.mk

# Python's tests drive the built programs, which they find through FLEETPROF_BUILD_DIR.
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = $(PYTHON)
AM_TESTS_ENVIRONMENT = \
	export FLEETPROF_BUILD_DIR=$(abs_builddir) PYTHONDONTWRITEBYTECODE=1 \
		PYTHONPATH=$(abs_srcdir)/tests:$(abs_srcdir)/contrib;

EXTRA_DIST += contrib/setup contrib/test
