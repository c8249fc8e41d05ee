daemon_libdaemon_a_SOURCES += \
	daemon/maintenance/jobs.c daemon/maintenance/jobs.h \
	daemon/maintenance/kills.c daemon/maintenance/kills.h \
	daemon/maintenance/measuring.c daemon/maintenance/measuring.h \
	daemon/maintenance/outlines.c daemon/maintenance/outlines.h \
	daemon/maintenance/removal.c daemon/maintenance/removal.h \
	daemon/maintenance/retention.c daemon/maintenance/retention.h \
	daemon/maintenance/schedule.c daemon/maintenance/schedule.h \
	daemon/maintenance/targets.c daemon/maintenance/targets.h \
	daemon/maintenance/upkeep.c daemon/maintenance/upkeep.h \
	daemon/maintenance/verify.c daemon/maintenance/verify.h
