WEB_FILES = index.html icon.svg charts.css page.css widgets.css main.js views.js \
	lib/actions.js lib/api.js lib/chart.js lib/dom.js lib/format.js lib/kinds.js \
	lib/local_file.js lib/page.js lib/panel.js lib/place.js lib/scope.js lib/session.js \
	lib/settings.js lib/slider.js lib/table.js lib/treemap.js lib/widgets.js \
	views/agents.js views/build.js views/convergence.js views/coverage.js views/decisions.js \
	views/devices.js views/diff.js views/mismatches.js views/other_files.js views/overview.js \
	views/packages.js views/publishing.js views/refusals.js views/result.js views/results.js \
	views/scores.js views/search.js views/selection.js views/set_aside.js views/sign_in.js \
	views/thresholds.js views/top.js views/why.js
WEB_PATHS = $(WEB_FILES:%=$(srcdir)/daemon/web/%)

daemon/http/web_files.c: $(srcdir)/daemon/web/embed.sh $(WEB_PATHS)
	$(AM_V_GEN)$(MKDIR_P) daemon/http && \
	$(SHELL) $(srcdir)/daemon/web/embed.sh $(srcdir)/daemon/web $(WEB_FILES) >$@.tmp && \
	mv $@.tmp $@

daemon_libdaemon_a_SOURCES += daemon/http/api_web.c daemon/http/web_files.h
nodist_daemon_libdaemon_a_SOURCES += daemon/http/web_files.c
CLEANFILES += daemon/http/web_files.c
EXTRA_DIST += $(WEB_PATHS) daemon/web/embed.sh daemon/web/types.d.ts \
	daemon/web/jsconfig.json daemon/web/.eslintrc.json
