lib_libfleetprof_a_SOURCES += \
	lib/mono/filter.c lib/mono/filter.h \
	lib/mono/key.c lib/mono/key.h \
	lib/mono/mono.c lib/mono/mono.h \
	lib/mono/options.c lib/mono/options.h \
	lib/mono/regex.c lib/mono/regex.h
