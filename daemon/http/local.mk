daemon_libdaemon_a_SOURCES += \
	daemon/http/access.c daemon/http/access.h \
	daemon/http/admit.c \
	daemon/http/answer.c \
	daemon/http/api_admin.c \
	daemon/http/api_agents.c \
	daemon/http/api_attention.c \
	daemon/http/api_builds.c \
	daemon/http/api_devices.c \
	daemon/http/api_metrics.c \
	daemon/http/api_questions.c \
	daemon/http/api_results.c \
	daemon/http/api_status.c \
	daemon/http/api_top.c \
	daemon/http/callers.c \
	daemon/http/portions.c \
	daemon/http/outcomes.c daemon/http/outcomes.h \
	daemon/http/overview.c daemon/http/overview.h \
	daemon/http/peers.c daemon/http/peers.h \
	daemon/http/query.c daemon/http/query.h \
	daemon/http/rates.c daemon/http/rates.h \
	daemon/http/request.c daemon/http/request.h \
	daemon/http/room.c daemon/http/room.h \
	daemon/http/route.c daemon/http/route.h \
	daemon/http/server.c daemon/http/server.h \
	daemon/http/token_checks.c daemon/http/token_checks.h
