bin_PROGRAMS += client/fleetprof
# Its own flags keep the daemon's headers and libraries out.
client_fleetprof_CPPFLAGS = -include config.h -I$(srcdir)/lib $(CLIENT_CFLAGS)
client_fleetprof_LDADD = lib/libfleetprof.a $(CLIENT_LIBS)
client_fleetprof_SOURCES = client/cli/main.c client/cli/commands.c \
	client/cli/answers.c client/cli/answers.h \
	client/cli/apps.c client/cli/apps.h \
	client/cli/attachment.c client/cli/attachment.h \
	client/cli/build.c client/cli/build.h \
	client/cli/checkout.c client/cli/checkout.h \
	client/cli/class_list.c client/cli/class_list.h \
	client/cli/command.c client/cli/command.h \
	client/cli/csv.c client/cli/csv.h \
	client/cli/diff.c client/cli/diff.h \
	client/cli/fetch.c client/cli/fetch.h \
	client/cli/files.c client/cli/files.h \
	client/cli/help.c client/cli/help.h \
	client/cli/http.c client/cli/http.h \
	client/cli/json.c client/cli/json.h \
	client/cli/lists.c client/cli/lists.h \
	client/cli/manifest.c client/cli/manifest.h \
	client/cli/measured.c client/cli/measured.h \
	client/cli/merge.c client/cli/merge.h \
	client/cli/origin.c client/cli/origin.h \
	client/cli/output.c client/cli/output.h \
	client/cli/place.c client/cli/place.h \
	client/cli/pool.c client/cli/pool.h \
	client/cli/pull.c client/cli/pull.h \
	client/cli/questions.c client/cli/questions.h \
	client/cli/roles.c client/cli/roles.h \
	client/cli/sender.c client/cli/sender.h \
	client/cli/server.c client/cli/server.h \
	client/cli/status.c client/cli/status.h \
	client/cli/submit.c client/cli/submit.h \
	client/cli/table.c client/cli/table.h \
	client/cli/text.c client/cli/text.h \
	client/cli/transfer.c client/cli/transfer.h \
	client/cli/walk.c client/cli/walk.h
