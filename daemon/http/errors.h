/* What each error is in HTTP. Any thread. */
#ifndef FLEETPROF_HTTP_ERRORS_H
#define FLEETPROF_HTTP_ERRORS_H

#include "base/buffer.h"

enum {
    ERROR_CODES = ERROR_CORRUPT + 1
};

struct error_kind {
    const char *name;
    unsigned status;
    unsigned retry_seconds; /* 0 if waiting does not help */
};

/* By code. ERROR_NONE is 200. */
extern const struct error_kind error_kinds[ERROR_CODES];

/* Appends the body of an error's answer. False if memory runs out. */
bool error_render(const struct error *error, struct buffer *out);

#endif
