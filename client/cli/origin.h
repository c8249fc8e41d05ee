/* What the path of a profile says about where it came from. */
#ifndef FLEETPROF_CLIENT_ORIGIN_H
#define FLEETPROF_CLIENT_ORIGIN_H

struct path_origin {
    const char *device;  /* NULL if the path names none */
    const char *package; /* NULL outside a copy of /data/misc/profiles */
};

/* A relative path starts at `working_folder`, whose names count too. */
struct path_origin origin_of(const char *path, const char *working_folder);

#endif
