bin_PROGRAMS += client/fleetprof
# Its own flags keep the daemon's headers and libraries out.
client_fleetprof_CPPFLAGS = -include config.h -I$(srcdir)/lib $(CLIENT_CFLAGS)
client_fleetprof_LDADD = lib/libfleetprof.a $(CLIENT_LIBS) -lm
client_fleetprof_SOURCES = \
	client/cli/admin.c \
	client/cli/build.c \
	client/cli/checkout.h \
	client/cli/class_list.c client/cli/class_list.h \
	client/cli/command.c client/cli/command.h \
	client/cli/diff.c \
	client/cli/evaluate.c \
	client/cli/files.c client/cli/files.h \
	client/cli/http.c client/cli/http.h \
	client/cli/json.c client/cli/json.h \
	client/cli/lists.c \
	client/cli/main.c \
	client/cli/manifest.c client/cli/manifest.h \
	client/cli/measured.c \
	client/cli/merge.c \
	client/cli/merge_options.c client/cli/merge_options.h \
	client/cli/origin.c client/cli/origin.h \
	client/cli/output.c client/cli/output.h \
	client/cli/place.c \
	client/cli/proxy.c client/cli/proxy.h \
	client/cli/pull.c \
	client/cli/questions.c client/cli/questions.h \
	client/cli/scores.c client/cli/scores.h \
	client/cli/sender.c client/cli/sender.h \
	client/cli/submit.c \
	client/cli/text.c client/cli/text.h \
	client/cli/transfer.c client/cli/transfer.h
