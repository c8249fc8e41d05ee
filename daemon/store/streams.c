/* Reads streams, their slots, their members and those members' samples, and mends them. */
#include "store/internal.h"

#define SELECT_STREAMS                                                                             \
    "SELECT id, kind, package, sum(revision), sum(devices), max(last_upload)"                      \
    " FROM streams LEFT JOIN stream_counts ON stream = id"
#define BY_STREAM " GROUP BY kind, package, id ORDER BY kind, package"
#define STREAM_MEMBERS id, kind, package, revision, devices, last_upload

bool store_list_streams(struct tx *tx, int64_t build, struct arena *arena,
                        struct stream_rows *streams, struct error *error)
{
    return sql_rows(tx, SQL(SELECT_STREAMS " WHERE build = $1" BY_STREAM, INT(build)),
                    INTO_LIST(streams, STREAM_MEMBERS), arena, error);
}

bool store_find_stream(struct tx *tx, int64_t build, const char *kind, const char *package,
                       struct arena *arena, struct stream_row *stream, struct error *error)
{
    return sql_row(tx,
                   SQL(SELECT_STREAMS " WHERE build = $1 AND kind = $2 AND package = $3" BY_STREAM,
                       INT(build), TEXT(kind), TEXT(package)),
                   INTO(stream, STREAM_MEMBERS), arena, error);
}

#define BOOT_CHECKSUMS                                                                             \
    "SELECT slots.checksum FROM streams JOIN slots ON stream = streams.id"                         \
    " WHERE streams.build = $1 AND kind = 'boot'"

bool store_list_registered_apps(struct tx *tx, int64_t build, bool also_own, struct arena *arena,
                                struct name_rows *packages, struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT DISTINCT package FROM jars JOIN dex_files ON jar = id"
                        " WHERE package <> '' AND (($2 = 1 AND build = $1)"
                        " OR checksum IN (" BOOT_CHECKSUMS ")"
                        " OR other_checksum IN (" BOOT_CHECKSUMS "))",
                        INT(build), INT(also_own)),
                    INTO_VALUE_LIST(packages), arena, error);
}

#define PLATFORM_FILES                                                                             \
    " FROM jars JOIN dex_files ON jar = id WHERE package = '' AND role <> '" ROLE_APP "'"

/* There mostly are none, and this finds that out without visiting every copy of each jar. */
static bool find_any_to_borrow(struct tx *tx, int64_t stream, int64_t build, int64_t other_build,
                               bool *found, struct error *error)
{
    return sql_exists(tx,
                      SQL("SELECT 1 FROM (SELECT checksum AS wanted FROM slots WHERE stream = $1"
                          " EXCEPT SELECT checksum" PLATFORM_FILES " AND build IN ($2, $3)"
                          " EXCEPT SELECT other_checksum" PLATFORM_FILES " AND build IN ($2, $3))"
                          " AS lacking WHERE EXISTS (SELECT 1" PLATFORM_FILES
                          " AND (checksum = wanted OR other_checksum = wanted)) LIMIT 1",
                          INT(stream), INT(build), INT(other_build)),
                      found, error);
}

bool store_list_borrowed_jars(struct tx *tx, int64_t stream, int64_t build, int64_t other_build,
                              struct arena *arena, struct dex_file_rows *files, struct error *error)
{
    bool has_any;

    *files = (struct dex_file_rows){0};
    if (!find_any_to_borrow(tx, stream, build, other_build, &has_any, error)) {
        return false;
    }
    if (!has_any) {
        return true;
    }
    return sql_rows(
        tx,
        SQL("SELECT entry, header_offset, checksum, other_checksum, position, name, role, 1,"
            " digest, '' FROM jars JOIN dex_files ON jar = id WHERE id IN (SELECT min(jar)"
            " FROM (SELECT DISTINCT checksum AS wanted FROM slots WHERE stream = $1) AS used"
            " JOIN dex_files ON checksum = wanted OR other_checksum = wanted JOIN jars ON jar = id"
            " WHERE package = '' AND role <> '" ROLE_APP "' GROUP BY wanted"
            " HAVING count(CASE WHEN build IN ($2, $3) THEN 1 END) = 0)"
            " ORDER BY name, digest, id, position",
            INT(stream), INT(build), INT(other_build)),
        INTO_LIST(files, DEX_FILE_MEMBERS), arena, error);
}

bool store_list_slots(struct tx *tx, int64_t stream, struct arena *arena, struct slot_rows *slots,
                      struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT number, key, checksum, method_ids, type_ids FROM slots"
                        " WHERE stream = $1 ORDER BY number",
                        INT(stream)),
                    INTO_LIST(slots, number, key, checksum, method_ids, type_ids), arena, error);
}

bool store_list_labelled_devices(struct tx *tx, struct label label, struct arena *arena,
                                 struct id_rows *devices, struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT device FROM labels WHERE name = $1 AND value = $2 ORDER BY device",
                        TEXT(label.name), TEXT(label.value)),
                    INTO_VALUE_LIST(devices), arena, error);
}

bool store_list_small_members(struct tx *tx, int64_t stream, int64_t max_bytes, struct arena *arena,
                              struct id_rows *members, struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT id FROM members WHERE stream = $1 AND NOT EXISTS"
                        " (SELECT 1 FROM samples WHERE samples.id >= members.id * $2"
                        " AND samples.id < (members.id + 1) * $2 AND length(items) > $3)"
                        " ORDER BY id",
                        INT(stream), INT(SLOT_LIMIT), INT(max_bytes)),
                    INTO_VALUE_LIST(members), arena, error);
}

