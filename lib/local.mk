# What the client and the daemon share. It uses libc alone.
LIB_FILES = lib/android/jar_role.c lib/android/jar_role.h

daemon_libfleetprof_a_SOURCES += $(LIB_FILES)
