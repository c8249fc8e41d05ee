lib_libfleetprof_a_SOURCES += \
	lib/api/agent_plan.c lib/api/agent_plan.h \
	lib/api/escape.c lib/api/escape.h \
	lib/api/limits.h \
	lib/api/merge_options.c lib/api/merge_options.h \
	lib/api/option_file.c lib/api/option_file.h \
	lib/api/sample_size.h
