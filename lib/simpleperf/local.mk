lib_libfleetprof_a_SOURCES += \
	lib/simpleperf/address_space.c lib/simpleperf/address_space.h \
	lib/simpleperf/app_name.c lib/simpleperf/app_name.h \
	lib/simpleperf/perf_data.c lib/simpleperf/perf_data.h \
	lib/simpleperf/perf_header.c lib/simpleperf/perf_header.h \
	lib/simpleperf/perf_report.c lib/simpleperf/perf_report.h \
	lib/simpleperf/perf_symbols.c lib/simpleperf/perf_symbols.h \
	lib/simpleperf/protobuf.h \
	lib/simpleperf/recording.c lib/simpleperf/recording.h \
	lib/simpleperf/tracer.c lib/simpleperf/tracer.h
