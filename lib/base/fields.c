#include "base/fields.h"

#include <assert.h>
#include <math.h>
#include <strings.h>

#include "base/clock.h"
#include "base/utf8.h"

static bool expected(struct error *error, const char *what)
{
    return error_set(error, ERROR_INVALID, "must be %s", what);
}

static bool read_bool(const struct field *field, const cJSON *value, struct arena *arena,
                      void *target, struct error *error)
{
    (void)field, (void)arena;
    if (!cJSON_IsBool(value)) {
        return expected(error, "true or false");
    }
    *(bool *)target = cJSON_IsTrue(value);
    return true;
}

static bool set_integer(const struct field *field, const cJSON *value, int64_t *target,
                        struct error *error)
{
    int64_t number;

    if (!json_integer_value(value, &number) || number < field->least || number > field->most) {
        return error_set(error, ERROR_INVALID, "must be a whole number from %lld to %lld",
                         (long long)field->least, (long long)field->most);
    }
    *target = number;
    return true;
}

static bool read_integer(const struct field *field, const cJSON *value, struct arena *arena,
                         void *target, struct error *error)
{
    (void)arena;
    return set_integer(field, value, target, error);
}

static bool read_share(const struct field *field, const cJSON *value, struct arena *arena,
                       void *target, struct error *error)
{
    double percent = cJSON_GetNumberValue(value);
    double share = percent * (double)SHARE_PERCENT;
    bool in_range = percent >= 0 && percent <= (double)field->most;

    (void)arena;
    if (!in_range || fabs(share - round(share)) > 1e-4) {
        return error_set(error, ERROR_INVALID,
                         "must be a percentage from 0 to %lld, with at most four decimals",
                         (long long)field->most);
    }
    *(int64_t *)target = llround(share);
    return true;
}

static bool read_size(const struct field *field, const cJSON *value, struct arena *arena,
                      void *target, struct error *error)
{
    /* The last four are how the programs print a size. */
    static const struct size_unit {
        const char *name;
        double bytes;
    } units[] = {{"", 1},     {"K", 0x1p10}, {"M", 0x1p20}, {"G", 0x1p30}, {"T", 0x1p40},
                 {"kB", 1e3}, {"MB", 1e6},   {"GB", 1e9},   {"TB", 1e12}};

    if (!cJSON_IsString(value)) {
        return read_integer(field, value, arena, target, error);
    }
    char *end;
    double number = strtod(value->valuestring, &end);
    const char *unit = end + strspn(end, " ");
    for (size_t i = 0; end != value->valuestring && i < COUNT_OF(units); i++) {
        if (strcasecmp(unit, units[i].name) == 0) {
            cJSON bytes = {.type = cJSON_Number,
                           .valuedouble = *unit ? round(number * units[i].bytes) : number};
            return set_integer(field, &bytes, target, error);
        }
    }
    return expected(error, "a number of bytes, or text like \"128M\" or \"250kB\"");
}

static bool read_duration(const struct field *field, const cJSON *value, struct arena *arena,
                          void *target, struct error *error)
{
    (void)field, (void)arena;
    if (!cJSON_IsString(value)) {
        return expected(error, "text like \"24h\", with s, m, h or d");
    }
    return duration_parse(value->valuestring, target, error);
}

static bool read_choice(const struct field *field, const cJSON *value, struct arena *arena,
                        void *target, struct error *error)
{
    const char *const *words = field->detail;
    const char *listed = "one of";

    for (int64_t i = 0; listed && words[i]; i++) {
        if (cJSON_IsString(value) && strcmp(words[i], value->valuestring) == 0) {
            *(int64_t *)target = i;
            return true;
        }
        listed = arena_printf(arena, "%s%s \"%s\"", listed, i ? "," : "", words[i]);
    }
    return listed ? expected(error, listed) : error_no_memory(error);
}

