dist_bin_SCRIPTS = contrib/fleetprof-adb
dist_pkgdata_SCRIPTS = contrib/fleetprof-device contrib/smoke-test
EXTRA_DIST += contrib/build-deb contrib/check-layout contrib/check-install contrib/debian
EXTRA_DIST += contrib/quickstart contrib/build-folder.sh contrib/stand-in-phone
EXTRA_DIST += contrib/add-to-android contrib/android
EXTRA_DIST += contrib/benchmark contrib/cluster contrib/with-postgresql $(srcdir)/contrib/bench/*.py

# bash-completion loads a file when a program of that name is first completed.
completiondir = $(datadir)/bash-completion/completions
completed_programs = fleetprof fleetprof-tool fleetprofd
EXTRA_DIST += contrib/completion.bash

install-completion:
	$(MKDIR_P) "$(DESTDIR)$(completiondir)"
	for name in $(completed_programs); do \
		$(INSTALL_DATA) $(srcdir)/contrib/completion.bash "$(DESTDIR)$(completiondir)/$$name" || exit; \
	done

uninstall-completion:
	for name in $(completed_programs); do rm -f "$(DESTDIR)$(completiondir)/$$name"; done
