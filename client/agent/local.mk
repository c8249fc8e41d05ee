bin_PROGRAMS += client/fleetprof-agent
client_fleetprof_agent_CPPFLAGS = -include config.h -I$(srcdir)/lib $(AGENT_CFLAGS)
# Its own deflate.c comes before the archive, and so takes the place of compress.c.
client_fleetprof_agent_LDADD = lib/libfleetprof.a $(AGENT_LIBS)
client_fleetprof_agent_SOURCES = \
	client/agent/account.c client/agent/account.h \
	client/agent/chance.c client/agent/chance.h \
	client/agent/deflate.c client/agent/deflate.h \
	client/agent/enrolment.c client/agent/enrolment.h \
	client/agent/history.c client/agent/history.h client/agent/history_file.c \
	client/agent/link.c client/agent/link.h \
	client/agent/main.c \
	client/agent/parts.c client/agent/parts.h \
	client/agent/phone.c client/agent/phone.h \
	client/agent/phone_command.c client/agent/phone_command.h \
	client/agent/phone_files.c client/agent/phone_files.h \
	client/agent/phone_network.c client/agent/phone_network.h \
	client/agent/round.c client/agent/round.h \
	client/agent/round_read.c client/agent/round_send.c client/agent/round_steps.h \
	client/agent/schedule.c client/agent/schedule.h \
	client/agent/service.c client/agent/service.h \
	client/agent/settings.h \
	client/agent/state.c client/agent/state.h

# What it takes from the archive. An Android tree compiles just these.
AGENT_LIB_FILES = \
	lib/api/agent_plan.c \
	lib/archive/inflater.c \
	lib/art/bit_string.c \
	lib/art/bitmap.c \
	lib/art/call_code.c \
	lib/art/index_set.c \
	lib/art/items.c \
	lib/art/method_bits.c \
	lib/art/old_sample.c \
	lib/art/profile.c \
	lib/art/profile_read.c \
	lib/art/profile_write.c \
	lib/art/read_group.c \
	lib/art/read_sections.c \
	lib/art/sample.c \
	lib/art/version.c \
	lib/art/write_convert.c \
	lib/art/write_sections.c \
	lib/base/arena.c \
	lib/base/budget.c \
	lib/base/buffer.c \
	lib/base/clock.c \
	lib/base/cpu.c \
	lib/base/error.c \
	lib/base/file.c \
	lib/base/intern_table.c \
	lib/base/lines.c \
	lib/base/log.c \
	lib/base/pattern.c \
	lib/base/utf8.c \
	lib/base/vec.c \
	lib/dex/descriptor.c \
	lib/dex/dex.c \
	lib/dex/dex_names.c \
	lib/dex/dex_set_ids.c \
	lib/dex/key.c \
	lib/dex/mapping.c
