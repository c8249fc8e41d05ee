daemon_libdaemon_a_SOURCES += \
	daemon/kinds/mono/diff.c \
	daemon/kinds/mono/kind.c \
	daemon/kinds/mono/questions.c daemon/kinds/mono/questions.h \
	daemon/kinds/mono/votes.c daemon/kinds/mono/votes.h
