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

/* A quick digest's text is the mark and the key's digits, which are the key, and then the tag. */
enum {
    QUICK_MARK = 'k',
    KEY_BYTES = 32,
    TAG_BYTES = 16,
    NONCE_BYTES = 12
};

bool digest_is_quick(const char *text)
{
    return text && text[0] == QUICK_MARK && strlen(text) == KEY_BYTES + 2 * TAG_BYTES;
}

static void choose_key(const char *earlier, struct digest *digest)
{
    uint8_t random[KEY_BYTES / 2];

    if (digest_is_quick(earlier)) {
        memcpy(digest->hex, earlier, KEY_BYTES);
        return;
    }
    arc4random_buf(random, sizeof random);
    hex_write(random, sizeof random, digest->hex);
    digest->hex[0] = QUICK_MARK;
}

/* This is GMAC, for which processors have instructions. As no tag is shown, one nonce will do. */
bool digest_quickly(struct span bytes, const char *earlier, struct digest *digest)
{
    static const uint8_t nonce[NONCE_BYTES];
    gnutls_datum_t key = {(uint8_t *)digest->hex, KEY_BYTES};
    gnutls_aead_cipher_hd_t cipher;
    uint8_t tag[TAG_BYTES];
    size_t tag_size = sizeof tag;

    choose_key(earlier, digest);
    if (gnutls_aead_cipher_init(&cipher, GNUTLS_CIPHER_AES_256_GCM, &key) < 0) {
        return false;
    }
    int status = gnutls_aead_cipher_encrypt(cipher, nonce, sizeof nonce, bytes.data, bytes.size,
                                            sizeof tag, "", 0, tag, &tag_size);
    gnutls_aead_cipher_deinit(cipher);
    if (status < 0) {
        return false;
    }
    hex_write(tag, sizeof tag, digest->hex + KEY_BYTES);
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