bool store_each_member(struct tx *tx, int64_t stream, member_visitor *visit, void *context,
                       struct error *error)
{
    struct sql_query query = sql_open(
        tx,
        SQL("SELECT id, device, version, last_upload FROM members WHERE stream = $1", INT(stream)),
        error);
    struct member_row row;

    while (sql_next(&query, INTO(&row, id, device, version, last_upload), NULL)) {
        query.failed = !visit(context, &row, error);
    }
    return sql_close(&query);
}

bool store_each_roster(struct tx *tx, const int64_t *members, size_t count, bool with_sizes,
                       roster_visitor *visit, void *context, struct error *error)
{
    /* The substr() is an empty blob in the words of both databases. */
    const char *select = with_sizes
                             ? "SELECT roster, sizes FROM members WHERE id = $1"
                             : "SELECT roster, substr(roster, 1, 0) FROM members WHERE id = $1";

    for (size_t i = 0, sent = 0; i < count; i++) {
        /* The next batch is sent once the last one has been read. */
        for (; i % SQL_AHEAD == 0 && sent < MIN(count, i + SQL_AHEAD); sent++) {
            if (!sql_send_ahead(tx, SQL(select, INT(members[sent])), error)) {
                return false;
            }
        }
        struct sql_query query = sql_open(tx, SQL(select, INT(members[i])), error);
        struct roster roster;
        if (sql_next(&query, INTO(&roster, slots, sizes), NULL)) {
            query.failed = !visit(context, i, roster, error);
        }
        if (!sql_close(&query)) {
            return false;
        }
    }
    return true;
}

bool each_blob(struct tx *tx, struct sql sql, blob_visitor *visit, void *context,
               struct error *error)
{
    struct sql_query query = sql_open(tx, sql, error);
    struct blob_row row;

    while (sql_next(&query, INTO(&row, slot, samples, revision, blob), NULL)) {
        query.failed = !visit(context, &row, error);
    }
    return sql_close(&query);
}

bool store_each_sample_between(struct tx *tx, int64_t member, int64_t first, int64_t end,
                               blob_visitor *visit, void *context, struct error *error)
{
    return each_blob(tx,
                     SQL("SELECT id - $1, 1, 0, items FROM samples"
                         " WHERE id >= $2 AND id < $3 ORDER BY id",
                         INT(slot_id(member, 0)), INT(slot_id(member, first)),
                         INT(slot_id(member, end))),
                     visit, context, error);
}

bool store_each_sample(struct tx *tx, int64_t member, blob_visitor *visit, void *context,
                       struct error *error)
{
    return store_each_sample_between(tx, member, 0, SLOT_LIMIT, visit, context, error);
}

bool store_each_wanted_sample(struct tx *tx, int64_t member, struct span wanted,
                              blob_visitor *visit, void *context, struct error *error)
{
    return each_blob(
        tx,
        SQL("SELECT id - $1, 1, 0, items FROM samples" WANTED_SLOTS, WANTED_VALUES(member, wanted)),
        visit, context, error);
}

/* Only a verification needs the rest. */

#define ORPHAN_SAMPLES                                                                             \
    " FROM samples WHERE NOT EXISTS (SELECT 1 FROM members WHERE members.id = samples.id / $1)"    \
    " AND NOT EXISTS (SELECT 1 FROM journal WHERE first_sample = samples.id / $2 * $2"             \
    " AND withdraws = 1)"
#define ORPHAN_TALLIES                                                                             \
    " FROM tallies WHERE NOT EXISTS (SELECT 1 FROM streams WHERE streams.id = tallies.id / $1)"

bool store_count_orphans(struct tx *tx, int64_t *count, struct error *error)
{
    return sql_integer(tx,
                       SQL("SELECT (SELECT count(*)" ORPHAN_SAMPLES
                           ") + (SELECT count(*)" ORPHAN_TALLIES ")",
                           INT(SLOT_LIMIT), INT(SHARD_SLOTS)),
                       count, error);
}

bool store_remove_orphans(struct tx *tx, struct error *error)
{
    if (!sql_run(tx, SQL("DELETE" ORPHAN_SAMPLES, INT(SLOT_LIMIT), INT(SHARD_SLOTS)), error)) {
        return false;
    }
    return sql_run(tx, SQL("DELETE" ORPHAN_TALLIES, INT(SLOT_LIMIT)), error);
}

bool store_name_device(struct tx *tx, int64_t device, struct arena *arena, const char **name,
                       struct error *error)
{
    return sql_row(tx, SQL("SELECT name FROM devices WHERE id = $1", INT(device)), INTO_VALUE(name),
                   arena, error);
}

bool store_write_roster(struct tx *tx, int64_t member, struct span roster, struct error *error)
{
    return sql_run(
        tx, SQL("UPDATE members SET roster = $2 WHERE id = $1", INT(member), BLOB(roster)), error);
}

bool store_list_dex_entries(struct tx *tx, struct arena *arena, struct dex_entry_uses *entries,
                            struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT entry, min(name), 'a dex file'"
                        " FROM dex_files JOIN jars ON jars.id = jar GROUP BY entry"
                        " UNION ALL SELECT mapping, min(name), 'the mapping'"
                        " FROM jars WHERE mapping IS NOT NULL GROUP BY mapping ORDER BY 1"),
                    INTO_LIST(entries, sha256, jar, what), arena, error);
}

bool store_list_results(struct tx *tx, int64_t job, struct arena *arena, struct id_rows *results,
                        struct error *error)
{
    return sql_rows(tx, SQL("SELECT id FROM results WHERE job = $1 ORDER BY id", INT(job)),
                    INTO_VALUE_LIST(results), arena, error);
}
