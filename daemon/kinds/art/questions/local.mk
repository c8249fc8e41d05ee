daemon_libdaemon_a_SOURCES += \
	daemon/kinds/art/questions/candidates.c daemon/kinds/art/questions/candidates.h \
	daemon/kinds/art/questions/catalog.c daemon/kinds/art/questions/catalog.h \
	daemon/kinds/art/questions/counterpart.c \
	daemon/kinds/art/questions/comparison.c daemon/kinds/art/questions/comparison.h \
	daemon/kinds/art/questions/coverage.c \
	daemon/kinds/art/questions/devices.c \
	daemon/kinds/art/questions/diff.c daemon/kinds/art/questions/diff.h \
	daemon/kinds/art/questions/evaluate.c \
	daemon/kinds/art/questions/export.c \
	daemon/kinds/art/questions/gains.c daemon/kinds/art/questions/gains.h \
	daemon/kinds/art/questions/names.c daemon/kinds/art/questions/names.h \
	daemon/kinds/art/questions/packages.c \
	daemon/kinds/art/questions/questions.h \
	daemon/kinds/art/questions/reason.c daemon/kinds/art/questions/reason.h \
	daemon/kinds/art/questions/search.c daemon/kinds/art/questions/search.h \
	daemon/kinds/art/questions/sweep.c daemon/kinds/art/questions/sweep.h \
	daemon/kinds/art/questions/tree.c \
	daemon/kinds/art/questions/unvoted.c daemon/kinds/art/questions/unvoted.h \
	daemon/kinds/art/questions/what_if.c \
	daemon/kinds/art/questions/why.c
