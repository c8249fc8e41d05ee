#include "art/reader.h"

#include "archive/compress.h"

/* ART writes at most three for each group. */
enum {
    MAX_RECORDS = 1 << 20
};

void reader_fini(struct reader *reader)
{
    for (size_t i = 0; i < reader->inflated.count; i++) {
        free(reader->inflated.at[i]);
    }
    for (size_t i = 0; i < reader->groups.count; i++) {
        vec_free(&reader->groups.at[i].foreign_names);
    }
    vec_free(&reader->inflated);
    vec_free(&reader->listed);
    vec_free(&reader->groups);
    vec_free(&reader->records);
    vec_free(&reader->descriptors);
    arena_fini(&reader->arena);
}

bool error_at(struct error *error, const struct region *region, const uint8_t *at)
{
    return error_wrap(error, "byte %td of %s", at - region->bytes.data, region->name);
}

bool reader_check_size(const struct reader *reader, uint64_t plain_bytes, struct error *error)
{
    return plain_bytes <= reader->limits.inflated_bytes ||
           error_set(error, ERROR_TOO_LARGE,
                     "the profile inflates to %ju bytes, past the limit of %zu",
                     (uintmax_t)plain_bytes, reader->limits.inflated_bytes);
}

bool reader_inflate(struct reader *reader, struct span stored, size_t size, struct span *plain,
                    struct error *error)
{
    if (size / DEFLATE_MAX_RATIO > stored.size) {
        return error_set(error, ERROR_BAD_FILE,
                         "%zu compressed bytes cannot inflate to the stated %zu", stored.size,
                         size);
    }
    uint8_t *bytes = malloc(MAX(size, 1));
    if (!bytes || !vec_push(&reader->inflated, bytes)) {
        free(bytes);
        return error_no_memory(error);
    }
    *plain = (struct span){bytes, size};
    return inflate_exactly(stored, bytes, size, error);
}

bool reader_check_group_count(const struct reader *reader, size_t count, struct error *error)
{
    size_t limit = MIN(reader->limits.groups, reader->layout->max_groups);
    return count <= limit ||
           error_set(error, ERROR_TOO_LARGE, "the profile has %zu groups, past the limit of %zu",
                     count, limit);
}

bool reader_list_group(struct reader *reader, struct span key, struct dex_id dex,
                       struct error *error)
{
    if (key.size == 0 || key.size > reader->layout->max_key) {
        return error_set(error, ERROR_BAD_FILE, "a key has %zu bytes, not 1 to %zu", key.size,
                         reader->layout->max_key);
    }
    if (memchr(key.data, '\0', key.size)) {
        return error_set(error, ERROR_BAD_FILE, "a key has a NUL byte in it");
    }
    char *text = arena_copy(&reader->arena, key.data, key.size);
    if (!text || !vec_push(&reader->listed, (struct group){text, dex})) {
        return error_no_memory(error);
    }
    /* ART verifies no dex file with more, and profman crashes as it merges such a group. */
    if (dex.type_ids > TYPE_INDEX_LIMIT) {
        error_format(error, ERROR_BAD_FILE, "it counts %jd type ids, and a dex file has %d at most",
                     (intmax_t)dex.type_ids, TYPE_INDEX_LIMIT);
        return error_in_group(error, text);
    }
    for (char *colon = text; !reader->layout->is_packed && (colon = strchr(colon, ':'));) {
        *colon = '!';
    }
    return true;
}

static int compare_listed(const void *left, const void *right)
{
    const struct group *a = *(const struct group *const *)left;
    const struct group *b = *(const struct group *const *)right;
    int order = strcmp(a->key, b->key);
    return order ? order : COMPARE(a, b);
}

/* Points each entry of `group_of` at the first listing of its key. */
static bool find_first_listings(struct reader *reader, struct error *error)
{
    size_t count = reader->listed.count;
    const struct group **sorted = arena_array(&reader->arena, count, sizeof *sorted);
    const struct group *first = NULL;

    if (!sorted) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        sorted[i] = &reader->listed.at[i];
    }
    qsort(sorted, count, sizeof *sorted, compare_listed);
    for (size_t i = 0; i < count; i++) {
        if (!first || strcmp(first->key, sorted[i]->key) != 0) {
            first = sorted[i];
        } else if (!dex_ids_agree(first->dex, sorted[i]->dex)) {
            error_format(error, ERROR_BAD_FILE,
                         "the key is listed twice, with different checksums or id counts");
            return error_in_group(error, first->key);
        }
        reader->group_of[sorted[i] - reader->listed.at] = (size_t)(first - reader->listed.at);
    }
    return true;
}

bool reader_unite_groups(struct reader *reader, struct error *error)
{
    size_t count = reader->listed.count;

    reader->group_of = arena_array(&reader->arena, count, sizeof *reader->group_of);
    if (!reader->group_of || !vec_reserve(&reader->groups, count)) {
        return error_no_memory(error);
    }
    if (!find_first_listings(reader, error)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (reader->group_of[i] == i) {
            reader->group_of[i] = reader->groups.count;
            reader->groups.at[reader->groups.count++] =
                (struct group_source){.group = reader->listed.at[i]};
        } else {
            reader->group_of[i] = reader->group_of[reader->group_of[i]];
        }
    }
    return true;
}

bool reader_add_record(struct reader *reader, size_t listed, struct record record,
                       struct error *error)
{
    struct group_source *source = &reader->groups.at[reader->group_of[listed]];
    size_t number = reader->records.count;

    if (number == MAX_RECORDS) {
        return error_set(error, ERROR_TOO_LARGE, "the profile is past the limit of %d records",
                         MAX_RECORDS);
    }
    if (!vec_push(&reader->records, record)) {
        return error_no_memory(error);
    }
    if (source->records++ == 0) {
        source->first_record = number;
    } else {
        reader->records.at[source->last_record].next = number;
    }
    source->last_record = number;
    return true;
}
