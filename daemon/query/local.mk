daemon_libdaemon_a_SOURCES += \
	daemon/query/diff.c daemon/query/diff.h \
	daemon/query/diff_write.c \
	daemon/query/invocation.c \
	daemon/query/label_panels.c daemon/query/label_panels.h \
	daemon/query/question.c daemon/query/question.h \
	daemon/query/subject.c daemon/query/subject.h \
	daemon/query/subsets.c
