daemon_libfleetprof_a_SOURCES += \
	daemon/jobs/art_binary.c daemon/jobs/art_binary.h \
	daemon/jobs/art_files.c daemon/jobs/art_files.h \
	daemon/jobs/choices.c daemon/jobs/choices.h \
	daemon/jobs/cure.c daemon/jobs/cure.h \
	daemon/jobs/decide.c daemon/jobs/decide.h \
	daemon/jobs/electorate.c daemon/jobs/electorate.h \
	daemon/jobs/figures.c daemon/jobs/figures.h \
	daemon/jobs/fold.c daemon/jobs/fold.h \
	daemon/jobs/frames.c daemon/jobs/frames.h \
	daemon/jobs/gather.c daemon/jobs/gather.h \
	daemon/jobs/inputs.c daemon/jobs/inputs.h \
	daemon/jobs/jobs.c daemon/jobs/jobs.h \
	daemon/jobs/measure.c daemon/jobs/measure.h \
	daemon/jobs/merge.c daemon/jobs/merge.h \
	daemon/jobs/mono_files.c daemon/jobs/mono_files.h \
	daemon/jobs/option_file.c daemon/jobs/option_file.h \
	daemon/jobs/options.c daemon/jobs/options.h \
	daemon/jobs/other_streams.c daemon/jobs/other_streams.h \
	daemon/jobs/origins.c \
	daemon/jobs/pool_tallies.c \
	daemon/jobs/recipe.c daemon/jobs/recipe.h \
	daemon/jobs/recount.c \
	daemon/jobs/removal.c daemon/jobs/removal.h \
	daemon/jobs/report.c daemon/jobs/report.h \
	daemon/jobs/run.c daemon/jobs/run.h \
	daemon/jobs/schedule.c daemon/jobs/schedule.h \
	daemon/jobs/settle.c \
	daemon/jobs/targets.c daemon/jobs/targets.h \
	daemon/jobs/timing_files.c daemon/jobs/timing_files.h \
	daemon/jobs/upkeep.c daemon/jobs/upkeep.h \
	daemon/jobs/verify.c daemon/jobs/verify.h \
	daemon/jobs/verify_stream.c