static bool read_text(const struct field *field, const cJSON *value, struct arena *arena,
                      void *target, struct error *error)
{
    (void)field;
    if (!cJSON_IsString(value) || !*value->valuestring) {
        return expected(error, "text in quotes, and not empty");
    }
    /* Names and globs are compared with many others, each time at the cost of their length. */
    if (strlen(value->valuestring) > FIELD_MAX_TEXT_BYTES) {
        return error_set(error, ERROR_INVALID, "must have at most %d bytes", FIELD_MAX_TEXT_BYTES);
    }
    /* Anything else would be escaped when it is written, and then read back as other text. */
    if (!printable_check(value->valuestring, error)) {
        return false;
    }
    const char *copy = arena_text(arena, value->valuestring);
    if (!copy) {
        return error_no_memory(error);
    }
    *(const char **)target = copy;
    return true;
}

static bool read_label(const struct field *field, const cJSON *value, struct arena *arena,
                       void *target, struct error *error)
{
    if (!read_text(field, value, arena, target, error)) {
        return false;
    }
    return label_check("name", value->valuestring, error);
}

bool fields_read_list(const struct field_type *type, size_t element_size, const cJSON *value,
                      struct arena *arena, void **elements, size_t *count, struct error *error)
{
    const cJSON *element = cJSON_IsArray(value) ? value->child : value;

    *count = cJSON_IsArray(value) ? (size_t)cJSON_GetArraySize(value) : 1;
    *elements = arena_array(arena, *count, element_size);
    if (!*elements) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < *count; i++, element = element->next) {
        if (!type->read(NULL, element, arena, (char *)*elements + i * element_size, error)) {
            return false;
        }
    }
    return true;
}

static bool read_texts(const struct field *field, const cJSON *value, struct arena *arena,
                       void *target, struct error *error)
{
    struct strings *texts = target;
    void *elements;

    (void)field;
    bool ok = fields_read_list(&field_text, sizeof *texts->at, value, arena, &elements,
                               &texts->count, error);
    texts->at = elements;
    return ok;
}

static bool read_object(const struct field *field, const cJSON *value, struct arena *arena,
                        void *target, struct error *error)
{
    return fields_read(field->detail, value, arena, target, error);
}

static bool read_json(const struct field *field, const cJSON *value, struct arena *arena,
                      void *target, struct error *error)
{
    (void)field, (void)arena, (void)error;
    *(const cJSON **)target = value;
    return true;
}

static void write_bool(const struct field *field, const void *source, cJSON *object)
{
    json_bool(object, field->name, *(const bool *)source);
}

/* A number below its range stands for "not set". */
static void write_scaled(const struct field *field, int64_t value, int64_t unit, cJSON *object)
{
    if (value < field->least) {
        json_text(object, field->name, NULL);
    } else if (value % unit == 0) {
        json_integer(object, field->name, value / unit);
    } else {
        json_number(object, field->name, (double)value / (double)unit);
    }
}

static void write_integer(const struct field *field, const void *source, cJSON *object)
{
    write_scaled(field, *(const int64_t *)source, 1, object);
}

static void write_share(const struct field *field, const void *source, cJSON *object)
{
    write_scaled(field, *(const int64_t *)source, SHARE_PERCENT, object);
}

static void write_text(const struct field *field, const void *source, cJSON *object)
{
    json_text(object, field->name, *(const char *const *)source);
}

static void write_texts(const struct field *field, const void *source, cJSON *object)
{
    const struct strings *texts = source;
    cJSON *array = json_array(object, field->name);
    for (size_t i = 0; i < texts->count; i++) {
        json_text(array, NULL, texts->at[i]);
    }
}

static void write_inline(const struct field *field, const void *source, cJSON *object)
{
    fields_write(field->detail, source, object);
}

const struct field_type field_bool = {.read = read_bool, .write = write_bool};
const struct field_type field_integer = {.read = read_integer, .write = write_integer};
const struct field_type field_share = {.read = read_share, .write = write_share};
const struct field_type field_size = {.read = read_size, .write = write_integer};
const struct field_type field_duration = {.read = read_duration};
const struct field_type field_choice = {.read = read_choice};
const struct field_type field_text = {.read = read_text, .write = write_text};
const struct field_type field_label = {.read = read_label, .write = write_text};
const struct field_type field_texts = {.read = read_texts, .write = write_texts, .is_list = true};
const struct field_type field_object = {.read = read_object};
const struct field_type field_json = {.read = read_json};
const struct field_type field_inline = {.write = write_inline};

