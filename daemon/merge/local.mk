daemon_libdaemon_a_SOURCES += \
	daemon/merge/attempt.h \
	daemon/merge/counting.c daemon/merge/counting.h \
	daemon/merge/decide.c \
	daemon/merge/device_packages.c daemon/merge/device_packages.h \
	daemon/merge/device_set.c daemon/merge/device_set.h \
	daemon/merge/expectation.c daemon/merge/expectation.h \
	daemon/merge/gates.c \
	daemon/merge/inherited_files.c daemon/merge/inherited_files.h \
	daemon/merge/inputs.c daemon/merge/inputs.h \
	daemon/merge/kept_result.c daemon/merge/kept_result.h \
	daemon/merge/merge.c daemon/merge/merge.h \
	daemon/merge/merge_counts.c daemon/merge/merge_counts.h \
	daemon/merge/options.c daemon/merge/options.h \
	daemon/merge/outliers.c daemon/merge/outliers.h \
	daemon/merge/pooled_builds.c daemon/merge/pooled_builds.h \
	daemon/merge/record.c \
	daemon/merge/report.c \
	daemon/merge/result_snapshot.c daemon/merge/result_snapshot.h \
	daemon/merge/ruling.c daemon/merge/ruling.h \
	daemon/merge/run.c \
	daemon/merge/start.c daemon/merge/start.h
