#include "base/digest.h"

#include <nettle/sha2.h>

struct digest digest_of(struct span bytes)
{
    struct sha256_ctx context;
    uint8_t hash[SHA256_DIGEST_SIZE];
    struct digest digest;

    sha256_init(&context);
    if (bytes.size > 0) {
        sha256_update(&context, bytes.size, bytes.data);
    }
    sha256_digest(&context, sizeof hash, hash);
    hex_write(hash, sizeof hash, digest.hex);
    return digest;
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
