# Binary profiles.
daemon_libfleetprof_a_SOURCES += \
	daemon/format/bitmap.c daemon/format/bitmap.h \
	daemon/format/descriptor.c daemon/format/descriptor.h \
	daemon/format/dm.c daemon/format/dm.h \
	daemon/format/items.c daemon/format/items.h \
	daemon/format/layout.c daemon/format/layout.h \
	daemon/format/near_miss.c daemon/format/near_miss.h \
	daemon/format/profile.c daemon/format/profile.h \
	daemon/format/profile_read.c daemon/format/profile_read.h \
	daemon/format/profile_view.c daemon/format/profile_view.h \
	daemon/format/profile_write.c daemon/format/profile_write.h \
	daemon/format/read_flat.c daemon/format/read_flat.h \
	daemon/format/read_group.c daemon/format/read_group.h \
	daemon/format/read_lists.c daemon/format/read_lists.h \
	daemon/format/read_sections.c daemon/format/read_sections.h \
	daemon/format/reader.c daemon/format/reader.h \
	daemon/format/unwrap.c daemon/format/unwrap.h \
	daemon/format/write_convert.c daemon/format/write_convert.h \
	daemon/format/write_extras.c daemon/format/write_extras.h \
	daemon/format/write_flat.c daemon/format/write_flat.h \
	daemon/format/write_methods.c daemon/format/write_methods.h \
	daemon/format/write_plan.c daemon/format/write_plan.h \
	daemon/format/write_sections.c daemon/format/write_sections.h

# Dex files and their containers.
daemon_libfleetprof_a_SOURCES += \
	daemon/format/apk_manifest.c daemon/format/apk_manifest.h \
	daemon/format/dex.c daemon/format/dex.h daemon/format/dex_code.c daemon/format/dex_open.c \
	daemon/format/dex_classes.c daemon/format/dex_reader.h \
	daemon/format/dex_id.h daemon/format/dex_tables.h \
	daemon/format/dex_names.c daemon/format/dex_names.h \
	daemon/format/dex_set.c daemon/format/dex_set.h \
	daemon/format/dex_source.c daemon/format/dex_source.h \
	daemon/format/jar_kind.c daemon/format/jar_kind.h \
	daemon/format/jars.c daemon/format/jars.h \
	daemon/format/zip_read.c daemon/format/zip_read.h \
	daemon/format/zip_write.c daemon/format/zip_write.h

# Text.
daemon_libfleetprof_a_SOURCES += \
	daemon/format/denylist.c daemon/format/denylist.h \
	daemon/format/line_list.c daemon/format/line_list.h \
	daemon/format/lines.c daemon/format/lines.h \
	daemon/format/receivers.c daemon/format/receivers.h \
	daemon/format/rule.c daemon/format/rule.h \
	daemon/format/rule_caches.c daemon/format/rule_caches.h \
	daemon/format/rule_index.c daemon/format/rule_index.h \
	daemon/format/rules.c daemon/format/rules.h daemon/format/rules_resolve.c \
	daemon/format/text_caches.c daemon/format/text_caches.h \
	daemon/format/text_write.c daemon/format/text_write.h \
	daemon/format/wildcard.c daemon/format/wildcard.h

# Mono and simpleperf.
daemon_libfleetprof_a_SOURCES += \
	daemon/format/address_space.c daemon/format/address_space.h \
	daemon/format/app_name.c daemon/format/app_name.h \
	daemon/format/dotnet_regex.c daemon/format/dotnet_regex.h \
	daemon/format/mono.h daemon/format/mono_read.c daemon/format/mono_write.c \
	daemon/format/mono_filter.c daemon/format/mono_filter.h \
	daemon/format/mono_key.c daemon/format/mono_key.h \
	daemon/format/perf_data.c daemon/format/perf_data.h \
	daemon/format/perf_header.c daemon/format/perf_header.h \
	daemon/format/perf_report.c daemon/format/perf_report.h \
	daemon/format/perf_symbols.c daemon/format/perf_symbols.h \
	daemon/format/protobuf.h \
	daemon/format/recording.c daemon/format/recording.h \
	daemon/format/tracer.c daemon/format/tracer.h \
	daemon/format/unzstd.c daemon/format/unzstd.h

# The mappings of minified apps.
daemon_libfleetprof_a_SOURCES += \
	daemon/format/line_stream.c daemon/format/line_stream.h \
	daemon/format/mapping.c daemon/format/mapping.h \
	daemon/format/mapping_frame.c daemon/format/mapping_frame.h \
	daemon/format/mapping_line.c daemon/format/mapping_line.h \
	daemon/format/mapping_read.c daemon/format/mapping_read.h \
	daemon/format/minified.c daemon/format/minified.h
