man_MANS = docs/man/fleetprof.1 docs/man/fleetprof-adb.1 docs/man/fleetprof-tool.1 \
	docs/man/fleetprof-agent.1 docs/man/fleetprofd.8
MANUAL = $(srcdir)/CHANGELOG.md $(srcdir)/docs/*.md $(srcdir)/docs/openapi.json $(srcdir)/docs/web.png

install-docs:
	$(MKDIR_P) "$(DESTDIR)$(docdir)"
	$(INSTALL_DATA) $(MANUAL) "$(DESTDIR)$(docdir)"

uninstall-docs:
	for page in $(MANUAL); do rm -f "$(DESTDIR)$(docdir)/$${page##*/}"; done

# The client's man page, options.md and openapi.json repeat parts of its --help.
EXTRA_DIST += contrib/update-docs
.PHONY: update-docs
update-docs: client/fleetprof$(EXEEXT)
	$(PYTHON) $(srcdir)/contrib/update-docs client/fleetprof$(EXEEXT)
