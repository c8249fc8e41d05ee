daemon_libdaemon_a_SOURCES += \
	daemon/kinds/art/select/baseline.c daemon/kinds/art/select/baseline.h \
	daemon/kinds/art/select/binary_files.c \
	daemon/kinds/art/select/choices.c daemon/kinds/art/select/choices.h \
	daemon/kinds/art/select/dex_totals.c daemon/kinds/art/select/dex_totals.h \
	daemon/kinds/art/select/difference.c daemon/kinds/art/select/difference.h \
	daemon/kinds/art/select/files.c daemon/kinds/art/select/files.h \
	daemon/kinds/art/select/lines.c daemon/kinds/art/select/lines.h \
	daemon/kinds/art/select/marks.c daemon/kinds/art/select/marks.h \
	daemon/kinds/art/select/objections.c daemon/kinds/art/select/objections.h \
	daemon/kinds/art/select/outputs.c daemon/kinds/art/select/outputs.h \
	daemon/kinds/art/select/positions.h \
	daemon/kinds/art/select/ranking.c daemon/kinds/art/select/ranking.h \
	daemon/kinds/art/select/timing_join.c daemon/kinds/art/select/timing_join.h \
	daemon/kinds/art/select/unmatched.c \
	daemon/kinds/art/select/verdict.c daemon/kinds/art/select/verdict.h \
	daemon/kinds/art/select/warnings.c
