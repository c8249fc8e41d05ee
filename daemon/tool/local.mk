bin_PROGRAMS += daemon/tool/fleetprof-tool
daemon_tool_fleetprof_tool_SOURCES = daemon/tool/main.c daemon/tool/commands.h \
	daemon/tool/convert.c \
	daemon/tool/data.c \
	daemon/tool/dump.c \
	daemon/tool/inputs.c daemon/tool/inputs.h \
	daemon/tool/mono.c daemon/tool/mono.h \
	daemon/tool/simpleperf.c \
	daemon/tool/simulate.c

# These are in the library, since tests build their inputs with them.
daemon_libdaemon_a_SOURCES += \
	daemon/tool/dex_build.c daemon/tool/dex_build.h \
	daemon/tool/dex_pools.c daemon/tool/dex_pools.h \
	daemon/tool/simulate.h daemon/tool/simulate_code.c daemon/tool/simulate_fleet.c
