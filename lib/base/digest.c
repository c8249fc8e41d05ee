#include "base/digest.h"

#include <gnutls/crypto.h>
#include <stdlib.h>

/* Not Nettle's own functions, whose arguments differ between its releases 3 and 4. */
void digest_bytes(struct span bytes, uint8_t hash[DIGEST_BYTES])
{
    /* It allocates nothing, and fails only if the library could not start. */
    if (gnutls_hash_fast(GNUTLS_DIG_SHA256, bytes.data, bytes.size, hash) < 0) {
        abort();
    }
}

struct digest digest_of(struct span bytes)
{
    uint8_t hash[DIGEST_BYTES];
    struct digest digest;

    digest_bytes(bytes, hash);
    hex_write(hash, sizeof hash, digest.hex);
    return digest;
}

uint64_t digest_number(uint64_t seed, struct span bytes)
{
    uint8_t hash[DIGEST_BYTES];
    uint64_t number = seed;

    digest_bytes(bytes, hash);
    /* Each step can be undone, so two seeds never give the same number. */
    for (size_t i = 0; i < DIGEST_BYTES; i++) {
        number = (number ^ hash[i]) * UINT64_C(0x9e3779b97f4a7c15);
        number ^= number >> 32;
    }
    return number;
}

void hex_write(const uint8_t *bytes, size_t size, char *out)
{
    static const char digits[] = "0123456789abcdef";

    for (size_t i = 0; i < size; i++) {
        *out++ = digits[bytes[i] >> 4];
        *out++ = digits[bytes[i] & 15];
    }
    *out = '\0';
}
