/* SHA-256, as lower-case hexadecimal. Any thread. */
#ifndef FLEETPROF_BASE_DIGEST_H
#define FLEETPROF_BASE_DIGEST_H

#include "base/buffer.h"

struct digest {
    char hex[65];
};

struct digest digest_of(struct span bytes);

/* Writes 2 * `size` digits and a NUL. */
void hex_write(const uint8_t *bytes, size_t size, char *out);

#endif
