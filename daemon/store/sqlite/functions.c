#include "store/sqlite/functions.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/digest.h"
#include "base/vec.h"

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

static void free_regex(void *regex)
{
    pcre2_code_free(regex);
}

static void apply_regex(sqlite3_context *call, const pcre2_code *regex, struct span text)
{
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);

    if (!match) {
        sqlite3_result_error_nomem(call);
        return;
    }
    int status = pcre2_match(regex, text.data, text.size, 0, 0, match, NULL);
    if (status >= 0) {
        sqlite3_result_int(call, 1);
    } else if (status != PCRE2_ERROR_NOMATCH) {
        sqlite3_result_error_nomem(call);
    }
    pcre2_match_data_free(match);
}

/* Only for what any_case_regex() makes, and only to see whether the result is NULL. */
static void regexp_match(sqlite3_context *call, int count, sqlite3_value **values)
{
    pcre2_code *regex = sqlite3_get_auxdata(call, 1);
    struct span pattern = span_of_value(values[1]);
    PCRE2_SIZE offset;
    int failure;

    (void)count;
    if (regex) {
        apply_regex(call, regex, span_of_value(values[0]));
        return;
    }
    regex = pcre2_compile(pattern.data, pattern.size, 0, &failure, &offset, NULL);
    if (!regex) {
        sqlite3_result_error_nomem(call);
        return;
    }
    apply_regex(call, regex, span_of_value(values[0]));
    /* For the next row. This comes last, as SQLite may free it at once. */
    sqlite3_set_auxdata(call, 1, regex, free_regex);
}

int functions_register(sqlite3 *db)
{
    static const struct {
        const char *name;
        int arguments;
        void (*call)(sqlite3_context *, int, sqlite3_value **);
    } functions[] = {
        {"sha256", 1, sha256}, {"encode", 2, encode}, {"regexp_match", 2, regexp_match}};
    const int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_DIRECTONLY;
    int status = SQLITE_OK;

    for (size_t i = 0; status == SQLITE_OK && i < COUNT_OF(functions); i++) {
        status = sqlite3_create_function(db, functions[i].name, functions[i].arguments, flags, NULL,
                                         functions[i].call, NULL, NULL);
    }
    return status;
}
