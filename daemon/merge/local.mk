daemon_libfleetprof_a_SOURCES += \
	daemon/merge/abacus.c daemon/merge/abacus.h \
	daemon/merge/carry.c daemon/merge/carry.h \
	daemon/merge/census.c daemon/merge/census.h \
	daemon/merge/counter.c daemon/merge/counter.h \
	daemon/merge/criteria.h \
	daemon/merge/difference.c daemon/merge/difference.h \
	daemon/merge/join.c daemon/merge/join.h \
	daemon/merge/kind.c daemon/merge/kind.h \
	daemon/merge/ledger.c daemon/merge/ledger.h \
	daemon/merge/lineup.c daemon/merge/lineup.h \
	daemon/merge/numbering.c daemon/merge/numbering.h \
	daemon/merge/poll.c daemon/merge/poll.h \
	daemon/merge/sample.c daemon/merge/sample.h \
	daemon/merge/select.c daemon/merge/select.h \
	daemon/merge/sheet.c daemon/merge/sheet.h \
	daemon/merge/survey.c daemon/merge/survey.h \
	daemon/merge/tally.c daemon/merge/tally.h \
	daemon/merge/timing.c daemon/merge/timing.h \
	daemon/merge/unite.c daemon/merge/unite.h \
	daemon/merge/verdict.c daemon/merge/verdict.h
