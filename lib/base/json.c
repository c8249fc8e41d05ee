#include "base/json.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "base/utf8.h"
#include "base/vec.h"

/* Whether a builder on this thread ran out of memory. */
static _Thread_local bool incomplete;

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

void json_integer(cJSON *parent, const char *key, int64_t value)
{
    json_number(parent, key, (double)value);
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

void json_forget(void)
{
    incomplete = false;
}

static bool syntax_error(struct span text, const uint8_t *fault, struct error *error)
{
    size_t line = 1;
    size_t column = 1;
    for (const uint8_t *at = text.data; at < fault; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + 1;
    }
    return error_set(error, ERROR_INVALID,
                     "not valid JSON at line %zu, column %zu (JSON has no comments, single quotes "
                     "or trailing commas)",
                     line, column);
}

bool json_parse(struct span text, cJSON **document, struct error *error)
{
    /* cJSON's parser writes its last error to a global. */
    static pthread_mutex_t parser = PTHREAD_MUTEX_INITIALIZER;
    const char *end = NULL;

    *document = NULL;
    if (text.size == 0) {
        return error_set(error, ERROR_INVALID, "empty, where JSON is expected");
    }
    if (memchr(text.data, '\0', text.size)) {
        return error_set(error, ERROR_INVALID, "not UTF-8 text (UTF-16?); save it as UTF-8");
    }
    pthread_mutex_lock(&parser);
    errno = 0;
    cJSON *parsed = cJSON_ParseWithLengthOpts((const char *)text.data, text.size, &end, false);
    bool exhausted = errno == ENOMEM; /* cJSON itself reports this as a syntax error */
    pthread_mutex_unlock(&parser);
    if (!parsed && exhausted) {
        return error_no_memory(error);
    }
    /* cJSON stops after the first value. Only blanks may follow it. */
    const uint8_t *rest = (const uint8_t *)end;
    while (parsed && rest < text.data + text.size && strchr(" \t\r\n", *rest)) {
        rest++;
    }
    if (!parsed || rest < text.data + text.size) {
        cJSON_Delete(parsed);
        return syntax_error(text, rest, error);
    }
    *document = parsed;
    return true;
}
