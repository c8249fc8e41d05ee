/*
 * Any bytes are refused, or give groups in normal form. Written in any version, those read back,
 * and writing them once more changes and loses nothing. Reading piece by piece gives the same.
 */
#include "archive/compress.h"
#include "art/layout.h"
#include "art/profile_read.h"
#include "art/profile_write.h"
#include "art/sample.h"
#include "base/cursor.h"
#include "fuzz/require.h"

enum {
    MAX_BYTES = 1 << 18
};

static const struct dex_set no_code;

static void check_normal(const struct items *items)
{
    for (size_t i = 1; i < items->methods.count; i++) {
        REQUIRE(items->methods.at[i - 1].index < items->methods.at[i].index);
    }
    for (size_t i = 1; i < items->names.count; i++) {
        REQUIRE(strcmp(items->names.at[i - 1], items->names.at[i]) < 0);
    }
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        const struct facts *facts = &items->facts[list];
        for (size_t i = 0; i < facts->count; i++) {
            uint32_t type = fact_type(facts->at[i]);
            REQUIRE(i == 0 || facts->at[i - 1] < facts->at[i]);
            REQUIRE(!type_is_named(type) || type - TYPE_NAMED < items->names.count);
        }
    }
}

/* The way that an upload takes. `listed` is the group's sample, made from its list of methods. */
static void check_bits(const struct profile *profile, size_t group, struct span listed)
{
    struct sample sample = {0};
    struct buffer direct = {0};
    struct error error;

    REQUIRE(profile_load_bits(profile, group, &sample.items, &sample.methods, &error));
    REQUIRE(sample_put(&sample, &direct, &error));
    REQUIRE(span_equal(buffer_span(&direct), listed));
    sample_fini(&sample);
    buffer_fini(&direct);
}

/* Appends every group's items to `content`. */
static enum error_code read_all(struct profile *profile, struct span file,
                                struct profile_limits limits, struct buffer *content)
{
    struct items items = {0};
    struct error error;
    bool ok = profile_read(profile, file, NULL, &limits, &error);

    for (size_t i = 0; ok && i < profile->groups.count; i++) {
        ok = profile_load(profile, i, &items, &error);
        if (ok) {
            check_normal(&items);
            size_t before = content->size;
            REQUIRE(sample_encode(&items, content, &error));
            if (!limits.held_bytes) {
                check_bits(profile, i,
                           (struct span){content->data + before, content->size - before});
            }
        }
    }
    REQUIRE(ok || error.code == ERROR_BAD_FILE || error.code == ERROR_TOO_LARGE);
    items_fini(&items);
    return ok ? ERROR_NONE : error.code;
}

static void check_writes(const struct profile *profile, int version)
{
    struct buffer first = {0};
    struct buffer second = {0};
    struct buffer content = {0};
    struct profile again = {0};
    struct write_summary summary;
    struct error error;

    if (profile_write(profile, version, &no_code, MAX_BYTES, &first, &summary, &error)) {
        REQUIRE(read_all(&again, buffer_span(&first), (struct profile_limits)PROFILE_LIMITS_DEFAULT,
                         &content) == ERROR_NONE);
        REQUIRE(profile_write(&again, version, &no_code, MAX_BYTES, &second, &summary, &error));
        REQUIRE(span_equal(buffer_span(&first), buffer_span(&second)));
        for (int loss = 0; loss < LOSS_COUNT; loss++) {
            REQUIRE(summary.lost[loss] == 0);
        }
    }
    profile_fini(&again);
    buffer_fini(&first);
    buffer_fini(&second);
    buffer_fini(&content);
}

static void try_file(struct span file)
{
    struct profile_limits limits = {.inflated_bytes = MAX_BYTES, .groups = 300, .items = MAX_BYTES};
    struct buffer whole = {0};
    struct buffer pieces = {0};
    struct profile profile;
    enum error_code fault = read_all(&profile, file, limits, &whole);

    for (size_t i = 0; !fault && profile_version_at(i); i++) {
        check_writes(&profile, profile_version_at(i)->number);
    }
    profile_fini(&profile);

    /* This may refuse more, since it limits the size of a record. */
    limits.held_bytes = file.size / 2;
    if (read_all(&profile, file, limits, &pieces) == ERROR_NONE) {
        REQUIRE(!fault && span_equal(buffer_span(&whole), buffer_span(&pieces)));
    }
    profile_fini(&profile);
    buffer_fini(&whole);
    buffer_fini(&pieces);
}

/* A group count, and then the content to compress. */
static void frame_flat(const struct profile_version *row, struct cursor in, struct buffer *out)
{
    struct buffer stored = {0};
    struct error error;

    buffer_integer(out, cursor_u8(&in), row->group_bytes);
    struct span plain = cursor_take(&in, cursor_left(&in));
    REQUIRE(compress_append(plain, &stored, &error));
    buffer_u32(out, (uint32_t)plain.size);
    buffer_u32(out, (uint32_t)stored.size);
    buffer_append(out, stored.data, stored.size);
    buffer_fini(&stored);
}

/* Two groups, two descriptors, and a section of any type with a record of the rest. */
static void frame_sections(struct cursor in, struct buffer *out)
{
    static const uint8_t descriptors[] = {2, 0, 2, 0, '[', 'Z', 3, 0, 'L', 'a', ';'};
    uint8_t type = cursor_u8(&in) % (SECTION_NO_PRELOAD + 1);
    struct buffer parts[3] = {0};

    buffer_u16(&parts[0], 2);
    for (uint32_t i = 0; i < 2; i++) {
        buffer_u32(&parts[0], i);
        buffer_u32(&parts[0], cursor_u16(&in));
        buffer_u32(&parts[0], cursor_u16(&in));
        buffer_u16(&parts[0], 1);
        buffer_u8(&parts[0], 'a' + i);
    }
    buffer_append(&parts[1], descriptors, sizeof descriptors);
    if (type == SECTION_METHODS) {
        buffer_u16(&parts[2], 0);
        buffer_u32(&parts[2], (uint32_t)cursor_left(&in));
    }
    buffer_append(&parts[2], in.at, cursor_left(&in));

    buffer_u32(out, COUNT_OF(parts));
    size_t offset = out->size + COUNT_OF(parts) * SECTION_ENTRY_BYTES;
    for (uint32_t i = 0; i < COUNT_OF(parts); offset += parts[i++].size) {
        buffer_u32(out, i < 2 ? i : type);
        buffer_u32(out, (uint32_t)offset);
        buffer_u32(out, (uint32_t)parts[i].size);
        buffer_u32(out, 0);
    }
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        buffer_append(out, parts[i].data, parts[i].size);
        buffer_fini(&parts[i]);
    }
}

/* A mutation seldom survives a zlib checksum, so other inputs get a sound frame around them. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const int versions[] = {9, 10, 12, 15, 16};
    struct span input = {data, size};
    struct cursor in = cursor_over(input);
    struct buffer file = {0};

    if (span_starts_with(input, PROFILE_MAGIC, strlen(PROFILE_MAGIC))) {
        try_file(input);
        return 0;
    }
    const struct profile_version *row =
        profile_version_find(versions[cursor_u8(&in) % COUNT_OF(versions)]);
    buffer_printf(&file, PROFILE_MAGIC "%c%03d%c", 0, row->number, 0);
    if (row->has_sections) {
        frame_sections(in, &file);
    } else {
        frame_flat(row, in, &file);
    }
    try_file(buffer_span(&file));
    buffer_fini(&file);
    return 0;
}
