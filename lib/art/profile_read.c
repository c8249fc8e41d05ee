/*
 * Opens a binary profile: reads the signature, inflates the content, lists the groups and notes
 * where their records lie. A damaged file is ERROR_BAD_FILE, with the place of the fault. Sizes are
 * held against the limits, as ERROR_TOO_LARGE, before memory is spent on them.
 *
 * The flat versions are opened here, and profile_write.c describes their layout.
 */
#include "art/profile_read.h"

#include <assert.h>

#include "archive/compress.h"
#include "art/bitmap.h"
#include "art/reader.h"

/* ART writes at most three for each group. */
enum {
    MAX_RECORDS = 1 << 20
};

static void reader_fini(void *source)
{
    struct profile_reader *reader = source;

    for (size_t i = 0; i < reader->inflated.count; i++) {
        free(reader->inflated.at[i]);
    }
    for (size_t i = 0; i < reader->inflaters.count; i++) {
        inflater_close(reader->inflaters.at[i]);
    }
    for (size_t i = 0; i < reader->groups.count; i++) {
        vec_free(&reader->groups.at[i].foreign_names);
    }
    vec_free(&reader->inflated);
    vec_free(&reader->inflaters);
    vec_free(&reader->listed);
    vec_free(&reader->groups);
    vec_free(&reader->records);
    vec_free(&reader->descriptors);
    method_bits_fini(&reader->methods);
    arena_fini(&reader->foreign_names);
    arena_fini(&reader->arena);
}

bool error_at_offset(struct error *error, const struct file_region *region, size_t offset)
{
    return error_wrap(error, "byte %zu of %s", offset, region->name);
}

bool error_at(struct error *error, const struct file_region *region, const uint8_t *at)
{
    if (region->inflater) {
        return error_at_offset(error, region, inflater_offset_of(region->inflater, at));
    }
    return error_at_offset(error, region, (size_t)(at - region->bytes.data));
}

bool reader_check_size(const struct profile_reader *reader, uint64_t plain_bytes,
                       struct error *error)
{
    if (plain_bytes > reader->limits.inflated_bytes) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the profile inflates to %ju bytes, past the limit of %zu",
                         (uintmax_t)plain_bytes, reader->limits.inflated_bytes);
    }
    return true;
}

static bool inflate_whole(struct profile_reader *reader, struct span stored,
                          struct file_region *region, struct error *error)
{
    uint8_t *bytes = malloc(MAX(region->bytes.size, 1));

    if (!bytes || !vec_push(&reader->inflated, bytes)) {
        free(bytes);
        return error_no_memory(error);
    }
    region->bytes.data = bytes;
    return inflate_exactly(stored, bytes, region->bytes.size, error);
}

bool reader_inflate(struct profile_reader *reader, struct span stored, size_t size, bool divisible,
                    struct file_region *region, struct error *error)
{
    size_t held = reader->limits.held_bytes;

    if (size / DEFLATE_MAX_RATIO > stored.size) {
        return error_set(error, ERROR_BAD_FILE,
                         "%zu compressed bytes cannot inflate to the stated %zu", stored.size,
                         size);
    }
    region->bytes = (struct span){NULL, size};
    if (!divisible || held == 0 || size <= held) {
        return inflate_whole(reader, stored, region, error);
    }
    if (!inflater_open(stored, size, &region->inflater, error)) {
        return false;
    }
    if (!vec_push(&reader->inflaters, region->inflater)) {
        inflater_close(region->inflater);
        return error_no_memory(error);
    }
    return true;
}

bool reader_view(const struct profile_reader *reader, const struct file_region *region,
                 struct extent extent, struct cursor *view, struct error *error)
{
    assert(extent.offset <= region->bytes.size);
    struct span bytes = {.size = MIN(extent.size, region->bytes.size - extent.offset)};

    if (!region->inflater) {
        bytes.data = region->bytes.data + extent.offset;
    } else if (bytes.size > reader->limits.held_bytes) {
        error_format(error, ERROR_TOO_LARGE, "a record is past the limit of %zu bytes",
                     reader->limits.held_bytes);
        return error_at_offset(error, region, extent.offset);
    } else if (!inflater_view(region->inflater, extent.offset, bytes.size, &bytes, error)) {
        return error_at_offset(error, region, extent.offset);
    }
    *view = cursor_over(bytes);
    return true;
}

bool reader_leave(const struct file_region *region, struct error *error)
{
    if (region->inflater && !inflater_check(region->inflater, error)) {
        return error_wrap(error, "%s", region->name);
    }
    return true;
}

bool reader_check_group_count(const struct profile_reader *reader, size_t count,
                              struct error *error)
{
    size_t limit = MIN(reader->limits.groups, reader->version->max_groups);

    if (count > limit) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the profile has %zu groups, past the limit of %zu", count, limit);
    }
    return true;
}

