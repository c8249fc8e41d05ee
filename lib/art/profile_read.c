#include "art/profile_read.h"

#include <ctype.h>

#include "archive/compress.h"
#include "art/bitmap.h"
#include "art/reader.h"

/* ART writes at most three for each group. */
enum {
    MAX_RECORDS = 1 << 20
};

static void reader_fini(struct reader *reader)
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

/* Reads the frame of versions 001 to 012. write_flat.c has the layout. */

/* The sizes from a group's header, and then the records that its body turns out to be. */
struct body {
    size_t hot_bytes;
    size_t class_bytes;
    struct record methods;
    struct record classes;
};

struct frame {
    struct reader *reader;
    const struct region *region;
    struct cursor in;
    VEC(struct body) bodies;
};

static bool read_header(struct frame *frame, struct error *error)
{
    const struct profile_version *layout = frame->reader->layout;
    struct cursor *in = &frame->in;
    const uint8_t *start = in->at;
    struct dex_id dex = {.type_ids = COUNT_UNKNOWN};
    struct body body = {0};

    size_t key_size = cursor_u16(in);
    if (layout->has_call_sites) {
        body.class_bytes = cursor_u16(in) * sizeof(uint16_t);
        body.hot_bytes = cursor_u32(in);
    } else {
        body.hot_bytes = cursor_u16(in) * sizeof(uint16_t);
        body.class_bytes = cursor_u16(in) * sizeof(uint16_t);
    }
    dex.checksum = cursor_u32(in);
    dex.method_ids = layout->is_packed ? cursor_u32(in) : COUNT_UNKNOWN;
    struct span key = cursor_take(in, key_size);

    if (in->overrun) {
        return reader_fault(error, frame->region, start, "the header of group %zu is cut short",
                            frame->bodies.count);
    }
    if (!vec_push(&frame->bodies, body)) {
        return error_no_memory(error);
    }
    return reader_list_group(frame->reader, key, dex, error) ||
           error_at(error, frame->region, start);
}

static bool read_body(struct frame *frame, size_t listed, struct error *error)
{
    const struct group *group = &frame->reader->listed.at[listed];
    struct bitmaps shape = {frame->reader->layout->flags, (uint32_t)group->dex.method_ids};
    struct body *body = &frame->bodies.at[listed];
    const uint8_t *start = frame->in.at;

    body->methods = (struct record){frame->region, SECTION_METHODS, .flags = shape.flags};
    body->classes = (struct record){frame->region, SECTION_CLASSES, .flags = 0};
    body->methods.list = cursor_take(&frame->in, body->hot_bytes);
    body->classes.list = cursor_take(&frame->in, body->class_bytes);
    body->methods.bitmaps = cursor_take(&frame->in, bitmaps_size(shape)).data;
    if (frame->in.overrun) {
        (void)reader_fault(error, frame->region, start, "its methods and classes are cut short");
        return error_in_group(error, group->key);
    }
    return true;
}

static bool read_groups(struct frame *frame, size_t count, struct error *error)
{
    struct reader *reader = frame->reader;
    bool headers_first = reader->layout->headers_first;
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        ok = read_header(frame, error) && (headers_first || read_body(frame, i, error));
    }
    for (size_t i = 0; ok && headers_first && i < count; i++) {
        ok = read_body(frame, i, error);
    }
    if (ok && cursor_left(&frame->in) > 0) {
        return reader_fault(error, frame->region, frame->in.at,
                            "%zu stray bytes follow the last group", cursor_left(&frame->in));
    }
    ok = ok && reader_unite_groups(reader, error);
    for (size_t i = 0; ok && i < count; i++) {
        ok = reader_add_record(reader, i, frame->bodies.at[i].methods, error) &&
             reader_add_record(reader, i, frame->bodies.at[i].classes, error);
    }
    return ok;
}

/* Moves the frame from the file to its inflated data. */
static bool enter_stream(struct frame *frame, size_t size, size_t stored_size, struct error *error)
{
    struct span stored = {frame->in.at, cursor_left(&frame->in)};

    if (stored.size != stored_size) {
        return reader_fault(error, frame->region, stored.data,
                            "the compressed data is %s: it has %zu bytes, not its stated %zu",
                            stored.size < stored_size ? "cut short" : "followed by stray bytes",
                            stored.size, stored_size);
    }
    struct region *inflated = arena_array(&frame->reader->arena, 1, sizeof *inflated);
    if (!inflated) {
        return error_no_memory(error);
    }
    inflated->name = "the inflated data";
    if (!reader_inflate(frame->reader, stored, size, &inflated->bytes, error)) {
        return error_at(error, frame->region, stored.data);
    }
    frame->region = inflated;
    frame->in = cursor_over(inflated->bytes);
    return true;
}

