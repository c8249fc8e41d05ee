/*
 * Fills a struct from a JSON object by a table of its fields, and writes it back. An unknown key,
 * a repeated one or a wrong value is an error that names the key. Any thread.
 */
#ifndef FLEETPROF_BASE_FIELDS_H
#define FLEETPROF_BASE_FIELDS_H

#include "base/arena.h"
#include "base/json.h"
#include "base/vec.h"

/* A share is in millionths, so that a percentage with four decimals is exact. */
#define SHARE_WHOLE INT64_C(1000000)
#define SHARE_PERCENT (SHARE_WHOLE / 100)

static inline double share_percent(int64_t share)
{
    return (double)share / (double)SHARE_PERCENT;
}

enum {
    FIELD_MAX_TEXT_BYTES = 4096
};

struct field;

/* How one type of value is read and written. What it reads lives in `arena`. */
struct field_type {
    bool (*read)(const struct field *field, const cJSON *value, struct arena *arena, void *target,
                 struct error *error);
    void (*write)(const struct field *field, const void *source, cJSON *object); /* may be NULL */
    bool is_list; /* it takes an array, so its option may be repeated on a command line */
};

struct field {
    const char *name; /* NULL ends a table */
    const struct field_type *type;
    size_t offset;
    int64_t least;
    int64_t most;
    const void *detail;
    int64_t initial; /* the default of a boolean or a number, in the member's unit */

    /* For a field that is also an option on a command line. */
    const char *value_name; /* such as "GLOB"; NULL for a switch */
    const char *help;
    const char *group;    /* the heading that it stands under */
    const char *only_for; /* the one case in which the table's reader accepts it; NULL for all */
    const char *replaces; /* the key whose inherited value is dropped if this one is given */
};

/* A row that stands for the rows of another table of the same struct. */
#define FIELDS_OF(table)                                                                           \
    {                                                                                              \
        "", &field_inline, .detail = (table)                                                       \
    }

extern const struct field_type field_bool;     /* bool */
extern const struct field_type field_integer;  /* int64_t, from `least` to `most` */
extern const struct field_type field_share;    /* int64_t, from a percentage up to `most` */
extern const struct field_type field_size;     /* int64_t, from bytes or text like "128M" */
extern const struct field_type field_duration; /* int64_t, from text like "24h" */
extern const struct field_type field_choice;   /* int64_t, an index into the words at `detail` */
extern const struct field_type field_text;     /* const char *, not empty */
extern const struct field_type field_label;    /* const char *, as label_check() allows */
extern const struct field_type field_texts;    /* struct strings, from one text or an array */
extern const struct field_type field_object;   /* a struct, by the table at `detail` */
extern const struct field_type field_json;     /* const cJSON *, borrowed from the document */
/* The table at `detail` describes an inner struct whose keys stand among these. */
extern const struct field_type field_inline;

/* Leaves alone the fields that are absent or null. */
bool fields_read(const struct field *table, const cJSON *object, struct arena *arena, void *target,
                 struct error *error);
/* The same for one member of `object`. */
bool fields_read_member(const struct field *table, const cJSON *object, const cJSON *value,
                        struct arena *arena, void *target, struct error *error);
void fields_write(const struct field *table, const void *source, cJSON *object);

/* Gives each boolean, integer, size and share its `initial` value. */
void fields_set_defaults(const struct field *table, void *target);
/* Returns NULL if neither the table nor one that it inlines has the key. */
const struct field *fields_find(const struct field *table, const char *key);
/* Whether the value is null, an empty array or the field's default. */
bool field_is_default(const struct field *field, const cJSON *value);

/* Reads one value, or an array of them, into a new array in `arena`. */
bool fields_read_list(const struct field_type *type, size_t element_size, const cJSON *value,
                      struct arena *arena, void **elements, size_t *count, struct error *error);

#endif
