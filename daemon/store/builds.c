/*
 * Builds, and the code that is registered for them.
 *
 * A removed build only loses its name at first, which hides it; removals.c purges its rows later.
 * A dex entry is stored once by its content, and goes when no jar or result names it any more.
 */
#include "base/clock.h"
#include "store/backend.h"
#include "store/internal.h"
#include "store/jobs.h"

/* Time for a registration to get from its dex entries to its jars. It is measured in uptime. */
#define UNUSED_ENTRY_GRACE HOUR

bool store_list_builds(struct tx *tx, struct arena *arena, struct build_rows *builds,
                       struct error *error)
{
    return sql_rows(
        tx,
        SQL("SELECT " BUILD_COLUMNS " FROM builds AS chosen WHERE name IS NOT NULL ORDER BY name"),
        INTO_LIST(builds, BUILD_MEMBERS), arena, error);
}

static bool look_up_build(struct tx *tx, const char *name, int64_t *build, struct error *error)
{
    return sql_integer(tx, SQL("SELECT id FROM builds WHERE name = $1", TEXT(name)), build, error);
}

bool store_find_build(struct tx *tx, const char *name, int64_t *build, struct error *error)
{
    if (!look_up_build(tx, name, build, error)) {
        return false;
    }
    if (!*build) {
        return no_such_name(tx, "build", name,
                            SQL("SELECT name FROM builds WHERE name IS NOT NULL ORDER BY name"),
                            "`fleetprof builds` lists them", error);
    }
    return true;
}

bool share_build(struct tx *tx, const char *name, struct error *error)
{
    const char *share = tx->backend->share_build;
    return !share || sql_run(tx, SQL(share, TEXT(name)), error);
}

bool try_lock_build(struct tx *tx, const char *name, bool *locked, struct error *error)
{
    const char *try_lock = tx->backend->try_lock_build;

    *locked = true;
    return !try_lock || sql_exists(tx, SQL(try_lock, TEXT(name)), locked, error);
}

bool build_ask_new(struct tx *tx, const char *name, int64_t now, int64_t *build,
                   struct error *error)
{
    if (!sql_ask(tx,
                 SQL("INSERT INTO builds (name, created, last_active) VALUES ($1, $2, $2)"
                     " ON CONFLICT DO NOTHING RETURNING id",
                     TEXT(name), INT(now)),
                 INTO_VALUE(build), NULL, error)) {
        return false;
    }
    return sql_run(tx, SQL("DELETE FROM removed_builds WHERE name = $1", TEXT(name)), error);
}

static bool touch_known_build(struct tx *tx, const char *name, int64_t now, int64_t *build,
                              struct error *error)
{
    return sql_integer(tx,
                       SQL("UPDATE builds SET last_active = $2 WHERE name = $1 RETURNING id",
                           TEXT(name), INT(now)),
                       build, error);
}

bool store_touch_build(struct tx *tx, const char *name, int64_t now, int64_t *build,
                       struct error *error)
{
    if (!touch_known_build(tx, name, now, build, error)) {
        return false;
    }
    if (*build) {
        return true;
    }
    if (!build_ask_new(tx, name, now, build, error) || !sql_await(tx, error)) {
        return false;
    }
    /* An upload may have made it just now. */
    return *build || touch_known_build(tx, name, now, build, error);
}

#define LIVE_CHECKSUMS                                                                             \
    "SELECT slots.checksum FROM slots JOIN streams ON stream = streams.id"                         \
    " JOIN builds ON streams.build = builds.id WHERE builds.name IS NOT NULL"

/*
 * The jars of removed builds. An app's stays while a live build has one of its checksums, unless it
 * is of build $1.
 */
#define UNWANTED_JARS                                                                              \
    "SELECT jars.id FROM jars JOIN builds ON build = builds.id WHERE builds.name IS NULL"          \
    " AND (build = $1 OR role <> '" ROLE_APP "' OR jars.id NOT IN"                                 \
    " (SELECT jar FROM dex_files WHERE checksum IN (" LIVE_CHECKSUMS ")"                           \
    "  OR other_checksum IN (" LIVE_CHECKSUMS ")))"