bool reader_list_group(struct profile_reader *reader, struct span key, struct dex_id dex,
                       struct error *error)
{
    if (key.size == 0 || key.size > reader->version->max_key) {
        return error_set(error, ERROR_BAD_FILE, "a key has %zu bytes, not 1 to %zu", key.size,
                         reader->version->max_key);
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
    /* The oldest versions have no annotations, and write "a.jar:classes2.dex". */
    if (!reader->version->is_packed) {
        for (char *colon = strchr(text, ':'); colon; colon = strchr(colon, ':')) {
            *colon = '!';
        }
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
static bool find_first_listings(struct profile_reader *reader, struct error *error)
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

bool reader_unite_groups(struct profile_reader *reader, struct error *error)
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
            /* The first listing came earlier, so its entry has its group by now. */
            reader->group_of[i] = reader->group_of[reader->group_of[i]];
        }
    }
    return true;
}

bool reader_add_record(struct profile_reader *reader, size_t listed, struct group_record record,
                       struct error *error)
{
    assert(reader->group_of && listed < reader->listed.count);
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
    source->method_records += record.type == SECTION_METHODS;
    return true;
}

/* The sizes from a group's header, and then the records that its body turns out to be. */
struct flat_body {
    size_t hot_bytes;
    size_t class_bytes;
    struct group_record methods;
    struct group_record classes;
};

struct flat_reader {
    struct profile_reader *reader;
    const struct file_region *region;
    size_t offset; /* of what comes next in the region */
    VEC(struct flat_body) bodies;
};

/* A header starts with the size of its key. The view may go a little past its end. */
static bool view_header(const struct flat_reader *flat, struct cursor *in, struct error *error)
{
    struct extent extent = {flat->offset, FLAT_HEADER_BYTES};

    if (!reader_view(flat->reader, flat->region, extent, in, error)) {
        return false;
    }
    extent.size += cursor_u16(in);
    return reader_view(flat->reader, flat->region, extent, in, error);
}

static bool read_header(struct flat_reader *flat, struct error *error)
{
    const struct profile_version *version = flat->reader->version;
    struct cursor in;
    struct dex_id dex = {.type_ids = COUNT_UNKNOWN};
    struct flat_body body = {0};

    if (!view_header(flat, &in, error)) {
        return false;
    }
    const uint8_t *start = in.at;
    size_t key_size = cursor_u16(&in);
    if (version->has_call_sites) {
        body.class_bytes = cursor_u16(&in) * sizeof(uint16_t);
        body.hot_bytes = cursor_u32(&in);
    } else {
        body.hot_bytes = cursor_u16(&in) * sizeof(uint16_t);
        body.class_bytes = cursor_u16(&in) * sizeof(uint16_t);
    }
    dex.checksum = cursor_u32(&in);
    dex.method_ids = version->is_packed ? cursor_u32(&in) : COUNT_UNKNOWN;
    struct span key = cursor_take(&in, key_size);

    if (in.overrun) {
        return reader_fault(error, flat->region, start, "the header of group %zu is cut short",
                            flat->bodies.count);
    }
    flat->offset += (size_t)(in.at - start);
    if (!vec_push(&flat->bodies, body)) {
        return error_no_memory(error);
    }
    if (!reader_list_group(flat->reader, key, dex, error)) {
        return error_at(error, flat->region, start);
    }
    return true;
}

static bool read_body(struct flat_reader *flat, size_t listed, struct error *error)
{
    const struct group *group = &flat->reader->listed.at[listed];
    struct bitmaps shape = {flat->reader->version->flags, (uint32_t)group->dex.method_ids};
    struct flat_body *body = &flat->bodies.at[listed];
    uint64_t list_bytes = (uint64_t)body->hot_bytes + body->class_bytes;
    uint64_t size = list_bytes + bitmaps_size(shape);

    if (size > flat->region->bytes.size - flat->offset) {
        error_format(error, ERROR_BAD_FILE, "its methods and classes are cut short");
        (void)error_at_offset(error, flat->region, flat->offset);
        return error_in_group(error, group->key);
    }
    struct extent whole = {flat->offset, (size_t)size};
    body->methods = (struct group_record){flat->region,
                                          SECTION_METHODS,
                                          shape.flags,
                                          whole,
                                          .list = {0, body->hot_bytes},
                                          .bitmaps = (size_t)list_bytes};
    body->classes = (struct group_record){flat->region, SECTION_CLASSES, 0, whole,
                                          .list = {body->hot_bytes, body->class_bytes}};
    flat->offset += whole.size;
    return true;
}

