AC_PREREQ([2.69])
AC_INIT([fleetprof], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([lib/base/error.h])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
: "${AR_FLAGS=cr}"
AC_SUBST([ARFLAGS], [$AR_FLAGS])
AM_PROG_AR
AC_PROG_RANLIB
# Only the tests need Python. The system's comes first, since the modules of its packages are its own.
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin:$PATH])
AC_C_BIGENDIAN([AC_MSG_ERROR([fleetprof needs a little-endian machine])])

PKG_CHECK_MODULES([CORE],
                  [zlib libzstd libzip >= 1.5 libcjson gnutls nettle sqlite3 >= 3.37 libuv >= 1.44])
PKG_CHECK_MODULES([HTTP], [libmicrohttpd >= 0.9.71])
PKG_CHECK_MODULES([CLIENT], [libcurl >= 7.66 libcjson])
PKG_CHECK_MODULES([CHECK], [check >= 0.15], [], [AC_MSG_WARN([make check needs libcheck])])

AC_ARG_WITH([libdeflate], AS_HELP_STRING([--without-libdeflate], [use the slower zlib alone]))
AS_IF([test "x$with_libdeflate" != xno],
      [PKG_CHECK_MODULES([DEFLATE], [libdeflate],
                         [AC_DEFINE([HAVE_LIBDEFLATE], [1], [Define to use libdeflate.])],
                         [AS_IF([test "x$with_libdeflate" = xyes],
                                [AC_MSG_ERROR([libdeflate is not installed])])])])

AC_ARG_WITH([systemd], AS_HELP_STRING([--without-systemd], [do not tell systemd of readiness]))
AS_IF([test "x$with_systemd" != xno],
      [PKG_CHECK_MODULES([SYSTEMD], [libsystemd],
                         [AC_DEFINE([HAVE_LIBSYSTEMD], [1], [Define to use libsystemd.])],
                         [AS_IF([test "x$with_systemd" = xyes],
                                [AC_MSG_ERROR([libsystemd is not installed])])])])

AC_ARG_WITH([postgresql], AS_HELP_STRING([--without-postgresql], [use SQLite alone]))
AS_IF([test "x$with_postgresql" != xno],
      [PKG_CHECK_MODULES([PQ], [libpq >= 14],
                         [AC_DEFINE([HAVE_LIBPQ], [1], [Define to use libpq.]) have_libpq=yes],
                         [AS_IF([test "x$with_postgresql" = xyes],
                                [AC_MSG_ERROR([libpq 14 or later is not installed])])])])
AM_CONDITIONAL([HAVE_LIBPQ], [test "x$have_libpq" = xyes])

AM_CONDITIONAL([SANITIZED], [echo "$CFLAGS" | grep -q -e -fsanitize=])

AC_ARG_ENABLE([werror], AS_HELP_STRING([--enable-werror], [make warnings errors]))
WARNINGS="-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef"
AS_IF([test "x$enable_werror" = xyes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
