daemon_libdaemon_a_SOURCES += \
	daemon/kinds/art/kind.c