static bool read_groups(struct flat_reader *flat, size_t count, struct error *error)
{
    bool headers_first = flat->reader->version->headers_first;

    for (size_t i = 0; i < count; i++) {
        if (!read_header(flat, error)) {
            return false;
        }
        if (!headers_first && !read_body(flat, i, error)) {
            return false;
        }
    }
    for (size_t i = 0; headers_first && i < count; i++) {
        if (!read_body(flat, i, error)) {
            return false;
        }
    }
    if (flat->offset < flat->region->bytes.size) {
        error_format(error, ERROR_BAD_FILE, "%zu stray bytes follow the last group",
                     flat->region->bytes.size - flat->offset);
        return error_at_offset(error, flat->region, flat->offset);
    }
    if (!reader_leave(flat->region, error)) {
        return false;
    }
    /* Records belong to united groups, so they can be added only once all keys are known. */
    if (!reader_unite_groups(flat->reader, error)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!reader_add_record(flat->reader, i, flat->bodies.at[i].methods, error)) {
            return false;
        }
        if (!reader_add_record(flat->reader, i, flat->bodies.at[i].classes, error)) {
            return false;
        }
    }
    return true;
}

/* Inflates the rest of the file, and goes on reading there. */
static bool enter_stream(struct flat_reader *flat, size_t size, size_t stored_size,
                         struct error *error)
{
    struct span file = flat->region->bytes;
    struct span stored = {file.data + flat->offset, file.size - flat->offset};

    if (stored.size != stored_size) {
        return reader_fault(error, flat->region, stored.data,
                            "the compressed data is %s: it has %zu bytes, not its stated %zu",
                            stored.size < stored_size ? "cut short" : "followed by stray bytes",
                            stored.size, stored_size);
    }
    struct file_region *inflated = arena_array(&flat->reader->arena, 1, sizeof *inflated);
    if (!inflated) {
        return error_no_memory(error);
    }
    inflated->name = "the inflated data";
    if (!reader_inflate(flat->reader, stored, size, true, inflated, error)) {
        return error_at(error, flat->region, stored.data);
    }
    flat->region = inflated;
    flat->offset = 0;
    return true;
}

/* `rest` is what follows the signature in `file`. */
static bool read_flat(struct profile_reader *reader, const struct file_region *file,
                      struct cursor rest, struct error *error)
{
    bool packed = reader->version->is_packed;
    size_t count = cursor_integer(&rest, reader->version->group_bytes);
    size_t size = packed ? cursor_u32(&rest) : cursor_left(&rest);
    size_t stored_size = packed ? cursor_u32(&rest) : size;
    struct flat_reader flat = {
        .reader = reader, .region = file, .offset = file->bytes.size - cursor_left(&rest)};

    if (rest.overrun) {
        return reader_fault(error, file, rest.at, "the header is cut short");
    }
    if (!reader_check_group_count(reader, count, error)) {
        return false;
    }
    if (!reader_check_size(reader, size, error)) {
        return false;
    }
    if (packed && !enter_stream(&flat, size, stored_size, error)) {
        return false;
    }
    bool ok = read_groups(&flat, count, error);
    vec_free(&flat.bodies);
    return ok;
}

static bool read_signature(struct cursor *file, const struct profile_version **version,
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
    if (digits[3] != '\0' || strspn((const char *)digits, "0123456789") != 3) {
        return error_set(error, ERROR_BAD_FILE,
                         "byte 4 of the file: the profile's version is not three digits");
    }
    *version = profile_version_find((int)strtol((const char *)digits, NULL, 10));
    if (*version) {
        return true;
    }
    return error_set(error, ERROR_BAD_FILE,
                     "profile version %s is unknown: fleetprof reads %s; dump the file "
                     "as text with its own release's profman, and send that",
                     (const char *)digits, profile_version_list(VERSIONS_ALL).text);
}

bool profile_looks_regular(struct span file)
{
    struct cursor in = cursor_over(file);
    const struct profile_version *version;
    struct error ignored;

    return read_signature(&in, &version, &ignored) && !profile_version_is_boot(version->number);
}

static bool publish_groups(struct profile *profile, struct profile_reader *reader,
                           const char *package, struct error *error)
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

static bool list_group(void *source, size_t group, struct items *items, struct error *error)
{
    return read_group(source, group, items, NULL, error);
}

bool profile_read(struct profile *profile, struct span file, const char *package,
                  const struct profile_limits *limits, struct error *error)
{
    struct cursor rest = cursor_over(file);

    *profile = (struct profile){.load = list_group, .load_bits = read_group};
    if (file.size == 0) {
        return true;
    }
    struct profile_reader *reader = arena_array(&profile->arena, 1, sizeof *reader);
    struct file_region *whole = arena_array(&profile->arena, 1, sizeof *whole);
    if (!reader || !whole) {
        return error_no_memory(error);
    }
    *reader = (struct profile_reader){.limits = *limits, .items_left = limits->items};
    *whole = (struct file_region){.name = "the file", .bytes = file};
    profile->source = reader;
    profile->release = reader_fini;

    if (!read_signature(&rest, &reader->version, error)) {
        return false;
    }
    profile->version = reader->version->number;
    bool opened = reader->version->has_sections ? read_sections(reader, whole, rest, error)
                                                : read_flat(reader, whole, rest, error);
    if (!opened) {
        return false;
    }
    return publish_groups(profile, reader, package, error);
}