static bool hide_build(struct tx *tx, int64_t build, bool keep_used_apps, struct error *error)
{
    int64_t emptied = keep_used_apps ? 0 : build;

    if (!note_deletion(tx, error)) {
        return false;
    }
    if (!sql_run(tx,
                 SQL("INSERT INTO removed_builds SELECT name FROM builds"
                     " WHERE id = $1 AND name IS NOT NULL",
                     INT(build)),
                 error)) {
        return false;
    }
    if (!sql_run(tx, SQL("UPDATE builds SET name = NULL WHERE id = $1", INT(build)), error)) {
        return false;
    }
    if (!sql_run(tx, SQL("DELETE FROM jobs WHERE build = $1", INT(build)), error)) {
        return false;
    }
    /* This ends their entries' grace, so that the next sweep can take them. */
    if (!sql_run(tx,
                 SQL("UPDATE dex_entries SET wanted = 0 WHERE sha256 IN"
                     " (SELECT entry FROM dex_files WHERE jar IN (" UNWANTED_JARS ")"
                     "  UNION SELECT mapping FROM jars WHERE id IN (" UNWANTED_JARS "))",
                     INT(emptied)),
                 error)) {
        return false;
    }
    return sql_run(tx, SQL("DELETE FROM jars WHERE id IN (" UNWANTED_JARS ")", INT(emptied)),
                   error);
}

bool store_remove_build(struct tx *tx, const char *name, struct error *error)
{
    const char *lock = tx->backend->lock_build;
    int64_t build;

    if (lock && !sql_run(tx, SQL(lock, TEXT(name)), error)) {
        return false;
    }
    if (!store_find_build(tx, name, &build, error)) {
        return false;
    }
    return hide_build(tx, build, false, error);
}

bool expire_build(struct tx *tx, int64_t build, struct error *error)
{
    return hide_build(tx, build, true, error);
}

bool store_put_dex_entry(struct tx *tx, const struct dex_entry_row *entry, struct error *error)
{
    return sql_run(tx,
                   SQL("INSERT INTO dex_entries (sha256, size, wanted, deflated)"
                       " VALUES ($1, $2, " UPTIME " + $3, $4)"
                       " ON CONFLICT (sha256) DO UPDATE SET wanted = excluded.wanted",
                       TEXT(entry->sha256), INT(entry->size), INT(UNUSED_ENTRY_GRACE),
                       BLOB(entry->deflated)),
                   error);
}

static bool insert_jar(struct tx *tx, int64_t build, const struct new_jar *jar, const char *mapping,
                       struct error *error)
{
    int64_t id;
    bool ok =
        sql_integer(tx,
                    SQL("INSERT INTO jars (build, package, name, role, is_update, digest,"
                        " mapping) VALUES ($1, $2, $3, $4, $5, $6, nullif($7, '')) RETURNING id",
                        INT(build), TEXT(jar->package), TEXT(jar->name), TEXT(jar->role),
                        INT(jar->is_update), TEXT(jar->digest), TEXT(mapping)),
                    &id, error);

    for (size_t i = 0; ok && i < jar->files.count; i++) {
        const struct dex_file_row *file = &jar->files.at[i];
        ok = sql_run(tx,
                     SQL("INSERT INTO dex_files VALUES ($1, $2, $3, $4, $5, $6)", INT(id), INT(i),
                         TEXT(file->entry), INT(file->header_offset), INT(file->checksum),
                         INT(file->other_checksum)),
                     error);
    }
    return ok;
}

/* Gives the jar's mapping to each copy of its code in the build. */
static bool replace_mapping(struct tx *tx, int64_t build, const struct new_jar *jar, bool *changed,
                            struct error *error)
{
    if (!sql_run(tx,
                 SQL("UPDATE jars SET mapping = $4 WHERE build = $1 AND package = $2"
                     " AND digest = $3 AND coalesce(mapping, '') <> $4",
                     INT(build), TEXT(jar->package), TEXT(jar->digest), TEXT(jar->mapping)),
                 error)) {
        return false;
    }
    *changed = sql_changes(tx) > 0;
    return true;
}

