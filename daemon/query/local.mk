daemon_libfleetprof_a_SOURCES += \
	daemon/query/art.h \
	daemon/query/catalog.c daemon/query/catalog.h \
	daemon/query/convergence.c \
	daemon/query/cost.c daemon/query/cost.h \
	daemon/query/coverage.c \
	daemon/query/devices.c \
	daemon/query/diff.c daemon/query/diff.h \
	daemon/query/diff_write.c \
	daemon/query/expert.c daemon/query/expert.h \
	daemon/query/explain.c daemon/query/explain.h \
	daemon/query/export.c \
	daemon/query/invocation.c daemon/query/invocation.h \
	daemon/query/java.c daemon/query/java.h \
	daemon/query/measured.c daemon/query/measured.h \
	daemon/query/mono.h \
	daemon/query/mono_diff.c \
	daemon/query/mono_poll.c \
	daemon/query/mono_search.c \
	daemon/query/packages.c \
	daemon/query/pattern.c daemon/query/pattern.h \
	daemon/query/question.c daemon/query/question.h \
	daemon/query/search.c daemon/query/search.h \
	daemon/query/subject.c daemon/query/subject.h \
	daemon/query/tree.c \
	daemon/query/what_if.c \
	daemon/query/why.c
