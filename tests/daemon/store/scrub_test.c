/* That SQLite's files keep no copy of a deleted row, and that no other byte is touched. */
#include <sqlite3.h>
#include <stdio.h>

#include "base/file.h"
#include "daemon/store/rig.h"
#include "store/backend.h"
#include "store/sqlite/scrub.h"
#include "support/random.h"

enum {
    PAGE = 16384,
    MAP_STEP = PAGE / 5 + 1,
    OWNERS = 12,
    NAMES_AT_ONCE = 500,
    BLOBS = 24,
    LONGEST_BLOB = 2 * PAGE
};

static struct error error;

static size_t gap_size(uint8_t type, size_t page_bytes, int64_t number, int64_t most_pages)
{
    /* It has 3 cells, which start at byte 256. */
    uint8_t page[65536] = {type, 0, 0, 0, 3, 1, 0};
    struct file_shape file = {most_pages, true};

    return scrub_find_gap((struct span){page, page_bytes}, number, file).size;
}

TEST(only_the_four_types_of_page_have_a_gap)
{
    for (int type = 0; type < 256; type++) {
        size_t leaf = type == 10 || type == 13 ? 256 - 8 - 6 : 0;
        size_t interior = type == 2 || type == 5 ? 256 - 12 - 6 : 0;
        ck_assert_uint_eq(gap_size((uint8_t)type, PAGE, 3, 1000), leaf + interior);
    }
}

TEST(a_page_that_may_start_with_a_page_number_is_left_alone)
{
    ck_assert_uint_gt(gap_size(2, PAGE, 3, (2 << 24) - 1), 0);
    ck_assert_uint_eq(gap_size(2, PAGE, 3, 2 << 24), 0);
    ck_assert_uint_gt(gap_size(13, PAGE, 3, 2 << 24), 0);
    ck_assert_uint_eq(gap_size(13, PAGE, 3, UINT32_MAX), 0);
}

TEST(a_pointer_map_is_left_alone)
{
    for (int64_t number = 2; number < 4 * (int64_t)MAP_STEP; number++) {
        ck_assert((gap_size(5, PAGE, number, 1 << 20) == 0) == (number % MAP_STEP == 2));
    }
    /* With pages of 1 KiB, one would fall on the lock byte's page, and comes after it instead. */
    ck_assert_uint_eq(gap_size(5, 1024, (1 << 20) + 2, 1 << 21), 0);
    ck_assert_uint_gt(gap_size(5, 1024, (1 << 20) + 3, 1 << 21), 0);
}

TEST(a_header_that_does_not_fit_its_page_is_left_alone)
{
    static const uint8_t too_many_cells[PAGE] = {13, 0, 0, 1, 0, 1, 0};
    static const uint8_t past_the_end[PAGE] = {13, 0, 0, 0, 0, 0x40, 1};
    struct file_shape file = {1000, true};

    ck_assert_uint_eq(scrub_find_gap((struct span){too_many_cells, PAGE}, 3, file).size, 0);
    ck_assert_uint_eq(scrub_find_gap((struct span){past_the_end, PAGE}, 3, file).size, 0);
}

/* Each name has its owner's mark, and an owner's names are removed together. */
struct history {
    struct rig rig;
    uint64_t seed;
    uint32_t removed; /* the owners below it */
    uint8_t blobs[BLOBS][LONGEST_BLOB];
    size_t blob_sizes[BLOBS];
};

static const char *mark_of(struct history *history, uint32_t owner)
{
    return arena_printf(&history->rig.arena, ".only%ux.", owner);
}

static size_t count_in_file(const char *path, const char *mark)
{
    struct buffer content = {0};
    size_t count = 0;

    ASSERT_OK(file_read(path, SIZE_MAX / 2, &content, &error));
    for (size_t at = 0; at < content.size; count++) {
        const uint8_t *found = memmem(content.data + at, content.size - at, mark, strlen(mark));
        if (!found) {
            break;
        }
        at = (size_t)(found - content.data) + 1;
    }
    buffer_fini(&content);
    return count;
}

