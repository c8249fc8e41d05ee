daemon_libdaemon_a_SOURCES += \
	daemon/ingest/draft.c daemon/ingest/draft.h \
	daemon/ingest/ingest.c daemon/ingest/ingest.h \
	daemon/ingest/register.c daemon/ingest/register.h
