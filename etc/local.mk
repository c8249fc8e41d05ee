jobsdir = $(pkgdatadir)/jobs
dist_jobs_DATA = etc/jobs/before-android-16.json etc/jobs/since-android-16.json
examplesdir = $(pkgdatadir)/examples
dist_examples_DATA = etc/examples/alerts.yml etc/examples/fleet.json etc/examples/haproxy.cfg

# systemd looks in lib/, whatever libdir is.
systemdunitdir = $(prefix)/lib/systemd/system
systemdunit_DATA = etc/fleetprofd.service
sysusersdir = $(prefix)/lib/sysusers.d
dist_sysusers_DATA = etc/sysusers.d/fleetprof.conf
EXTRA_DIST += etc/fleetprofd.service.in etc/fleetprof.json
CLEANFILES += etc/fleetprofd.service

etc/fleetprofd.service: etc/fleetprofd.service.in Makefile
	$(AM_V_GEN)$(MKDIR_P) etc && sed -e 's|@bindir[@]|$(bindir)|' \
		-e 's|@sysconfdir[@]|$(sysconfdir)|' $(srcdir)/etc/fleetprofd.service.in >$@

# What an admin has edited is neither replaced nor removed.
configurationdir = $(sysconfdir)/fleetprof

install-configuration:
	$(MKDIR_P) "$(DESTDIR)$(configurationdir)"
	find $(srcdir)/etc -maxdepth 1 -name '*.json' | while read -r file; do \
		target="$(DESTDIR)$(configurationdir)/$${file##*/}"; \
		test -e "$$target" || $(INSTALL_DATA) "$$file" "$$target" || exit; \
	done

uninstall-configuration:
	find $(srcdir)/etc -maxdepth 1 -name '*.json' | while read -r file; do \
		target="$(DESTDIR)$(configurationdir)/$${file##*/}"; \
		if cmp -s "$$file" "$$target"; then rm "$$target"; fi; \
	done
