daemon_libdaemon_a_SOURCES += \
	daemon/config/address.c daemon/config/address.h \
	daemon/config/config.c daemon/config/config.h \
	daemon/config/tls.c daemon/config/tls.h
