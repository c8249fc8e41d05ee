/* Which files the store takes for its own. */
#include <sqlite3.h>

#include "base/file.h"
#include "daemon/store/rig.h"

static struct error error;

static const struct {
    bool ours;
    const char *script; /* NULL for a file that is no database */
    const char *words;
} foreign_files[] = {
    {true, "PRAGMA user_version = 9999", "a newer release wrote it (schema 9999"},
    {true, "PRAGMA application_id = 7", "not a fleetprof database"},
    {false, "CREATE TABLE recipes (name)", "not a fleetprof database"},
    {false, "PRAGMA journal_mode = WAL; CREATE TABLE builds (id); PRAGMA user_version = 1",
     "not a fleetprof database"},
    {false, NULL, "not a database"},
};

TEST_EACH(a_newer_or_foreign_database_is_refused_untouched, 2 * COUNT_OF(foreign_files))
{
    const char *script = foreign_files[_i / 2].script;
    struct rig rig;
    struct buffer before = {0};
    struct buffer after = {0};
    sqlite3 *db;

    rig_prepare(&rig);
    if (foreign_files[_i / 2].ours) {
        rig_open(&rig);
    }
    rig_close(&rig);
    if (script) {
        ck_assert_int_eq(sqlite3_open(rig.database, &db), SQLITE_OK);
        ck_assert_int_eq(sqlite3_exec(db, script, NULL, NULL, NULL), SQLITE_OK);
        sqlite3_close(db);
    } else {
        ASSERT_OK(file_write(rig.database,
                             span_of_text("Somebody's notes, which are not a database."), &error));
    }
    ASSERT_OK(file_read(rig.database, SIZE_MAX / 2, &before, &error));
    ck_assert(!store_open(rig.folder, _i % 2 ? STORE_OWNER : STORE_ONLOOKER, &rig.store, &error));
    ck_assert_msg(strstr(error.message, foreign_files[_i / 2].words), "%s", error.message);
    ck_assert_msg(strstr(error.message, rig.database), "%s", error.message);
    ASSERT_OK(file_read(rig.database, SIZE_MAX / 2, &after, &error));
    ck_assert(span_equal(buffer_span(&before), buffer_span(&after)));
    buffer_fini(&before);
    buffer_fini(&after);
    rig_fini(&rig);
}

TEST(a_folder_has_one_owner_and_any_onlookers)
{
    struct rig rig;
    struct store *second;

    rig_prepare(&rig);
    rig_open(&rig);
    ASSERT_FAILS(store_open(rig.folder, STORE_OWNER, &second, &error), ERROR_CONFLICT, "in use");
    ASSERT_OK(store_open(rig.folder, STORE_ONLOOKER, &second, &error));
    rig_close(&rig);
    rig_open(&rig);
    store_close(second);
    rig_fini(&rig);
}
