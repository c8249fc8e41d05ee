daemon_libdaemon_a_SOURCES += \
	daemon/kinds/art/questions/catalog.c daemon/kinds/art/questions/catalog.h \
	daemon/kinds/art/questions/convergence.c \
	daemon/kinds/art/questions/cost.c daemon/kinds/art/questions/cost.h \
	daemon/kinds/art/questions/coverage.c \
	daemon/kinds/art/questions/devices.c \
	daemon/kinds/art/questions/diff.c \
	daemon/kinds/art/questions/explain.c daemon/kinds/art/questions/explain.h \
	daemon/kinds/art/questions/export.c \
	daemon/kinds/art/questions/java.c daemon/kinds/art/questions/java.h \
	daemon/kinds/art/questions/measured.c daemon/kinds/art/questions/measured.h \
	daemon/kinds/art/questions/packages.c \
	daemon/kinds/art/questions/pattern.c daemon/kinds/art/questions/pattern.h \
	daemon/kinds/art/questions/questions.h \
	daemon/kinds/art/questions/search.c daemon/kinds/art/questions/search.h \
	daemon/kinds/art/questions/tree.c \
	daemon/kinds/art/questions/what_if.c \
	daemon/kinds/art/questions/why.c
