daemon_libdaemon_a_SOURCES += \
	daemon/tally/fold.c daemon/tally/fold.h \
	daemon/tally/named_counts.c daemon/tally/named_counts.h \
	daemon/tally/stream_kind.c daemon/tally/stream_kind.h \
	daemon/tally/tally_batch.c daemon/tally/tally_batch.h
