lib_libfleetprof_a_SOURCES += \
	lib/art/art_file.c lib/art/art_file.h \
	lib/art/bit_string.c lib/art/bit_string.h \
	lib/art/bitmap.c lib/art/bitmap.h \
	lib/art/call_code.c lib/art/call_code.h \
	lib/art/dm.c lib/art/dm.h \
	lib/art/index_set.c lib/art/index_set.h \
	lib/art/items.c lib/art/items.h \
	lib/art/layout.h \
	lib/art/method_bits.c lib/art/method_bits.h \
	lib/art/old_sample.c lib/art/old_sample.h \
	lib/art/options.c lib/art/options.h \
	lib/art/profile.c lib/art/profile.h \
	lib/art/profile_read.c lib/art/profile_read.h \
	lib/art/profile_write.c lib/art/profile_write.h \
	lib/art/read_group.c \
	lib/art/read_sections.c \
	lib/art/reader.h \
	lib/art/sample.c lib/art/sample.h \
	lib/art/version.c lib/art/version.h \
	lib/art/write_convert.c \
	lib/art/write_sections.c \
	lib/art/writer.h
