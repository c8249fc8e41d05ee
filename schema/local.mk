# A released migration never changes. Add the next number to both lists.
MIGRATIONS = 001-initial.sql 002-apps.sql 003-upkeep.sql 004-jobs.sql 005-members.sql \
	006-agents.sql 007-publishers.sql 008-schedules.sql 009-erasure.sql 010-contents.sql \
	011-counts.sql 012-overview.sql 013-encoding.sql
schema_sources = schema/embed.sh schema/postgresql/translate.awk \
	schema/001-initial.sql schema/postgresql/001-initial.sql \
	schema/002-apps.sql schema/postgresql/002-apps.sql \
	schema/003-upkeep.sql schema/postgresql/003-upkeep.sql \
	schema/004-jobs.sql schema/postgresql/004-jobs.sql \
	schema/005-members.sql schema/postgresql/005-members.sql \
	schema/006-agents.sql schema/postgresql/006-agents.sql \
	schema/007-publishers.sql schema/postgresql/007-publishers.sql \
	schema/008-schedules.sql schema/postgresql/008-schedules.sql \
	schema/009-erasure.sql schema/postgresql/009-erasure.sql \
	schema/010-contents.sql schema/postgresql/010-contents.sql \
	schema/011-counts.sql schema/postgresql/011-counts.sql \
	schema/012-overview.sql schema/postgresql/012-overview.sql \
	schema/013-encoding.sql schema/postgresql/013-encoding.sql

schema/migrations.c: $(schema_sources)
	$(AM_V_GEN)$(MKDIR_P) schema && \
	AWK='$(AWK)' $(SHELL) $(srcdir)/schema/embed.sh $(srcdir)/schema $(MIGRATIONS) >$@.tmp && \
	mv $@.tmp $@

nodist_daemon_libdaemon_a_SOURCES += schema/migrations.c
CLEANFILES += schema/migrations.c
EXTRA_DIST += $(schema_sources)
