daemon_libdaemon_a_SOURCES += \
	daemon/store/admin.c \
	daemon/store/ages.c daemon/store/ages.h \
	daemon/store/agents.c daemon/store/agents.h \
	daemon/store/any_case.c daemon/store/any_case.h \
	daemon/store/arrivals.c \
	daemon/store/backend.c daemon/store/backend.h \
	daemon/store/backup.c \
	daemon/store/builds.c \
	daemon/store/code.c daemon/store/code.h \
	daemon/store/contents.c daemon/store/contents.h \
	daemon/store/counts.c \
	daemon/store/internal.h \
	daemon/store/jobs.c daemon/store/jobs.h \
	daemon/store/journal.c \
	daemon/store/labels.c \
	daemon/store/listings.c daemon/store/listings.h \
	daemon/store/pool.c daemon/store/pool.h \
	daemon/store/removals.c \
	daemon/store/results.c \
	daemon/store/rows.h \
	daemon/store/schedules.c daemon/store/schedules.h \
	daemon/store/set_aside.c daemon/store/set_aside.h \
	daemon/store/sizes.c daemon/store/sizes.h \
	daemon/store/slots.c \
	daemon/store/sql.c daemon/store/sql.h \
	daemon/store/sqlite/functions.c daemon/store/sqlite/functions.h \
	daemon/store/sqlite/scrub.c daemon/store/sqlite/scrub.h \
	daemon/store/sqlite/sqlite.c daemon/store/sqlite/sqlite.h \
	daemon/store/store.c daemon/store/store.h \
	daemon/store/streams.c \
	daemon/store/uploads/batch.h \
	daemon/store/uploads/commit.c \
	daemon/store/uploads/look_up.c \
	daemon/store/uploads/reads.c \
	daemon/store/uploads/rows.c \
	daemon/store/uploads/verdict.c \
	daemon/store/writer.c daemon/store/writer.h

if HAVE_LIBPQ
daemon_libdaemon_a_SOURCES += \
	daemon/store/postgresql/locks.c \
	daemon/store/postgresql/postgresql.h \
	daemon/store/postgresql/query.c \
	daemon/store/postgresql/session.c \
	daemon/store/postgresql/wait.c
endif
