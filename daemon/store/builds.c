/* Builds, and the code that is registered for them. */
#include "base/clock.h"
#include "store/suggest.h"

/* Time for a registration to get from its dex entries to its jars. */
#define UNUSED_ENTRY_GRACE HOUR

bool store_list_builds(struct tx *tx, struct arena *arena, struct build_rows *builds,
                       struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT id, name, created, last_active,"
                        " (SELECT count(*) FROM jars WHERE build = builds.id)"
                        " FROM builds WHERE name IS NOT NULL ORDER BY name"),
                    "itiii", arena, builds, error);
}

static bool look_up_build(struct tx *tx, const char *name, int64_t *build, struct error *error)
{
    return sql_integer(tx, SQL("SELECT id FROM builds WHERE name = ?1", TEXT(name)), build, error);
}

bool store_find_build(struct tx *tx, const char *name, int64_t *build, struct error *error)
{
    return look_up_build(tx, name, build, error) &&
           (*build ||
            no_such_name(tx, "build", name,
                         SQL("SELECT name FROM builds WHERE name IS NOT NULL ORDER BY name"),
                         "`fleetprof builds` lists them", error));
}

bool store_touch_build(struct tx *tx, const char *name, int64_t now, int64_t *build, bool *made,
                       struct error *error)
{
    if (!look_up_build(tx, name, build, error)) {
        return false;
    }
    if (made) {
        *made = !*build;
    }
    if (*build) {
        return sql_run(
            tx, SQL("UPDATE builds SET last_active = ?2 WHERE id = ?1", INT(*build), INT(now)),
            error);
    }
    return sql_integer(tx,
                       SQL("INSERT INTO builds (name, created, last_active) VALUES (?1, ?2, ?2)"
                           " RETURNING id",
                           TEXT(name), INT(now)),
                       build, error);
}

bool store_remove_build(struct tx *tx, int64_t build, struct error *error)
{
    return sql_run(tx, SQL("UPDATE builds SET name = NULL WHERE id = ?1", INT(build)), error) &&
           sql_run(tx, SQL("DELETE FROM jobs WHERE build = ?1", INT(build)), error) &&
           sql_run(tx,
                   SQL("UPDATE dex_entries SET wanted = 0 WHERE sha256 IN"
                       " (SELECT entry FROM jars JOIN dex_files ON jar = id WHERE build = ?1)",
                       INT(build)),
                   error) &&
           sql_run(tx, SQL("DELETE FROM jars WHERE build = ?1", INT(build)), error);
}

bool store_put_dex_entry(struct tx *tx, const struct dex_entry_row *entry, int64_t now,
                         struct error *error)
{
    return sql_run(tx,
                   SQL("INSERT INTO dex_entries (sha256, size, wanted, deflated)"
                       " VALUES (?1, ?2, ?3, ?4) ON CONFLICT (sha256) DO UPDATE SET wanted = ?3",
                       TEXT(entry->sha256), INT(entry->size), INT(now), BLOB(entry->deflated)),
                   error);
}

bool store_get_dex_entry(struct tx *tx, const char *sha256, struct arena *arena,
                         struct dex_entry_row *entry, struct error *error)
{
    return sql_row(tx,
                   SQL("SELECT sha256, size, deflated FROM dex_entries WHERE sha256 = ?1",
                       TEXT(sha256)),
                   "tib", arena, entry, error) &&
           (entry->sha256 || error_set(error, ERROR_CORRUPT, "a registered dex file is gone"));
}

static bool insert_jar(struct tx *tx, int64_t build, const struct new_jar *jar, struct error *error)
{
    int64_t id;
    bool ok = sql_integer(tx,
                          SQL("INSERT INTO jars (build, package, name, role, is_update, digest)"
                              " VALUES (?1, ?2, ?3, ?4, ?5, ?6) RETURNING id",
                              INT(build), TEXT(jar->package), TEXT(jar->name), TEXT(jar->role),
                              INT(jar->is_update), TEXT(jar->digest)),
                          &id, error);

    for (size_t i = 0; ok && i < jar->files.count; i++) {
        const struct dex_file_row *file = &jar->files.at[i];
        ok = sql_run(tx,
                     SQL("INSERT INTO dex_files VALUES (?1, ?2, ?3, ?4, ?5, ?6)", INT(id), INT(i),
                         TEXT(file->entry), INT(file->header_offset), INT(file->checksum),
                         INT(file->other_checksum)),
                     error);
    }
    return ok;
}

bool store_add_jar(struct tx *tx, int64_t build, const struct new_jar *jar, enum jar_change *change,
                   struct error *error)
{
    int64_t known;

    /* An update that equals the build's own jar is no news either. */
    if (!sql_integer(tx,
                     SQL("SELECT id FROM jars WHERE build = ?1 AND package = ?2 AND name = ?3"
                         " AND digest = ?4 AND (?5 = 1 OR (is_update = 0 AND role = ?6))",
                         INT(build), TEXT(jar->package), TEXT(jar->name), TEXT(jar->digest),
                         INT(jar->is_update), TEXT(jar->role)),
                     &known, error)) {
        return false;
    }
    *change = known ? JAR_UNCHANGED : JAR_ADDED;
    if (!known && !jar->is_update) {
        if (!sql_run(tx,
                     SQL("DELETE FROM jars WHERE build = ?1 AND package = ?2 AND name = ?3"
                         " AND (is_update = 0 OR digest = ?4)",
                         INT(build), TEXT(jar->package), TEXT(jar->name), TEXT(jar->digest)),
                     error)) {
            return false;
        }
        *change = sql_changes(tx) > 0 ? JAR_REPLACED : JAR_ADDED;
    }
    return known || insert_jar(tx, build, jar, error);
}

bool store_list_dex_files(struct tx *tx, int64_t build, const char *package, struct arena *arena,
                          struct dex_file_rows *files, struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT entry, header_offset, checksum, other_checksum, position, name,"
                        " role, is_update, digest FROM jars JOIN dex_files ON jar = id"
                        " WHERE build = ?1 AND package = ?2"
                        " ORDER BY is_update, name, digest, position",
                        INT(build), TEXT(package)),
                    "tiiiittit", arena, files, error);
}

bool store_sweep(struct tx *tx, int64_t now, struct error *error)
{
    return sql_run(tx,
                   SQL("DELETE FROM streams WHERE devices = 0"
                       " AND NOT EXISTS (SELECT 1 FROM journal WHERE stream = streams.id)"),
                   error) &&
           sql_run(tx,
                   SQL("DELETE FROM dex_entries WHERE wanted < ?1"
                       " AND NOT EXISTS (SELECT 1 FROM dex_files WHERE entry = sha256)"
                       " AND NOT EXISTS (SELECT 1 FROM result_code WHERE entry = sha256)",
                       INT(now - UNUSED_ENTRY_GRACE)),
                   error);
}
