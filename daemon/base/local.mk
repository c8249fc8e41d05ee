daemon_libfleetprof_a_SOURCES += \
	daemon/base/arena.c daemon/base/arena.h \
	daemon/base/buffer.c daemon/base/buffer.h \
	daemon/base/clock.c daemon/base/clock.h \
	daemon/base/compress.c daemon/base/compress.h \
	daemon/base/cpu.c daemon/base/cpu.h \
	daemon/base/cursor.h \
	daemon/base/digest.c daemon/base/digest.h \
	daemon/base/error.c daemon/base/error.h \
	daemon/base/escape.c daemon/base/escape.h \
	daemon/base/fields.c daemon/base/fields.h \
	daemon/base/file.c daemon/base/file.h \
	daemon/base/json.c daemon/base/json.h \
	daemon/base/lane.c daemon/base/lane.h \
	daemon/base/lexicon.c daemon/base/lexicon.h \
	daemon/base/log.c daemon/base/log.h \
	daemon/base/nearest.c daemon/base/nearest.h \
	daemon/base/pattern.c daemon/base/pattern.h \
	daemon/base/shell.c daemon/base/shell.h \
	daemon/base/utf8.c daemon/base/utf8.h \
	daemon/base/vec.c daemon/base/vec.h
