/*
 * Numbers are varints, a text ends in a NUL, and a blob is its size and then its bytes.
 *
 *   voters   each device's number, less the one before
 *   setting  deflated: the options as a blob of JSON; then each kept file's name and blob
 *   counts   version, devices, packages; each package's name, devices and samples; the columns
 *   version  the format's number, plus ONLY_BUILD_TOOLS if that applies
 *   column   key without its package, checksum, method ids + 1, type ids + 1, place + 1, package,
 *            samples, tally blob
 *
 * Tallies are dense, and deflating them would add a fifth to a job.
 */
#include "merge/result_snapshot.h"

#include <assert.h>

#include "archive/compress.h"
#include "base/cursor.h"
#include "store/contents.h"

enum {
    ONLY_BUILD_TOOLS = 1 << 16
};

static void put_text(struct buffer *out, const char *text, size_t size)
{
    buffer_append(out, text, size);
    buffer_u8(out, 0);
}

static void put_blob(struct buffer *out, struct span blob)
{
    buffer_varint(out, blob.size);
    buffer_append(out, blob.data, blob.size);
}

static struct span take_blob(struct cursor *in)
{
    return cursor_take(in, cursor_varint(in));
}

/* The report shows the options anyway, and a verdict may turn on the names in them. */
static bool is_in_options(const struct inputs *inputs, const char *package)
{
    return inputs->kind->names_package && inputs->kind->names_package(inputs->options, package);
}

static void pack_counts(const struct merge *merge, struct buffer *out)
{
    const struct merge_counts *counts = &merge->counts;

    buffer_varint(out,
                  (uint64_t)counts->version + (counts->only_build_tools ? ONLY_BUILD_TOOLS : 0));
    buffer_varint(out, (uint64_t)counts->devices);
    buffer_varint(out, counts->packages.count);
    for (size_t i = 0; i < counts->packages.count; i++) {
        const struct package *package = &counts->packages.at[i];
        bool withheld = package_is_rare(package, merge->min_package_devices) &&
                        !is_in_options(&merge->inputs, package->name);
        const char *name = withheld ? PACKAGE_WITHHELD : package->name;
        put_text(out, name, strlen(name));
        buffer_varint(out, (uint64_t)package->devices);
        buffer_varint(out, (uint64_t)package->samples);
    }
    for (size_t i = 0; i < counts->columns.count; i++) {
        const struct column *column = &counts->columns.at[i];
        put_text(out, column->key, key_base_size(column->key));
        buffer_varint(out, column->dex.checksum);
        buffer_varint(out, (uint64_t)(column->dex.method_ids + 1));
        buffer_varint(out, (uint64_t)(column->dex.type_ids + 1));
        buffer_varint(out, column->place + 1);
        buffer_varint(out, column->package);
        buffer_varint(out, (uint64_t)column->samples);
        put_blob(out, buffer_span(&column->tally));
    }
}

static bool damaged(struct error *error)
{
    return error_set(error, ERROR_CORRUPT, "what the result has kept of its counts is damaged");
}

static bool read_column(struct cursor *in, size_t dex_files, struct merge_counts *counts,
                        struct error *error)
{
    struct column column = {.key = cursor_string(in)};

    column.dex.checksum = (uint32_t)cursor_varint(in);
    column.dex.method_ids = (int64_t)(uint32_t)cursor_varint(in) - 1;
    column.dex.type_ids = (int64_t)(uint32_t)cursor_varint(in) - 1;
    column.place = (size_t)cursor_varint(in) - 1;
    column.package = (size_t)cursor_varint(in);
    column.samples = (int64_t)cursor_varint(in);
    struct span tally = take_blob(in);
    bool has_place = dex_files == 0 || column.place < dex_files;
    if (in->overrun || column.package >= counts->packages.count || !has_place) {
        return damaged(error);
    }
    const char *package = counts->packages.at[column.package].name;
    if (*package) {
        column.key = arena_printf(&counts->arena, "%s:%s", column.key, package);
    }
    if (!column.key || !vec_push(&counts->columns, column)) {
        return error_no_memory(error);
    }
    buffer_append(&vec_last(&counts->columns)->tally, tally.data, tally.size);
    return buffer_check(&vec_last(&counts->columns)->tally, error);
}

bool result_snapshot_read_counts(const struct snapshot_row *snapshot, size_t dex_files,
                                 struct merge_counts *counts, struct error *error)
{
    struct cursor in = cursor_over(snapshot->counts);
    uint64_t version = cursor_varint(&in);

    counts->version = (int)(version % ONLY_BUILD_TOOLS);
    counts->only_build_tools = version & ONLY_BUILD_TOOLS;
    counts->devices = (int64_t)cursor_varint(&in);
    for (uint64_t left = cursor_varint(&in); left > 0 && !in.overrun; left--) {
        struct package package = {.name = cursor_string(&in)};
        package.devices = (int64_t)cursor_varint(&in);
        package.samples = (int64_t)cursor_varint(&in);
        if (!vec_push(&counts->packages, package)) {
            return error_no_memory(error);
        }
    }
    while (cursor_left(&in) > 0) {
        if (!read_column(&in, dex_files, counts, error)) {
            return false;
        }
    }
    return in.overrun ? damaged(error) : true;
}

static bool pack_setting(const struct merge *merge, struct buffer *out, int64_t *size,
                         struct error *error)
{
    cJSON *options = json_new();
    struct buffer text = {0};
    struct buffer plain = {0};

