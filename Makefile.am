# One Makefile builds everything; each folder lists its own files in a local.mk.
AM_CPPFLAGS = -include config.h -I$(srcdir)/daemon -I$(srcdir)/lib -I$(srcdir)/tests \
	$(CORE_CFLAGS) $(HTTP_CFLAGS) $(SYSTEMD_CFLAGS) $(PQ_CFLAGS) $(CHECK_CFLAGS)
# Hidden, or our names would replace those of shared libraries: Kerberos too has a profile_init().
AM_CFLAGS = -std=c11 -pthread -fvisibility=hidden $(WARNINGS)
LDADD = daemon/libdaemon.a lib/libfleetprof.a $(CORE_LIBS) $(PQ_LIBS) -lm
TEST_LIBS = tests/libsupport.a $(LDADD) $(CHECK_LIBS)

bin_PROGRAMS =
check_PROGRAMS =
TESTS =
EXTRA_DIST = CHANGELOG.md README.md docs
CLEANFILES =

# A program takes from an archive only the modules that it calls, and links only their libraries.
noinst_LIBRARIES = lib/libfleetprof.a daemon/libdaemon.a
lib_libfleetprof_a_SOURCES =
daemon_libdaemon_a_SOURCES =
nodist_daemon_libdaemon_a_SOURCES =

include lib/base/local.mk
include lib/api/local.mk
include lib/archive/local.mk
include lib/dex/local.mk
include lib/art/local.mk
include lib/text/local.mk
include lib/mono/local.mk
include lib/simpleperf/local.mk
include schema/local.mk
include daemon/store/local.mk
include daemon/tally/local.mk
include daemon/ingest/local.mk
include daemon/merge/local.mk
include daemon/query/local.mk
include daemon/maintenance/local.mk
include daemon/kinds/local.mk
include daemon/kinds/art/local.mk
include daemon/kinds/art/count/local.mk
include daemon/kinds/art/questions/local.mk
include daemon/kinds/art/select/local.mk
include daemon/kinds/mono/local.mk
include daemon/kinds/simpleperf/local.mk
include daemon/config/local.mk
include daemon/http/local.mk
include daemon/web/local.mk
include daemon/local.mk
include daemon/tool/local.mk
include client/agent/local.mk
include client/cli/local.mk
include contrib/local.mk
include docs/local.mk
include etc/local.mk
include tests/local.mk

install-data-local: install-completion install-configuration install-docs
uninstall-local: uninstall-completion uninstall-configuration uninstall-docs
