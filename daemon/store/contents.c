/*
 * A row of result_files ties a result to one content. Deleting the result only loosens its rows,
 * whichever statement or cascade does it. A purge later deletes the loose rows, and each content
 * that has no other. So no statement has to delete the gigabytes of a whole build's results.
 */
#include "store/contents.h"

#include "store/internal.h"

enum {
    SLICE_BYTES = 32 << 20
};

/* A stored copy that differs is damaged, or was deflated otherwise, and this one replaces it. */
static bool put_content(struct tx *tx, int64_t result, bool in_snapshot,
                        const struct result_file_row *file, struct error *error)
{
    if (!sql_run(tx,
                 SQL("INSERT INTO contents VALUES ($1, $2, $3)"
                     " ON CONFLICT (sha256) DO UPDATE SET size = $2, content = $3"
                     " WHERE contents.size <> $2 OR contents.content <> $3",
                     TEXT(file->sha256), INT(file->size), BLOB(file->stored)),
                 error)) {
        return false;
    }
    return sql_run(tx,
                   SQL("INSERT INTO result_files (result, in_snapshot, name, size, sha256, methods,"
                       " classes) VALUES ($1, $2, $3, $4, $5, $6, $7)",
                       INT(result), INT(in_snapshot), TEXT(file->name), INT(file->size),
                       TEXT(file->sha256), INT(file->methods), INT(file->classes)),
                   error);
}

bool store_put_contents(struct tx *tx, int64_t result, const struct run_record *run,
                        struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < run->files.count; i++) {
        ok = put_content(tx, result, false, &run->files.at[i], error);
    }
    for (size_t i = 0; ok && i < run->snapshot_parts.count; i++) {
        ok = put_content(tx, result, true, &run->snapshot_parts.at[i], error);
    }
    return ok;
}

static bool list_rows(struct tx *tx, int64_t result, bool in_snapshot, struct arena *arena,
                      struct result_file_rows *files, struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT name, size, sha256, methods, classes FROM result_files"
                        " WHERE result = $1 AND in_snapshot = $2 ORDER BY name",
                        INT(result), INT(in_snapshot)),
                    INTO_LIST(files, name, size, sha256, methods, classes), arena, error);
}

bool store_list_result_files(struct tx *tx, int64_t result, struct arena *arena,
                             struct result_file_rows *files, struct error *error)
{
    return list_rows(tx, result, false, arena, files, error);
}

bool store_list_snapshot_parts(struct tx *tx, int64_t result, struct arena *arena,
                               struct result_file_rows *parts, struct error *error)
{
    return list_rows(tx, result, true, arena, parts, error);
}

struct stored_content {
    int64_t size;
    struct span bytes;
};

#define CONTENT_OF(result, in_snapshot, name)                                                      \
    SQL("SELECT contents.size, content FROM result_files JOIN contents USING (sha256)"             \
        " WHERE result = $1 AND in_snapshot = $2 AND name = $3",                                   \
        INT(result), INT(in_snapshot), TEXT(name))

static bool append_content(struct stored_content content, struct buffer *out, struct error *error)
{
    size_t size = (size_t)content.size;

    if (content.bytes.size == size) {
        buffer_append(out, content.bytes.data, size);
        return buffer_check(out, error);
    }
    if (!check_inflated_size(content.bytes, content.size, error)) {
        return false;
    }
    uint8_t *room = buffer_reserve(out, size);
    if (!room) {
        return error_no_memory(error);
    }
    out->size += size;
    return inflate_stored(content.bytes, room, size, error);
}

static bool append_if_found(struct tx *tx, struct sql sql, struct buffer *out, bool *found,
                            struct error *error)
{
    struct sql_query query = sql_open(tx, sql, error);
    struct stored_content content;

    *found = sql_next(&query, INTO(&content, size, bytes), NULL);
    if (*found) {
        query.failed = !append_content(content, out, error);
    }
    return sql_close(&query);
}

bool store_read_result_file(struct tx *tx, int64_t result, const char *name, struct buffer *out,
                            struct error *error)
{
    bool found;

    if (!append_if_found(tx, CONTENT_OF(result, false, name), out, &found, error)) {
        return false;
    }
    if (!found) {
        return error_set(error, ERROR_NOT_FOUND, "result %lld has no file \"%s\"",
                         (long long)result, name);
    }
    return true;
}

