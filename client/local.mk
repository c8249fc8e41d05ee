bin_PROGRAMS += client/fleetprof
# Its own flags keep the daemon's headers and libraries out.
client_fleetprof_CPPFLAGS = -include config.h -I$(srcdir)/lib $(CLIENT_CFLAGS)
client_fleetprof_LDADD = $(CLIENT_LIBS)
client_fleetprof_SOURCES = client/main.c client/commands.c $(LIB_FILES) \
	client/answers.c client/answers.h \
	client/apps.c client/apps.h \
	client/attachment.c client/attachment.h \
	client/build.c client/build.h \
	client/checkout.c client/checkout.h \
	client/class_list.c client/class_list.h \
	client/command.c client/command.h \
	client/csv.c client/csv.h \
	client/diff.c client/diff.h \
	client/fetch.c client/fetch.h \
	client/files.c client/files.h \
	client/help.c client/help.h \
	client/http.c client/http.h \
	client/json.c client/json.h \
	client/lists.c client/lists.h \
	client/manifest.c client/manifest.h \
	client/measured.c client/measured.h \
	client/merge.c client/merge.h \
	client/origin.c client/origin.h \
	client/output.c client/output.h \
	client/place.c client/place.h \
	client/pool.c client/pool.h \
	client/pull.c client/pull.h \
	client/questions.c client/questions.h \
	client/roles.c client/roles.h \
	client/sender.c client/sender.h \
	client/server.c client/server.h \
	client/status.c client/status.h \
	client/submit.c client/submit.h \
	client/table.c client/table.h \
	client/text.c client/text.h \
	client/transfer.c client/transfer.h \
	client/walk.c client/walk.h