/* `rest` is what follows the signature in `file`. */
static bool read_flat(struct reader *reader, const struct region *file, struct cursor rest,
                      struct error *error)
{
    bool packed = reader->layout->is_packed;
    size_t count = cursor_integer(&rest, reader->layout->group_bytes);
    size_t size = packed ? cursor_u32(&rest) : cursor_left(&rest);
    size_t stored_size = packed ? cursor_u32(&rest) : size;
    struct frame frame = {.reader = reader, .region = file, .in = rest};

    if (rest.overrun) {
        return reader_fault(error, file, rest.at, "the header is cut short");
    }
    bool ok = reader_check_group_count(reader, count, error) &&
              reader_check_size(reader, size, error) &&
              (!packed || enter_stream(&frame, size, stored_size, error)) &&
              read_groups(&frame, count, error);
    vec_free(&frame.bodies);
    return ok;
}

static bool read_signature(struct cursor *file, const struct profile_version **layout,
                           struct error *error)
{
    struct span magic = cursor_take(file, sizeof PROFILE_MAGIC);
    const uint8_t *digits = cursor_take(file, SIGNATURE_BYTES - sizeof PROFILE_MAGIC).data;

    if (file->overrun) {
        return error_set(error, ERROR_BAD_FILE, "the file is cut short within its first %d bytes",
                         SIGNATURE_BYTES);
    }
    if (!span_starts_with(magic, PROFILE_MAGIC, sizeof PROFILE_MAGIC)) {
        return error_set(error, ERROR_BAD_FILE,
                         "not an ART profile: it does not start with \"" PROFILE_MAGIC "\"");
    }
    if (!isdigit(digits[0]) || !isdigit(digits[1]) || !isdigit(digits[2]) || digits[3] != '\0') {
        return error_set(error, ERROR_BAD_FILE,
                         "byte 4 of the file: the profile's version is not three digits");
    }
    *layout = profile_version_find((int)strtol((const char *)digits, NULL, 10));
    return *layout || error_set(error, ERROR_BAD_FILE,
                                "profile version %s is unknown: fleetprof reads %s; dump the file "
                                "as text with its own release's profman, and send that",
                                (const char *)digits, profile_version_list(VERSIONS_ALL).text);
}

bool profile_looks_regular(struct span file)
{
    struct cursor in = cursor_over(file);
    const struct profile_version *layout;
    struct error ignored;

    return read_signature(&in, &layout, &ignored) && !profile_version_is_boot(layout->number);
}

static bool publish_groups(struct profile *profile, struct reader *reader, const char *package,
                           struct error *error)
{
    bool annotate = package && profile_version_is_boot(profile->version);

    for (size_t i = 0; i < reader->groups.count; i++) {
        struct group *group = &reader->groups.at[i].group;
        if (annotate && !key_package(group->key)) {
            group->key = arena_printf(&reader->arena, "%s:%s", group->key, package);
        }
        if (!group->key || !vec_push(&profile->groups, *group)) {
            return error_no_memory(error);
        }
    }
    return true;
}

static bool load(void *source, size_t group, struct items *items, struct error *error)
{
    return read_group(source, group, items, error);
}

static void release(void *source)
{
    reader_fini(source);
}

bool profile_read(struct profile *profile, struct span file, const char *package,
                  const struct profile_limits *limits, struct error *error)
{
    struct cursor rest = cursor_over(file);

    *profile = (struct profile){.load = load};
    if (file.size == 0) {
        return true;
    }
    struct reader *reader = arena_array(&profile->arena, 1, sizeof *reader);
    struct region *whole = arena_array(&profile->arena, 1, sizeof *whole);
    if (!reader || !whole) {
        return error_no_memory(error);
    }
    *reader = (struct reader){.limits = *limits, .items_left = limits->items};
    *whole = (struct region){.name = "the file", .bytes = file};
    profile->source = reader;
    profile->release = release;

    if (!read_signature(&rest, &reader->layout, error)) {
        return false;
    }
    profile->version = reader->layout->number;
    return (reader->layout->has_sections ? read_sections(reader, whole, rest, error)
                                         : read_flat(reader, whole, rest, error)) &&
           publish_groups(profile, reader, package, error);
}