bool store_read_content(struct tx *tx, const char *sha256, struct buffer *out, struct error *error)
{
    bool found;

    if (!append_if_found(tx,
                         SQL("SELECT size, content FROM contents WHERE sha256 = $1", TEXT(sha256)),
                         out, &found, error)) {
        return false;
    }
    return found ? true : error_set(error, ERROR_CORRUPT, "its content is gone");
}

/* A part is stored as it is, unless a file that was deflated happens to have the same bytes. */
static bool read_part(struct tx *tx, int64_t result, const char *name, struct arena *arena,
                      struct span *part, struct error *error)
{
    struct stored_content content;
    struct buffer inflated = {0};

    if (!sql_row(tx, CONTENT_OF(result, true, name), INTO(&content, size, bytes), arena, error)) {
        return false;
    }
    *part = content.bytes;
    if (content.bytes.size == (size_t)content.size) {
        return true;
    }
    bool ok = append_content(content, &inflated, error);
    if (ok) {
        *part = buffer_span(&inflated);
        ok = arena_keep(arena, part, error);
    }
    buffer_fini(&inflated);
    return ok;
}

bool store_read_snapshot_voters(struct tx *tx, int64_t result, struct arena *arena,
                                struct snapshot_row *snapshot, struct error *error)
{
    *snapshot = (struct snapshot_row){0};
    return read_part(tx, result, SNAPSHOT_VOTERS, arena, &snapshot->voters, error);
}

bool store_read_snapshot_setting(struct tx *tx, int64_t result, struct arena *arena,
                                 struct snapshot_row *snapshot, struct error *error)
{
    *snapshot = (struct snapshot_row){0};
    if (!sql_integer(tx, SQL("SELECT setting_size FROM results WHERE id = $1", INT(result)),
                     &snapshot->setting_size, error)) {
        return false;
    }
    return read_part(tx, result, SNAPSHOT_SETTING, arena, &snapshot->setting, error);
}

bool store_read_snapshot(struct tx *tx, int64_t result, struct arena *arena,
                         struct snapshot_row *snapshot, struct error *error)
{
    if (!store_read_snapshot_setting(tx, result, arena, snapshot, error)) {
        return false;
    }
    if (!read_part(tx, result, SNAPSHOT_VOTERS, arena, &snapshot->voters, error)) {
        return false;
    }
    return read_part(tx, result, SNAPSHOT_COUNTS, arena, &snapshot->counts, error);
}

#define IS_UNUSED "NOT EXISTS (SELECT 1 FROM result_files WHERE sha256 = contents.sha256)"

struct loose_file {
    int64_t id;
    const char *sha256;
    int64_t size;
};
ROWS_OF(loose_files, struct loose_file);

static bool delete_loose_file(struct tx *tx, const struct loose_file *file, struct error *error)
{
    if (!sql_run(tx, SQL("DELETE FROM result_files WHERE id = $1", INT(file->id)), error)) {
        return false;
    }
    return sql_run(tx,
                   SQL("DELETE FROM contents WHERE sha256 = $1 AND " IS_UNUSED, TEXT(file->sha256)),
                   error);
}

bool store_purge_contents(struct tx *tx, bool *more, struct error *error)
{
    struct arena arena = {0};
    struct loose_files loose = {0};
    int64_t bytes = 0;
    size_t done = 0;
    bool ok =
        sql_rows(tx,
                 SQL("SELECT id, sha256, size FROM result_files WHERE result IS NULL LIMIT $1",
                     INT(SLICE_ROWS)),
                 INTO_LIST(&loose, id, sha256, size), &arena, error);

    for (; ok && done < loose.count && bytes < SLICE_BYTES; done++) {
        ok = delete_loose_file(tx, &loose.at[done], error);
        bytes += MIN(MAX(loose.at[done].size, 0), SLICE_BYTES);
    }
    *more = done < loose.count || loose.count == SLICE_ROWS;
    arena_fini(&arena);
    return ok;
}

bool store_count_stray_contents(struct tx *tx, int64_t *count, struct error *error)
{
    return sql_integer(tx, SQL("SELECT count(*) FROM contents WHERE " IS_UNUSED), count, error);
}

bool store_remove_stray_contents(struct tx *tx, struct error *error)
{
    return sql_run(tx, SQL("DELETE FROM contents WHERE " IS_UNUSED), error);
}
