#include "store/sqlite/functions.h"

#include "base/digest.h"

static struct span span_of_value(sqlite3_value *value)
{
    const uint8_t *data = sqlite3_value_blob(value);
    return data ? (struct span){data, (size_t)sqlite3_value_bytes(value)} : span_of_text("");
}

static void sha256(sqlite3_context *call, int count, sqlite3_value **values)
{
    uint8_t hash[DIGEST_BYTES];

    (void)count;
    digest_bytes(span_of_value(values[0]), hash);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLITE_TRANSIENT is such a cast
    sqlite3_result_blob(call, hash, sizeof hash, SQLITE_TRANSIENT);
}

static void encode(sqlite3_context *call, int count, sqlite3_value **values)
{
    struct span hash = span_of_value(values[0]);
    struct digest digest;

    (void)count;
    if (hash.size != DIGEST_BYTES || !span_equal(span_of_value(values[1]), span_of_text("hex"))) {
        sqlite3_result_error(call, "encode() only turns a SHA-256 into hex", -1);
        return;
    }
    hex_write(hash.data, hash.size, digest.hex);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLITE_TRANSIENT is such a cast
    sqlite3_result_text(call, digest.hex, -1, SQLITE_TRANSIENT);
}

int functions_register(sqlite3 *db)
{
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY;
    int status = sqlite3_create_function(db, "sha256", 1, flags, NULL, sha256, NULL, NULL);

    if (status != SQLITE_OK) {
        return status;
    }
    return sqlite3_create_function(db, "encode", 2, flags, NULL, encode, NULL, NULL);
}