static bool replace_jar(struct tx *tx, int64_t build, const struct new_jar *jar,
                        enum jar_change *change, struct error *error)
{
    struct arena arena = {0};
    const char *mapping;
    /* The same code keeps its mapping, as when an update becomes the build's own jar. */
    bool ok = sql_row(tx,
                      SQL("SELECT coalesce(max(mapping), '') FROM jars"
                          " WHERE build = $1 AND package = $2 AND digest = $3",
                          INT(build), TEXT(jar->package), TEXT(jar->digest)),
                      INTO_VALUE(&mapping), &arena, error);

    *change = JAR_ADDED;
    if (ok && !jar->is_update) {
        ok = sql_run(tx,
                     SQL("DELETE FROM jars WHERE build = $1 AND package = $2 AND name = $3"
                         " AND (is_update = 0 OR digest = $4)",
                         INT(build), TEXT(jar->package), TEXT(jar->name), TEXT(jar->digest)),
                     error);
        *change = ok && sql_changes(tx) > 0 ? JAR_REPLACED : JAR_ADDED;
    }
    if (ok) {
        ok = insert_jar(tx, build, jar, mapping, error);
    }
    arena_fini(&arena);
    return ok;
}

bool store_add_jar(struct tx *tx, int64_t build, const struct new_jar *jar, enum jar_change *change,
                   struct error *error)
{
    bool is_remapped = false;
    bool known;

    /* An update that equals the build's own jar counts as known too. */
    if (!sql_exists(tx,
                    SQL("SELECT 1 FROM jars WHERE build = $1 AND package = $2 AND name = $3"
                        " AND digest = $4 AND ($5 = 1 OR (is_update = 0 AND role = $6))",
                        INT(build), TEXT(jar->package), TEXT(jar->name), TEXT(jar->digest),
                        INT(jar->is_update), TEXT(jar->role)),
                    &known, error)) {
        return false;
    }
    *change = JAR_UNCHANGED;
    if (!known && !replace_jar(tx, build, jar, change, error)) {
        return false;
    }
    if (*jar->mapping && !replace_mapping(tx, build, jar, &is_remapped, error)) {
        return false;
    }
    if (is_remapped && *change == JAR_UNCHANGED) {
        *change = JAR_REPLACED;
    }
    return (*change != JAR_REPLACED && !is_remapped) || note_deletion(tx, error);
}

/* An APK without a mapping of its own has the newest that any build has for the same code. */
#define JAR_MAPPING                                                                                \
    "coalesce(mapping, (SELECT mapping FROM jars AS same WHERE same.package = jars.package"        \
    " AND same.package <> '' AND same.digest = jars.digest AND mapping IS NOT NULL"                \
    " ORDER BY same.id DESC LIMIT 1))"

#define JAR_IS_REPLACED "(name = $3 AND is_update = 0 AND $5 = 0 AND (digest <> $4 OR role <> $6))"
#define JAR_IS_REMAPPED "(digest = $4 AND $7 <> '' AND coalesce(" JAR_MAPPING ", '') <> $7)"
#define JAR_HAS_COPY                                                                               \
    "EXISTS (SELECT 1 FROM jars AS twin WHERE twin.digest = jars.digest AND twin.id <> jars.id"    \
    " AND twin.package = jars.package AND twin.role = jars.role"                                   \
    " AND coalesce(twin.mapping, '') = coalesce(jars.mapping, ''))"
#define DEX_HAS_CHECKSUM_IN(checksums)                                                             \
    "(checksum IN (" checksums ") OR other_checksum IN (" checksums "))"
#define JAR_HAS_CHECKSUM_IN(checksums)                                                             \
    "EXISTS (SELECT 1 FROM dex_files WHERE jar = jars.id AND " DEX_HAS_CHECKSUM_IN(checksums) ")"
#define OWN_CHECKSUMS LIVE_CHECKSUMS " AND builds.id = $1"

