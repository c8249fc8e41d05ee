lib_libfleetprof_a_SOURCES += \
	lib/base/arena.c lib/base/arena.h \
	lib/base/budget.c lib/base/budget.h \
	lib/base/buffer.c lib/base/buffer.h \
	lib/base/clock.c lib/base/clock.h \
	lib/base/cpu.c lib/base/cpu.h \
	lib/base/cursor.h \
	lib/base/digest.c lib/base/digest.h \
	lib/base/error.c lib/base/error.h \
	lib/base/fields.c lib/base/fields.h \
	lib/base/file.c lib/base/file.h \
	lib/base/intern_table.c lib/base/intern_table.h \
	lib/base/json.c lib/base/json.h lib/base/json_parse.c \
	lib/base/key_sort.c lib/base/key_sort.h \
	lib/base/lines.c lib/base/lines.h \
	lib/base/log.c lib/base/log.h \
	lib/base/nearest.c lib/base/nearest.h \
	lib/base/pattern.c lib/base/pattern.h \
	lib/base/shell.c lib/base/shell.h \
	lib/base/turns.c lib/base/turns.h \
	lib/base/utf8.c lib/base/utf8.h \
	lib/base/vec.c lib/base/vec.h \
	lib/base/work_queue.c lib/base/work_queue.h
