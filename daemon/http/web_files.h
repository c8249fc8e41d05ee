/* The files of daemon/web/, compiled in. */
#ifndef FLEETPROF_HTTP_WEB_FILES_H
#define FLEETPROF_HTTP_WEB_FILES_H

#include "base/buffer.h"

struct web_file {
    const char *name; /* within that folder */
    struct span content;
};

/* Ends in a row without a name. */
extern const struct web_file web_files[];

#endif
