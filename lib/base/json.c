#include "base/json.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "base/budget.h"
#include "base/utf8.h"
#include "base/vec.h"

/* Whether a builder on this thread ran out of memory. */
static _Thread_local bool incomplete;

void json_use_budgets(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){budget_malloc, budget_free});
}

cJSON *json_new(void)
{
    return cJSON_CreateObject();
}

cJSON *json_add(cJSON *parent, const char *key, cJSON *item)
{
    bool added =
        key ? cJSON_AddItemToObject(parent, key, item) : cJSON_AddItemToArray(parent, item);
    if (added) {
        return item;
    }
    cJSON_Delete(item);
    incomplete = true;
    return NULL;
}

cJSON *json_object(cJSON *parent, const char *key)
{
    return json_add(parent, key, cJSON_CreateObject());
}

cJSON *json_array(cJSON *parent, const char *key)
{
    return json_add(parent, key, cJSON_CreateArray());
}

void json_text(cJSON *parent, const char *key, const char *text)
{
    if (!text) {
        json_add(parent, key, cJSON_CreateNull());
        return;
    }
    struct buffer printable = {0};
    utf8_append_printable(&printable, text);
    const char *value = buffer_string(&printable);
    json_add(parent, key, value ? cJSON_CreateString(value) : NULL);
    buffer_fini(&printable);
}

void json_printf(cJSON *parent, const char *key, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0) {
        incomplete = true;
        return;
    }
    json_text(parent, key, text);
    free(text);
}

void json_number(cJSON *parent, const char *key, double value)
{
    json_add(parent, key, cJSON_CreateNumber(value));
}

cJSON *json_new_integer(int64_t value)
{
    char digits[24];

    if (value > -JSON_LARGE_INTEGER && value < JSON_LARGE_INTEGER) {
        return cJSON_CreateNumber((double)value);
    }
    (void)snprintf(digits, sizeof digits, "%" PRId64, value);
    return cJSON_CreateRaw(digits);
}

void json_integer(cJSON *parent, const char *key, int64_t value)
{
    json_add(parent, key, json_new_integer(value));
}

void json_unsigned(cJSON *parent, const char *key, uint64_t value)
{
    char digits[24];

    if (value <= INT64_MAX) {
        json_integer(parent, key, (int64_t)value);
        return;
    }
    (void)snprintf(digits, sizeof digits, "%" PRIu64, value);
    json_add(parent, key, cJSON_CreateRaw(digits));
}

void json_bool(cJSON *parent, const char *key, bool value)
{
    json_add(parent, key, cJSON_CreateBool(value));
}

void json_time(cJSON *parent, const char *key, int64_t time)
{
    char text[32];
    time_t seconds = time / 1000;
    struct tm fields;

    if (time == 0 || !gmtime_r(&seconds, &fields)) {
        json_text(parent, key, NULL);
        return;
    }
    size_t size = strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &fields);
    json_text(parent, key, size > 0 ? text : NULL);
}

bool json_render(const cJSON *document, bool indented, struct buffer *out, struct error *error)
{
    char *text = document && !incomplete ? cJSON_PrintBuffered(document, 512, indented) : NULL;
    if (!text) {
        return error_no_memory(error);
    }
    buffer_text(out, text);
    buffer_u8(out, '\n');
    cJSON_free(text);
    return buffer_check(out, error);
}

bool json_check(struct error *error)
{
    return incomplete ? error_no_memory(error) : true;
}

void json_forget(void)
{
    incomplete = false;
}

double json_number_value(const cJSON *value)
{
    return cJSON_IsRaw(value) ? strtod(value->valuestring, NULL) : cJSON_GetNumberValue(value);
}

bool json_integer_value(const cJSON *value, int64_t *integer)
{
    if (cJSON_IsRaw(value)) {
        errno = 0;
        *integer = strtoll(value->valuestring, NULL, 10);
        return errno == 0;
    }
    /* From 2^53 on, what was written as 1e16 or with a fraction may have been rounded. */
    double number = cJSON_GetNumberValue(value);
    bool is_exact = fabs(number) < 0x1p53 && number == floor(number);

    *integer = is_exact ? (int64_t)number : 0;
    return is_exact;
}