    options_write_whole(merge->inputs.options, options);
    bool ok = json_render(options, false, &text, error);
    put_blob(&plain, buffer_span(&text));
    for (size_t i = 0; i < merge->inputs.kept_files.count; i++) {
        const struct kept_file *file = &merge->inputs.kept_files.at[i];
        put_text(&plain, file->name, strlen(file->name));
        put_blob(&plain, file->content);
    }
    *size = (int64_t)plain.size;
    if (ok) {
        ok = plain.failed ? error_no_memory(error)
                          : compress_append(buffer_span(&plain), out, error);
    }
    cJSON_Delete(options);
    buffer_fini(&text);
    buffer_fini(&plain);
    return ok;
}

/* Counts the files, and fills them in if there is room. */
static void read_kept_files(struct cursor in, struct result_file_rows *files)
{
    for (files->count = 0; cursor_left(&in) > 0; files->count++) {
        struct result_file_row file = {.name = cursor_string(&in)};
        file.stored = take_blob(&in);
        file.size = (int64_t)file.stored.size;
        if (files->at) {
            files->at[files->count] = file;
        }
    }
}

bool result_snapshot_read_setting(const struct snapshot_row *snapshot, struct arena *arena,
                                  cJSON **options, struct result_file_rows *files,
                                  struct error *error)
{
    size_t size = (size_t)snapshot->setting_size;

    if (size / DEFLATE_MAX_RATIO > snapshot->setting.size) {
        return damaged(error);
    }
    uint8_t *plain = arena_array(arena, size, 1);
    if (!plain) {
        return error_no_memory(error);
    }
    if (!inflate_exactly(snapshot->setting, plain, size, error)) {
        return error->code == ERROR_BAD_FILE ? damaged(error) : false;
    }
    struct cursor in = cursor_over((struct span){plain, size});
    struct span text = take_blob(&in);
    *files = (struct result_file_rows){0};
    read_kept_files(in, files);
    files->at = arena_array(arena, files->count, sizeof *files->at);
    if (!files->at) {
        return error_no_memory(error);
    }
    read_kept_files(in, files);
    return json_parse_trusted(text, options, error);
}

bool result_snapshot_load_setting(struct tx *tx, int64_t result, struct arena *arena,
                                  cJSON **options, struct result_file_rows *files,
                                  struct error *error)
{
    struct arena brief = {0};
    struct snapshot_row snapshot;
    bool ok = store_read_snapshot_setting(tx, result, &brief, &snapshot, error);

    if (ok) {
        ok = result_snapshot_read_setting(&snapshot, arena, options, files, error);
    }
    arena_fini(&brief);
    return ok;
}

static void pack_voters(const struct merge_counts *counts, struct buffer *out)
{
    int64_t last = 0;

    for (size_t i = 0; i < counts->voters.count; i++) {
        buffer_varint(out, (uint64_t)(counts->voters.at[i] - last));
        last = counts->voters.at[i];
    }
}

bool result_snapshot_read_voters(const struct snapshot_row *snapshot, struct ids *devices,
                                 struct error *error)
{
    uint64_t device = 0;

    for (struct cursor in = cursor_over(snapshot->voters); cursor_left(&in) > 0;) {
        device += cursor_varint(&in);
        if (!vec_push(devices, (int64_t)device)) {
            return error_no_memory(error);
        }
    }
    return true;
}

/* Moves what was packed into the merge's arena, as the record's next part. */
static bool keep(struct merge *merge, const char *name, struct buffer *packed,
                 struct run_record *record, struct error *error)
{
    struct result_file_row part = {.name = name, .methods = -1, .classes = -1};

    if (!buffer_check(packed, error)) {
        return false;
    }
    part.stored = buffer_span(packed);
    part.size = (int64_t)part.stored.size;
    struct digest digest = digest_of(part.stored);
    part.sha256 = arena_text(&merge->arena, digest.hex);
    if (!part.sha256) {
        return error_no_memory(error);
    }
    if (!arena_keep(&merge->arena, &part.stored, error)) {
        return false;
    }
    packed->size = 0;
    assert(record->snapshot_parts.count < SNAPSHOT_PARTS);
    record->snapshot_parts.at[record->snapshot_parts.count++] = part;
    return true;
}

static bool pack_parts(struct merge *merge, struct buffer *out, struct run_record *record,
                       struct error *error)
{
    struct result_file_rows *parts = &record->snapshot_parts;

    parts->count = 0;
    parts->at = arena_array(&merge->arena, SNAPSHOT_PARTS, sizeof *parts->at);
    if (!parts->at) {
        return error_no_memory(error);
    }
    pack_voters(&merge->counts, out);
    if (!keep(merge, SNAPSHOT_VOTERS, out, record, error)) {
        return false;
    }
    if (!pack_setting(merge, out, &record->setting_size, error)) {
        return false;
    }
    if (!keep(merge, SNAPSHOT_SETTING, out, record, error)) {
        return false;
    }
    pack_counts(merge, out);
    return keep(merge, SNAPSHOT_COUNTS, out, record, error);
}

/* The one that lists and diffs show unless they are asked for another. */
static const char *main_file(const struct merge *merge)
{
    assert(merge->files.count > 0);
    for (size_t i = 0; i < merge->files.count; i++) {
        if (merge->files.at[i].selected) {
            return merge->files.at[i].name;
        }
    }
    return merge->files.at[0].name;
}

bool result_snapshot_pack(struct merge *merge, struct run_record *record, struct error *error)
{
    struct buffer out = {0};

    record->main_file = main_file(merge);
    record->devices = merge->counts.devices;
    record->code = (struct dex_file_rows){merge->inputs.code.files.at, merge->inputs.own_files};

    bool ok = pack_parts(merge, &out, record, error);
    buffer_fini(&out);
    return ok;
}
