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

/* This is GMAC, for which processors have instructions. Its key and nonce are all zeros. */
bool digest_quickly(struct span bytes, struct digest *digest)
{
    enum {
        BLOCK_BYTES = 16,
        NONCE_BYTES = 12
    };
    uint8_t zeros[BLOCK_BYTES] = {0};
    gnutls_datum_t key = {zeros, sizeof zeros};
    gnutls_aead_cipher_hd_t cipher;
    uint8_t tag[BLOCK_BYTES];
    size_t tag_size = sizeof tag;

    if (gnutls_aead_cipher_init(&cipher, GNUTLS_CIPHER_AES_128_GCM, &key) < 0) {
        return false;
    }
    int status = gnutls_aead_cipher_encrypt(cipher, zeros, NONCE_BYTES, bytes.data, bytes.size,
                                            sizeof tag, zeros, 0, tag, &tag_size);
    gnutls_aead_cipher_deinit(cipher);
    if (status < 0) {
        return false;
    }
    hex_write(tag, sizeof tag, digest->hex);
    return true;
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
