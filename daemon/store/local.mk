daemon_libdaemon_a_SOURCES += \
	daemon/store/admin.c \
	daemon/store/arrivals.c \
	daemon/store/backend.c daemon/store/backend.h \
	daemon/store/backup.c \
	daemon/store/builds.c \
	daemon/store/code.c daemon/store/code.h \
	daemon/store/copy.c daemon/store/copy.h \
	daemon/store/folder.c daemon/store/folder.h \
	daemon/store/inventory.c \
	daemon/store/history.c \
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
	daemon/store/sqlite.h \
	daemon/store/sqlite_file.c \
	daemon/store/sqlite_query.c \
	daemon/store/store.c daemon/store/store.h \
	daemon/store/suggest.c daemon/store/suggest.h \
	daemon/store/streams.c \
	daemon/store/tallies.c \
	daemon/store/uploads.c \
	daemon/store/writer.c daemon/store/writer.h

if HAVE_LIBPQ
daemon_libdaemon_a_SOURCES += \
	daemon/store/postgresql.h daemon/store/postgresql_query.c daemon/store/postgresql_session.c
endif
