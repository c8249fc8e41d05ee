lib_libfleetprof_a_SOURCES += \
	lib/simpleperf/perf_data.c \
	lib/simpleperf/perf_file.c lib/simpleperf/perf_file.h \
	lib/simpleperf/perf_report.c \
	lib/simpleperf/protobuf.h \
	lib/simpleperf/recording.c lib/simpleperf/recording.h \
	lib/simpleperf/tracer.c lib/simpleperf/tracer.h
