daemon_libdaemon_a_SOURCES += \
	daemon/kinds/kinds.c
