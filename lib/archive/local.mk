lib_libfleetprof_a_SOURCES += \
	lib/archive/compress.c lib/archive/compress.h \
	lib/archive/inflater.c lib/archive/inflater.h \
	lib/archive/unwrap.c lib/archive/unwrap.h \
	lib/archive/unzstd.c lib/archive/unzstd.h \
	lib/archive/zip.c lib/archive/zip.h
