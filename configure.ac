AC_PREREQ([2.69])
AC_INIT([fleetprof], [0.2.0])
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

PKG_CHECK_MODULES([CORE], [zlib libdeflate libzstd libzip >= 1.5 libpcre2-8 >= 10.32 libcjson \
                           gnutls nettle sqlite3 >= 3.37 libuv >= 1.44])
PKG_CHECK_MODULES([SYSTEMD], [libsystemd])
PKG_CHECK_MODULES([HTTP], [libmicrohttpd >= 0.9.71])
PKG_CHECK_MODULES([CLIENT], [libcurl >= 7.73 libcjson gnutls nettle])
PKG_CHECK_MODULES([AGENT], [libcurl zlib])
PKG_CHECK_MODULES([CHECK], [check >= 0.15], [], [AC_MSG_WARN([make check needs libcheck])])

AC_ARG_WITH([postgresql], AS_HELP_STRING([--without-postgresql], [use SQLite alone]))
AS_IF([test "x$with_postgresql" != xno],
      [PKG_CHECK_MODULES([PQ], [libpq >= 14],
                         [AC_DEFINE([HAVE_LIBPQ], [1], [Define to use libpq.])],
                         [AC_MSG_ERROR([install libpq 14 or later, or give --without-postgresql])])])
AM_CONDITIONAL([HAVE_LIBPQ], [test "x$with_postgresql" != xno])

AM_CONDITIONAL([SANITIZED], [echo "$CFLAGS" | grep -q -e -fsanitize=])

AC_ARG_ENABLE([werror], AS_HELP_STRING([--enable-werror], [make warnings errors]))
WARNINGS="-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef"
AS_IF([test "x$enable_werror" = xyes], [WARNINGS="$WARNINGS -Werror"])
AC_SUBST([WARNINGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