/* Zero if the key is the name but for case, dashes, blanks around it or a plural. */
static int compare_loosely(const char *name, const char *key)
{
    key += strspn(key, "- ");
    for (; *name && (*key == '-' ? *name == '_' : strncasecmp(name, key, 1) == 0); name++) {
        key++;
    }
    return *name || key[strspn(key, "s ")];
}

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as our own tables */
static const struct field *find_field(const struct field *table, const char *key,
                                      int (*compare)(const char *, const char *), size_t *offset)
{
    for (const struct field *field = table; field->name; field++) {
        const struct field *found = NULL;
        if (field->type == &field_inline) {
            found = find_field(field->detail, key, compare, offset);
        } else if (compare(field->name, key) == 0) {
            found = field;
        }
        if (found) {
            *offset += field->offset;
            return found;
        }
    }
    return NULL;
}

static bool unknown_key(const struct field *table, const char *key, struct error *error)
{
    size_t offset = 0;
    const struct field *near = find_field(table, key, compare_loosely, &offset);
    if (near) {
        return error_set(error, ERROR_INVALID, "unknown key \"%s\"; did you mean \"%s\"?", key,
                         near->name);
    }
    return error_set(error, ERROR_INVALID, "unknown key \"%s\"", key);
}

const struct field *fields_find(const struct field *table, const char *key)
{
    size_t offset = 0;
    return find_field(table, key, strcmp, &offset);
}

bool fields_read_member(const struct field *table, const cJSON *object, const cJSON *value,
                        struct arena *arena, void *target, struct error *error)
{
    size_t offset = 0;
    const struct field *field = find_field(table, value->string, strcmp, &offset);

    if (!field) {
        return unknown_key(table, value->string, error);
    }
    if (cJSON_GetObjectItemCaseSensitive(object, field->name) != value) {
        return error_set(error, ERROR_INVALID, "the key \"%s\" appears twice", field->name);
    }
    if (cJSON_IsNull(value)) {
        return true;
    }
    assert(field->type->read);
    if (!field->type->read(field, value, arena, (char *)target + offset, error)) {
        return error_wrap(error, "%s", field->name);
    }
    return true;
}

bool fields_read(const struct field *table, const cJSON *object, struct arena *arena, void *target,
                 struct error *error)
{
    if (!cJSON_IsObject(object)) {
        return expected(error, "an object, in { and }");
    }
    const cJSON *value;
    cJSON_ArrayForEach (value, object) {
        if (!fields_read_member(table, object, value, arena, target, error)) {
            return false;
        }
    }
    return true;
}

void fields_write(const struct field *table, const void *source, cJSON *object)
{
    for (const struct field *field = table; field->name; field++) {
        if (field->type->write) {
            field->type->write(field, (const char *)source + field->offset, object);
        }
    }
}

static bool is_whole(const struct field *field)
{
    return field->type == &field_integer || field->type == &field_size;
}

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as our own tables */
void fields_set_defaults(const struct field *table, void *target)
{
    for (const struct field *field = table; field->name; field++) {
        void *member = (char *)target + field->offset;
        if (field->type == &field_inline) {
            fields_set_defaults(field->detail, member);
        } else if (field->type == &field_bool) {
            *(bool *)member = field->initial;
        } else if (is_whole(field) || field->type == &field_share) {
            *(int64_t *)member = field->initial;
        }
    }
}

bool field_is_default(const struct field *field, const cJSON *value)
{
    if (cJSON_IsBool(value) && field->type == &field_bool) {
        return cJSON_IsTrue(value) == (field->initial > 0);
    }
    if (cJSON_IsNumber(value) && is_whole(field)) {
        return value->valuedouble == (double)field->initial;
    }
    if (cJSON_IsNumber(value) && field->type == &field_share) {
        return value->valuedouble * (double)SHARE_PERCENT == (double)field->initial;
    }
    if (cJSON_IsArray(value) && field->type->is_list) {
        return !value->child;
    }
    return cJSON_IsNull(value);
}