/* Samples go by checksum, so a copy of their code under another name could take them over. */
static bool copies_used_code(struct tx *tx, int64_t build, const struct new_jar *jar,
                             const struct dex_file_row *file, bool *copies, struct error *error)
{
    /* clang-format off */
    const char *text =
        "SELECT 1 FROM jars JOIN dex_files ON jar = jars.id"
        " WHERE build = $1 AND package = $2 AND name <> $3"
        " AND " DEX_HAS_CHECKSUM_IN("$5, $6") " AND " DEX_HAS_CHECKSUM_IN(OWN_CHECKSUMS)
        " AND NOT EXISTS (SELECT 1 FROM jars AS known WHERE known.build = $1"
        "  AND known.package = $2 AND known.name = $3 AND known.digest = $4)";
    /* clang-format on */

    return sql_exists(tx,
                      SQL(text, INT(build), TEXT(jar->package), TEXT(jar->name), TEXT(jar->digest),
                          INT(file->checksum), INT(file->other_checksum)),
                      copies, error);
}

bool store_jar_displaces_used(struct tx *tx, int64_t build, const struct new_jar *jar,
                              bool *displaces, struct error *error)
{
    /* clang-format off */
    const char *text =
        "SELECT 1 FROM jars WHERE package = $2 AND CASE"
        " WHEN " JAR_IS_REMAPPED " THEN " JAR_HAS_CHECKSUM_IN(LIVE_CHECKSUMS)
        " WHEN build <> $1 OR NOT " JAR_IS_REPLACED " THEN FALSE"
        " WHEN " JAR_HAS_COPY " THEN " JAR_HAS_CHECKSUM_IN(OWN_CHECKSUMS)
        " ELSE " JAR_HAS_CHECKSUM_IN(LIVE_CHECKSUMS) " END";
    /* clang-format on */

    bool ok =
        sql_exists(tx,
                   SQL(text, INT(build), TEXT(jar->package), TEXT(jar->name), TEXT(jar->digest),
                       INT(jar->is_update), TEXT(jar->role), TEXT(jar->mapping)),
                   displaces, error);
    /* An update comes after the build's own jars, and so takes nothing from them. */
    for (size_t i = 0; ok && !*displaces && !jar->is_update && i < jar->files.count; i++) {
        ok = copies_used_code(tx, build, jar, &jar->files.at[i], displaces, error);
    }
    return ok;
}

bool store_find_jar_role(struct tx *tx, int64_t build, const char *name, struct arena *arena,
                         const char **role, struct error *error)
{
    return sql_row(tx,
                   SQL("SELECT role FROM jars WHERE build = $1 AND package = '' AND name = $2"
                       " ORDER BY is_update",
                       INT(build), TEXT(name)),
                   INTO_VALUE(role), arena, error);
}

/* The file $2 of build $1, or for 0 of an expired build. Its package is $4, unless $3 is 1. */
#define NAMED_JARS                                                                                 \
    " FROM jars WHERE name = $2 AND ($3 = 1 OR package = $4)"                                      \
    " AND (build = $1 OR ($1 = 0 AND build IN (SELECT id FROM builds WHERE builds.name IS NULL)))"

static bool count_owners(struct tx *tx, int64_t build, const char *package, const char *name,
                         int64_t *owners, struct error *error)
{
    return sql_integer(tx,
                       SQL("SELECT count(DISTINCT package)" NAMED_JARS, INT(build), TEXT(name),
                           INT(!package), TEXT(package ? package : "")),
                       owners, error);
}

bool store_remove_jar(struct tx *tx, int64_t build, const char *package, const char *name,
                      struct error *error)
{
    int64_t home = build;
    int64_t owners = 0;

    /* Without a package, a file that has none comes before those of apps. */
    if (!package && !count_owners(tx, home, "", name, &owners, error)) {
        return false;
    }
    if (owners > 0) {
        package = "";
    } else if (!count_owners(tx, home, package, name, &owners, error)) {
        return false;
    }
    /* An APK that outlived its own build can be reached through any other. */
    if (owners == 0) {
        home = 0;
        if (!count_owners(tx, home, package, name, &owners, error)) {
            return false;
        }
    }
    if (owners == 0) {
        return no_such_name(tx, "registered file", name,
                            SQL("SELECT DISTINCT name FROM jars"
                                " WHERE build = $1 AND ($2 = 1 OR package = $3) ORDER BY name",
                                INT(build), INT(!package), TEXT(package ? package : "")),
                            "name the build that it was registered for", error);
    }
    if (owners > 1) {
        return error_set(error, ERROR_INVALID,
                         "%lld apps have a file named \"%s\"; choose one with --package",
                         (long long)owners, name);
    }
    if (!note_deletion(tx, error)) {
        return false;
    }
    return sql_run(tx,
                   SQL("DELETE" NAMED_JARS, INT(home), TEXT(name), INT(!package),
                       TEXT(package ? package : "")),
                   error);
}

