bin_PROGRAMS += daemon/fleetprofd
daemon_fleetprofd_SOURCES = daemon/main.c daemon/run.c daemon/run.h
daemon_fleetprofd_LDADD = $(LDADD) $(HTTP_LIBS) $(SYSTEMD_LIBS)
