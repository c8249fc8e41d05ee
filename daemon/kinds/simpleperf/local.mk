daemon_libdaemon_a_SOURCES += \
	daemon/kinds/simpleperf/frames.c daemon/kinds/simpleperf/frames.h \
	daemon/kinds/simpleperf/kind.c \
	daemon/kinds/simpleperf/measure.c daemon/kinds/simpleperf/measure.h \
	daemon/kinds/simpleperf/timing.c daemon/kinds/simpleperf/timing.h
