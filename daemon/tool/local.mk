bin_PROGRAMS += daemon/tool/fleetprof-tool
daemon_tool_fleetprof_tool_SOURCES = daemon/tool/main.c daemon/tool/commands.h \
	daemon/tool/convert.c daemon/tool/costs.c daemon/tool/costs.h \
	daemon/tool/mono.c daemon/tool/mono.h \
	daemon/tool/data.c \
	daemon/tool/describe.c daemon/tool/describe.h \
	daemon/tool/dump.c \
	daemon/tool/inputs.c daemon/tool/inputs.h \
	daemon/tool/output.c daemon/tool/output.h


# In the library, since tests build their inputs with it.
daemon_libdaemon_a_SOURCES += \
	daemon/tool/dex_build.c daemon/tool/dex_build.h daemon/tool/jar_build.c \
	daemon/tool/dex_pools.c daemon/tool/dex_pools.h \
	daemon/tool/dex_roster.c daemon/tool/dex_roster.h \
	daemon/tool/simulate_device.c daemon/tool/simulate_fleet.h \
	daemon/tool/simulate.h daemon/tool/simulate_code.c daemon/tool/simulate_fleet.c
daemon_tool_fleetprof_tool_SOURCES += daemon/tool/simulate.c