static size_t count_copies(struct history *history, uint32_t owner)
{
    const char *log = arena_printf(&history->rig.arena, "%s-wal", history->rig.database);
    const char *mark = mark_of(history, owner);

    return count_in_file(history->rig.database, mark) + count_in_file(log, mark);
}

/* Its bytes are all the same type of page, and its last overflow page is seldom full. */
static bool replace_blob(struct tx *tx, struct history *history, struct error *failure)
{
    uint32_t id = random_below(&history->seed, BLOBS);
    size_t size = PAGE + random_below(&history->seed, PAGE / 8);

    history->blob_sizes[id] = size;
    memset(history->blobs[id], "\2\5\12\15"[random_below(&history->seed, 4)], size);
    struct span blob = {history->blobs[id], size};
    return sql_run(tx, SQL("INSERT OR REPLACE INTO samples VALUES ($1, $2)", INT(id), BLOB(blob)),
                   failure);
}

static bool add_name(struct tx *tx, struct history *history, struct error *failure)
{
    uint32_t owner = history->removed + random_below(&history->seed, OWNERS - history->removed);
    const char *name =
        arena_printf(&history->rig.arena, "%u%s%0*d", random_below(&history->seed, 1U << 30),
                     mark_of(history, owner), (int)random_below(&history->seed, 200), 0);

    return sql_run(
        tx, SQL("INSERT INTO streams (build, kind, package) VALUES (1, 'regular', $1)", TEXT(name)),
        failure);
}

static bool add_names(struct tx *tx, void *context, struct error *failure)
{
    struct history *history = context;
    bool ok = sql_run(tx,
                      SQL("INSERT OR IGNORE INTO builds (id, name, created, last_active)"
                          " VALUES (1, 'b', 0, 0)"),
                      failure);

    for (int i = 0; ok && i < NAMES_AT_ONCE; i++) {
        ok = add_name(tx, history, failure);
    }
    return ok;
}

/* The journal's freed pages are not zeroed, but the names' must be, since the blobs take them. */
static bool remove_owner(struct tx *tx, void *context, struct error *failure)
{
    struct history *history = context;
    const char *mark = mark_of(history, history->removed++);
    bool ok = sql_run(tx, SQL("DELETE FROM journal WHERE stream = 0"), failure);

    if (ok) {
        ok = sql_run(tx, SQL("DELETE FROM streams WHERE instr(package, $1)", TEXT(mark)), failure);
    }

    for (int i = 0; ok && i < 4; i++) {
        ok = replace_blob(tx, history, failure);
    }
    return ok;
}

static bool check_blob(void *context, const struct blob_row *row, struct error *failure)
{
    const struct history *history = context;
    struct span wanted = {history->blobs[row->slot], history->blob_sizes[row->slot]};

    (void)failure;
    ck_assert(span_equal(row->blob, wanted));
    return true;
}

static bool check_whole(struct tx *tx, void *history, struct error *failure)
{
    return store_check(tx, failure) && store_each_sample(tx, 0, check_blob, history, failure);
}

static void erase(struct history *history)
{
    for (bool more = true; more;) {
        ASSERT_OK(store_compact(history->rig.store, &more, &error));
    }
    ASSERT_OK(store_checkpoint(history->rig.store, &error));
}

/* The names that come after a removal must not bring the removed ones back into the log. */
static void remove_all_but_one(struct history *history)
{
    while (history->removed < OWNERS - 1) {
        uint32_t owner = history->removed;
        ck_assert_uint_gt(count_copies(history, owner), 0);
        ASSERT_OK(store_write(history->rig.store, remove_owner, history, &error));
        erase(history);
        ASSERT_OK(store_write(history->rig.store, add_names, history, &error));
        ck_assert_uint_eq(count_copies(history, owner), 0);
    }
    erase(history);
    ASSERT_OK(store_read(history->rig.store, check_whole, history, &error));
}

