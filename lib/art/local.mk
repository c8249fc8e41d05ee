lib_libfleetprof_a_SOURCES += \
	lib/art/art_file.c lib/art/art_file.h \
	lib/art/bitmap.c lib/art/bitmap.h \
	lib/art/dm.c lib/art/dm.h \
	lib/art/items.c lib/art/items.h \
	lib/art/layout.h \
	lib/art/options.c lib/art/options.h \
	lib/art/profile.c lib/art/profile.h \
	lib/art/profile_read.c lib/art/profile_read.h \
	lib/art/profile_view.c lib/art/profile_view.h \
	lib/art/profile_write.c lib/art/profile_write.h \
	lib/art/read_flat.c lib/art/read_flat.h \
	lib/art/read_group.c lib/art/read_group.h \
	lib/art/read_lists.c lib/art/read_lists.h \
	lib/art/read_sections.c lib/art/read_sections.h \
	lib/art/reader.c lib/art/reader.h \
	lib/art/receivers.c lib/art/receivers.h \
	lib/art/version.c lib/art/version.h \
	lib/art/write_convert.c lib/art/write_convert.h \
	lib/art/write_extras.c lib/art/write_extras.h \
	lib/art/write_flat.c lib/art/write_flat.h \
	lib/art/write_methods.c lib/art/write_methods.h \
	lib/art/write_plan.c lib/art/write_plan.h \
	lib/art/write_sections.c lib/art/write_sections.h
