/* Checks each parameter against the type that its route declares, and keeps its value. */
#include "http/query.h"

#include <assert.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/utf8.h"

enum {
    MAX_DIGITS = 18
};

/* Returns MAX_PARAMETERS if there is none. */
static size_t find(const struct query_string *query, const char *name)
{
    for (size_t i = 0; i < MAX_PARAMETERS && query->declared[i].name; i++) {
        if (strcmp(query->declared[i].name, name) == 0) {
            return i;
        }
    }
    return MAX_PARAMETERS;
}

static bool refuse_unknown(const struct query_string *query, const char *name, struct arena *arena,
                           struct error *error)
{
    const char *known = query->declared[0].name ? query->declared[0].name : "none";
    for (size_t i = 1; known && i < MAX_PARAMETERS && query->declared[i].name; i++) {
        known = arena_printf(arena, "%s, %s", known, query->declared[i].name);
    }
    if (!known) {
        return error_no_memory(error);
    }
    return error_set(error, ERROR_INVALID, "unknown parameter \"%.64s\"; this route takes %s", name,
                     known);
}

static bool read_switch(const char *text, int64_t *on, struct error *error)
{
    *on = strcmp(text, "1") == 0 || strcmp(text, "true") == 0;
    bool off = strcmp(text, "0") == 0 || strcmp(text, "false") == 0;
    if (!*on && !off) {
        return error_set(error, ERROR_INVALID, "must be 1, true, 0 or false");
    }
    return true;
}

static bool read_number(const char *text, int64_t most, int64_t *number, struct error *error)
{
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > MAX_DIGITS || text[digits]) {
        return error_set(error, ERROR_INVALID, "must be a whole number");
    }
    *number = strtoll(text, NULL, 10);
    if (most != 0 && *number > most) {
        return error_set(error, ERROR_INVALID, "must be at most %" PRId64, most);
    }
    return true;
}

static bool read_label(struct labels *labels, char *text, struct arena *arena, struct error *error)
{
    char *value = strchr(text, '=');
    if (!value) {
        return error_set(error, ERROR_INVALID, "must be KEY=VALUE");
    }
    *value++ = '\0';
    if (!label_check("key", text, error)) {
        return false;
    }
    if (*value && !label_check("value", value, error)) {
        return false;
    }
    for (size_t i = 0; i < labels->count; i++) {
        if (strcmp(labels->at[i].name, text) == 0) {
            return error_set(error, ERROR_INVALID, "the key \"%s\" appears twice", text);
        }
    }
    if (labels->count == MAX_LABELS) {
        return error_set(error, ERROR_INVALID, "appears more than %d times", MAX_LABELS);
    }
    if (!labels->at) {
        labels->at = arena_array(arena, MAX_LABELS, sizeof *labels->at);
    }
    if (!labels->at) {
        return error_no_memory(error);
    }
    labels->at[labels->count++] = (struct label){text, value};
    return true;
}

static bool read_label_text(struct strings *list, const char *text, struct arena *arena,
                            struct error *error)
{
    const char *equals = strchr(text, '=');

    if (!printable_check(text, error)) {
        return false;
    }
    if (!equals || equals == text || !equals[1]) {
        return error_set(error, ERROR_INVALID, "must be KEY=VALUE");
    }
    if (list->count == MAX_LABELS) {
        return error_set(error, ERROR_INVALID, "appears more than %d times", MAX_LABELS);
    }
    return arena_push(arena, list, text) ? true : error_no_memory(error);
}

static bool read_value(struct query_string *query, size_t at, char *text, struct arena *arena,
                       struct error *error)
{
    const struct parameter *parameter = &query->declared[at];

    query->texts[at] = text;
    switch (parameter->type) {
    case PARAMETER_NAME:
        return label_check(parameter->name, text, error);
    case PARAMETER_TEXT:
        return printable_check(text, error);
    case PARAMETER_SWITCH:
        return read_switch(text, &query->numbers[at], error);
    case PARAMETER_NUMBER:
        return read_number(text, parameter->most, &query->numbers[at], error);
    case PARAMETER_DURATION:
        return duration_parse(text, &query->numbers[at], error);
    case PARAMETER_LABEL_TEXTS:
        return read_label_text(&query->lists[at], text, arena, error);
    default:
        return read_label(&query->labels, text, arena, error);
    }
}

bool query_add(struct query_string *query, struct span key, struct span value, struct arena *arena,
               struct error *error)
{
    if (key.size == 0 && !value.data) {
        return true; /* an "&" with nothing after it */
    }
    const char *name = arena_copy(arena, key.data, key.size);
    if (!name) {
        return error_no_memory(error);
    }
    if (strlen(name) != key.size) {
        return error_set(error, ERROR_INVALID, "the name of parameter \"%.64s\" has a NUL byte",
                         name);
    }
    size_t at = find(query, name);
    if (at == MAX_PARAMETERS) {
        return refuse_unknown(query, name, arena, error);
    }
    enum parameter_type type = query->declared[at].type;
    if (query->texts[at] && type != PARAMETER_LABELS && type != PARAMETER_LABEL_TEXTS) {
        return error_set(error, ERROR_INVALID, "the parameter \"%s\" appears twice", name);
    }
    if (!value.data && type == PARAMETER_SWITCH) {
        value = span_of_text("1");
    }
    char *text = arena_copy(arena, value.data, value.size);
    if (!text) {
        return error_no_memory(error);
    }
    if (strlen(text) != value.size) {
        return error_set(error, ERROR_INVALID, "parameter \"%s\": has a NUL byte", name);
    }
    if (!read_value(query, at, text, arena, error)) {
        return error_wrap(error, "parameter \"%s\"", name);
    }
    return true;
}

bool query_check(const struct query_string *query, struct error *error)
{
    for (size_t i = 0; i < MAX_PARAMETERS && query->declared[i].name; i++) {
        if (query->declared[i].required && !query->texts[i]) {
            return error_set(error, ERROR_INVALID, "the parameter \"%s\" is missing",
                             query->declared[i].name);
        }
    }
    return true;
}

bool query_declares(const struct query_string *query, const char *name)
{
    return find(query, name) < MAX_PARAMETERS;
}

static size_t place_of(const struct query_string *query, const char *name)
{
    size_t at = find(query, name);
    assert(at < MAX_PARAMETERS);
    return at;
}

const char *query_text(const struct query_string *query, const char *name)
{
    return query->texts[place_of(query, name)];
}

struct strings query_list(const struct query_string *query, const char *name)
{
    return query->lists[place_of(query, name)];
}

bool query_switch(const struct query_string *query, const char *name)
{
    return query->numbers[place_of(query, name)] != 0;
}

int64_t query_number(const struct query_string *query, const char *name, int64_t otherwise)
{
    size_t at = place_of(query, name);
    return query->texts[at] ? query->numbers[at] : otherwise;
}
