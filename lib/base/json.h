/*
 * Builds and parses cJSON documents.
 *
 * The builders accept a NULL parent and note a failed allocation for their thread, so that a
 * document is built without checks and json_render() refuses one with holes in it. So a document
 * is built and rendered on one thread. In each builder, `key` is NULL when the parent is an array.
 *
 * cJSON keeps a number as a double, and prints only 15 of its digits reliably. So a larger integer
 * is a "raw" item that holds its digits. Make and read numbers with the functions here.
 */
#ifndef FLEETPROF_BASE_JSON_H
#define FLEETPROF_BASE_JSON_H

#include <cJSON.h>

#include "base/buffer.h"

#define JSON_LARGE_INTEGER INT64_C(1000000000000000)

enum {
    JSON_MAX_VALUES = 100000, /* each takes about a hundred bytes, however short its text */
    JSON_MAX_DEPTH = 32
};

/* Makes cJSON allocate through base/budget.h. Call it before any other thread starts. */
void json_use_budgets(void);

/* An empty object, which the caller deletes with cJSON_Delete(). */
cJSON *json_new(void);
/* An item without a parent. Returns NULL if memory runs out. */
cJSON *json_new_integer(int64_t value);

/* Gives `item` to `parent` and returns it; or deletes it and returns NULL. */
cJSON *json_add(cJSON *parent, const char *key, cJSON *item);
cJSON *json_object(cJSON *parent, const char *key);
cJSON *json_array(cJSON *parent, const char *key);
/* Bytes that are not printable UTF-8 become \xNN. A NULL text is null. */
void json_text(cJSON *parent, const char *key, const char *text);
void json_printf(cJSON *parent, const char *key, const char *format, ...) PRINTF_LIKE(3);
void json_number(cJSON *parent, const char *key, double value);
void json_integer(cJSON *parent, const char *key, int64_t value);
void json_unsigned(cJSON *parent, const char *key, uint64_t value);
void json_bool(cJSON *parent, const char *key, bool value);
/* Milliseconds since 1970, written as RFC 3339 in UTC. Zero is null. */
void json_time(cJSON *parent, const char *key, int64_t time);

/* Appends the document and a newline. Fails if a builder did since the last json_forget(). */
bool json_render(const cJSON *document, bool indented, struct buffer *out, struct error *error);
/* Fails in the same way, for a document that is read and not rendered. */
bool json_check(struct error *error);
/* Forgets this thread's failures; for the start of a new piece of work. */
void json_forget(void);

/*
 * Allows a byte order mark. Refuses a NUL, raw or escaped, and more values or depth than the limits
 * above. A fault is named by line and column. The caller deletes `*document`.
 */
bool json_parse(struct span text, cJSON **document, struct error *error);
/* The same for any number of values, for text that the daemon or its operator wrote. */
bool json_parse_trusted(struct span text, cJSON **document, struct error *error);

static inline bool json_is_number(const cJSON *value)
{
    return cJSON_IsNumber(value) || cJSON_IsRaw(value);
}

/* The nearest double; NaN if the value is no number. */
double json_number_value(const cJSON *value);
/* False unless the value is exactly an integer that fits. */
bool json_integer_value(const cJSON *value, int64_t *integer);

/* Returns NULL unless the object has such a member. The object may be NULL. */
static inline cJSON *json_member(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

/* Returns NULL unless the object has such a member, and that is text. */
static inline const char *json_member_text(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(json_member(object, key));
}

#endif