static struct history *start_history(uint64_t seed)
{
    struct history *history = calloc(1, sizeof *history);

    ck_assert_ptr_nonnull(history);
    history->seed = seed;
    rig_prepare(&history->rig);
    rig_open(&history->rig);
    return history;
}

static void end_history(struct history *history)
{
    rig_fini(&history->rig);
    free(history);
}

TEST_EACH(no_removed_name_is_left_in_the_folder, 3)
{
    struct history *history = start_history((uint64_t)_i);

    for (int i = 0; i < 6; i++) {
        ASSERT_OK(store_write(history->rig.store, add_names, history, &error));
    }
    remove_all_but_one(history);
    end_history(history);
}

static bool add_large_sample(struct tx *tx, void *context, struct error *failure)
{
    (void)context;
    return sql_run(tx, SQL("INSERT INTO samples VALUES (1, zeroblob(100 * $1))", INT(PAGE)),
                   failure);
}

static bool delete_large_sample(struct tx *tx, void *context, struct error *failure)
{
    (void)context;
    return sql_run(tx, SQL("DELETE FROM samples WHERE id = 1"), failure);
}

TEST(a_deleted_sample_is_not_written_again)
{
    struct rig rig;

    rig_prepare(&rig);
    rig_open(&rig);
    ASSERT_OK(store_write(rig.store, add_large_sample, NULL, &error));
    ASSERT_OK(store_checkpoint(rig.store, &error));
    ASSERT_OK(store_write(rig.store, delete_large_sample, NULL, &error));
    ck_assert_int_lt(rig_usage(&rig).log_bytes, 10L * PAGE);
    rig_fini(&rig);
}

/* Leaves the first owner's mark in the gap of a page that its removal has no need to write. */
static void plant_stale_copy(struct history *history)
{
    const char *mark = mark_of(history, 0);
    sqlite3 *db;
    sqlite3_stmt *root;

    ck_assert_int_eq(sqlite3_open(history->rig.database, &db), SQLITE_OK);
    sqlite3_prepare_v2(db, "SELECT rootpage FROM sqlite_schema WHERE name = 'jobs'", -1, &root,
                       NULL);
    ck_assert_int_eq(sqlite3_step(root), SQLITE_ROW);
    long middle = (long)sqlite3_column_int(root, 0) * PAGE - PAGE / 2;
    sqlite3_finalize(root);
    sqlite3_close(db);

    FILE *file = fopen(history->rig.database, "r+be");
    ck_assert_ptr_nonnull(file);
    ck_assert_int_eq(fseek(file, middle, SEEK_SET), 0);
    ck_assert_int_ge(fputs(mark, file), 0);
    ck_assert_int_eq(fclose(file), 0);
}

TEST(a_restored_file_is_cleaned_once)
{
    struct history *history = start_history(1);
    struct rig *rig = &history->rig;
    const char *backup = arena_printf(&rig->arena, "%s/backup", rig->folder);

    ASSERT_OK(store_write(rig->store, add_names, history, &error));
    ASSERT_OK(store_backup(rig->folder, backup, &error));
    rig_close(rig);
    rig->place = arena_printf(&rig->arena, "%s/restored", rig->folder);
    rig->database = arena_printf(&rig->arena, "%s/fleetprof.db", rig->place);
    ASSERT_OK(store_restore(backup, rig->place, &error));
    plant_stale_copy(history);
    rig_open(rig);
    ASSERT_OK(store_write(rig->store, remove_owner, history, &error));
    erase(history);
    ck_assert_uint_eq(count_copies(history, 0), 0);

    /* No later start or removal rewrites the tables, which would have erased this one too. */
    rig_close(rig);
    plant_stale_copy(history);
    rig_open(rig);
    ASSERT_OK(store_write(rig->store, remove_owner, history, &error));
    erase(history);
    ck_assert_uint_eq(count_copies(history, 0), 1);
    end_history(history);
}
