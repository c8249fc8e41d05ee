daemon_libdaemon_a_SOURCES += \
	daemon/http/access.c daemon/http/access.h \
	daemon/http/admit.c \
	daemon/http/answer.c \
	daemon/http/api_admin.c \
	daemon/http/api_attention.c \
	daemon/http/api_builds.c \
	daemon/http/api_history.c \
	daemon/http/api_lists.c \
	daemon/http/api_metrics.c \
	daemon/http/api_questions.c \
	daemon/http/api_results.c \
	daemon/http/api_status.c \
	daemon/http/api_top.c \
	daemon/http/arrivals.c daemon/http/arrivals.h \
	daemon/http/asking.c daemon/http/asking.h \
	daemon/http/body.c \
	daemon/http/errors.c daemon/http/errors.h \
	daemon/http/handlers.h \
	daemon/http/listener.c daemon/http/listener.h \
	daemon/http/mailbox.c daemon/http/mailbox.h \
	daemon/http/peers.c daemon/http/peers.h \
	daemon/http/pump.c daemon/http/pump.h \
	daemon/http/query.c daemon/http/query.h \
	daemon/http/rates.c daemon/http/rates.h \
	daemon/http/request.c daemon/http/request.h \
	daemon/http/route.c daemon/http/route.h \
	daemon/http/routes.c \
	daemon/http/schedules.c daemon/http/schedules.h \
	daemon/http/server.c daemon/http/server.h \
	daemon/http/vitals.c daemon/http/vitals.h \
	daemon/http/work.c
