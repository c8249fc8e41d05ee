daemon_libdaemon_a_SOURCES += \
	daemon/kinds/art/count/app_code.c daemon/kinds/art/count/app_code.h \
	daemon/kinds/art/count/carry.c daemon/kinds/art/count/carry.h \
	daemon/kinds/art/count/count.c daemon/kinds/art/count/count.h \
	daemon/kinds/art/count/counter.c daemon/kinds/art/count/counter.h \
	daemon/kinds/art/count/fit.c daemon/kinds/art/count/fit.h \
	daemon/kinds/art/count/majority.c daemon/kinds/art/count/majority.h \
	daemon/kinds/art/count/numbering.c daemon/kinds/art/count/numbering.h \
	daemon/kinds/art/count/packed_counts.c daemon/kinds/art/count/packed_counts.h \
	daemon/kinds/art/count/pooling.c \
	daemon/kinds/art/count/slot_plan.c daemon/kinds/art/count/slot_plan.h \
	daemon/kinds/art/count/sources.c daemon/kinds/art/count/sources.h \
	daemon/kinds/art/count/tally.c daemon/kinds/art/count/tally.h
