/* SHA-256, and a quicker checksum. Any thread. */
#ifndef FLEETPROF_BASE_DIGEST_H
#define FLEETPROF_BASE_DIGEST_H

#include "base/buffer.h"

enum {
    DIGEST_BYTES = 32
};

struct digest {
    char hex[2 * DIGEST_BYTES + 1]; /* in lower case */
};

struct digest digest_of(struct span bytes);
void digest_bytes(struct span bytes, uint8_t hash[DIGEST_BYTES]);
/* A hash of the seed and the bytes, in 64 bits. It is the same on every machine. */
uint64_t digest_number(uint64_t seed, struct span bytes);

/*
 * A quick digest takes a quarter of the time or less. Its text is a random key and a checksum under
 * that key, and nobody who has not seen it can make other bytes that match.
 *
 * It takes the key of `earlier` if that is a quick digest, so that the two can be compared. Returns
 * false if memory runs out.
 */
bool digest_quickly(struct span bytes, const char *earlier, struct digest *digest);
bool digest_is_quick(const char *text);

/* Writes 2 * `size` digits and a NUL. */
void hex_write(const uint8_t *bytes, size_t size, char *out);

#endif
