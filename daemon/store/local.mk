daemon_libdaemon_a_SOURCES += \
	daemon/store/admin.c \
	daemon/store/arrivals.c \
	daemon/store/backend.c daemon/store/backend.h \
	daemon/store/backup.c \
	daemon/store/builds.c \
	daemon/store/code.c daemon/store/code.h \
	daemon/store/copy.c daemon/store/copy.h \
	daemon/store/folder.c daemon/store/folder.h \
	daemon/store/history.c \
	daemon/store/inventory.c \
	daemon/store/journal.c daemon/store/journal.h \
	daemon/store/listings.c daemon/store/listings.h \
	daemon/store/location.c daemon/store/location.h \
	daemon/store/packed.h \
	daemon/store/pool.c daemon/store/pool.h \
	daemon/store/removals.c \
	daemon/store/results.c \
	daemon/store/rows.h \
	daemon/store/schema.h \
	daemon/store/sql.c daemon/store/sql.h \
	daemon/store/sqlite/query.c \
	daemon/store/sqlite/sqlite.c daemon/store/sqlite/sqlite.h \
	daemon/store/store.c daemon/store/store.h \
	daemon/store/streams.c \
	daemon/store/suggest.c daemon/store/suggest.h \
	daemon/store/tallies.c \
	daemon/store/uploads.c \
	daemon/store/writer.c daemon/store/writer.h

if HAVE_LIBPQ
daemon_libdaemon_a_SOURCES += \
	daemon/store/postgresql/postgresql.h \
	daemon/store/postgresql/query.c \
	daemon/store/postgresql/session.c
endif
