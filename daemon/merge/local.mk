daemon_libdaemon_a_SOURCES += \
	daemon/merge/decide.c daemon/merge/decide.h \
	daemon/merge/device_set.c daemon/merge/device_set.h \
	daemon/merge/inputs.c daemon/merge/inputs.h \
	daemon/merge/merge.c daemon/merge/merge.h \
	daemon/merge/merge_counts.c daemon/merge/merge_counts.h \
	daemon/merge/options.c daemon/merge/options.h \
	daemon/merge/other_streams.c daemon/merge/other_streams.h \
	daemon/merge/recipe.c daemon/merge/recipe.h \
	daemon/merge/report.c daemon/merge/report.h \
	daemon/merge/result_snapshot.c daemon/merge/result_snapshot.h \
	daemon/merge/run.c daemon/merge/run.h
