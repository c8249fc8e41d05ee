lib_libfleetprof_a_SOURCES += \
	lib/archive/compress.c lib/archive/compress.h \
	lib/archive/unwrap.c lib/archive/unwrap.h \
	lib/archive/unzstd.c lib/archive/unzstd.h \
	lib/archive/zip_read.c lib/archive/zip_read.h \
	lib/archive/zip_write.c lib/archive/zip_write.h