#define DEX_FILE_COLUMNS                                                                           \
    "entry, header_offset, checksum, other_checksum, position, name, role, is_update, "            \
    "digest, " JAR_MAPPING

bool store_list_dex_files(struct tx *tx, int64_t build, const char *package, struct arena *arena,
                          struct dex_file_rows *files, struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT " DEX_FILE_COLUMNS " FROM jars JOIN dex_files ON jar = id"
                        " WHERE build = $1 AND package = $2"
                        " ORDER BY is_update, name, digest, position",
                        INT(build), TEXT(package)),
                    INTO_LIST(files, DEX_FILE_MEMBERS), arena, error);
}

/* Of build $1: the stream of package $2, and for a named app also the boot profiles. */
#define APP_CHECKSUMS                                                                              \
    "SELECT slots.checksum FROM streams JOIN slots ON stream = streams.id"                         \
    " WHERE streams.build = $1"                                                                    \
    " AND ((kind = 'regular' AND streams.package = $2) OR (kind = 'boot' AND $2 <> ''))"

#define APP_VERSION                                                                                \
    "CASE is_update WHEN 1 THEN id ELSE (SELECT min(id) FROM jars AS sibling"                      \
    " WHERE sibling.build = jars.build AND sibling.package = jars.package AND is_update = 0) END"

#define USED_APP_FILES(of_app)                                                                     \
    "SELECT " DEX_FILE_COLUMNS ", " APP_VERSION " AS version"                                      \
    " FROM jars JOIN dex_files ON jar = id"                                                        \
    " WHERE " of_app " role = '" ROLE_APP "' AND EXISTS"                                           \
    " (SELECT 1 FROM dex_files AS own WHERE own.jar = jars.id"                                     \
    "  AND (own.checksum IN (" APP_CHECKSUMS ")"                                                   \
    "   OR own.other_checksum IN (" APP_CHECKSUMS ")))"                                            \
    " ORDER BY version, name, position"

bool store_list_used_app_files(struct tx *tx, int64_t build, const char *package,
                               struct arena *arena, struct dex_file_rows *files,
                               struct error *error)
{
    const char *text = *package ? USED_APP_FILES("package = $2 AND") : USED_APP_FILES("");

    return sql_rows(tx, SQL(text, INT(build), TEXT(package)),
                    INTO_LIST(files, DEX_FILE_MEMBERS, version), arena, error);
}

bool store_sweep(struct tx *tx, struct error *error)
{
    bool more;

    /* As a rule the fold that emptied them has done this, and the next sweep can do the rest. */
    if (!store_drop_empty_slots(tx, &more, error)) {
        return false;
    }
    if (!sweep_streams(tx, error)) {
        return false;
    }
    if (!sweep_tokens(tx, error)) {
        return false;
    }
    if (!store_sweep_jobs(tx, error)) {
        return false;
    }
    /* Beyond the grace are only the dates that an earlier release stored. */
    return sql_run(tx,
                   SQL("DELETE FROM dex_entries WHERE wanted - " UPTIME " NOT BETWEEN 1 AND $1"
                       " AND NOT EXISTS (SELECT 1 FROM dex_files WHERE entry = sha256)"
                       " AND NOT EXISTS (SELECT 1 FROM result_code WHERE entry = sha256)"
                       " AND NOT EXISTS (SELECT 1 FROM jars WHERE mapping = sha256)"
                       " AND NOT EXISTS (SELECT 1 FROM result_code WHERE mapping = sha256)",
                       INT(UNUSED_ENTRY_GRACE)),
                   error);
}

bool store_package_has_mapping(struct tx *tx, const char *package, bool *found, struct error *error)
{
    return sql_exists(
        tx,
        SQL("SELECT 1 FROM jars WHERE package = $1 AND mapping IS NOT NULL LIMIT 1", TEXT(package)),
        found, error);
}
