lib_libfleetprof_a_SOURCES += \
	lib/dex/apk_manifest.c lib/dex/apk_manifest.h \
	lib/dex/descriptor.c lib/dex/descriptor.h \
	lib/dex/dex.c lib/dex/dex.h \
	lib/dex/dex_id.h \
	lib/dex/dex_names.c lib/dex/dex_names.h \
	lib/dex/dex_open.c \
	lib/dex/dex_set.c lib/dex/dex_set.h \
	lib/dex/dex_set_ids.c \
	lib/dex/dex_source.c lib/dex/dex_source.h \
	lib/dex/dex_tables.h \
	lib/dex/jar_role.c lib/dex/jar_role.h \
	lib/dex/jars.c lib/dex/jars.h \
	lib/dex/key.c lib/dex/key.h \
	lib/dex/mapping.c lib/dex/mapping.h \
	lib/dex/mapping_read.c lib/dex/mapping_read.h \
	lib/dex/minified.c lib/dex/minified.h
