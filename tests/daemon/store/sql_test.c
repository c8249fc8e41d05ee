/* Statements mean the same on both databases, and one that does not fit its C fails at once. */
#include "daemon/store/rig.h"
#include "store/listings.h"
#include "store/sql.h"

static struct error error;
static struct rig rig;

/* Not in the order of any query's columns. */
struct test_row {
    struct span blob;
    int64_t spare;
    struct {
        const char *text;
    } inner;
    int64_t number;
};
ROWS_OF(test_rows, struct test_row);

static void run(store_work *work, void *context)
{
    rig_init(&rig);
    ASSERT_OK(store_write(rig.store, work, context, &error));
}

static bool select_members(struct tx *tx, void *context, struct error *failure)
{
    struct test_rows *rows = context;
    struct span blob = {(const uint8_t *)"\0\xff", 2};

    return sql_rows(
        tx,
        SQL("SELECT $1, $2, $3 UNION ALL SELECT NULL, NULL, NULL", INT(-7), TEXT("t"), BLOB(blob)),
        INTO_LIST(rows, number, inner.text, blob), &rig.arena, failure);
}

TEST(columns_go_into_the_members_that_are_named)
{
    struct test_rows rows;

    run(select_members, &rows);
    ck_assert_uint_eq(rows.count, 2);
    ck_assert(rows.at[0].number == -7 && rows.at[0].spare == 0);
    ck_assert_str_eq(rows.at[0].inner.text, "t");
    ck_assert_uint_eq(rows.at[0].blob.size, 2);
    ck_assert_mem_eq(rows.at[0].blob.data, "\0\xff", 2);
    ck_assert(rows.at[1].number == 0 && rows.at[1].blob.size == 0);
    ck_assert_str_eq(rows.at[1].inner.text, "");
    rig_fini(&rig);
}

static bool select_marks(struct tx *tx, void *context, struct error *failure)
{
    struct test_row *row = context;

    return sql_row(tx, SQL("SELECT 'why? ?1 $3 ' || $2 || $2, /* ?4 $4 */ $1", INT(5), TEXT("?$1")),
                   INTO(row, inner.text, number), &rig.arena, failure);
}

TEST(values_go_by_their_numbers_and_literals_stay)
{
    struct test_row row;

    run(select_marks, &row);
    ck_assert_str_eq(row.inner.text, "why? ?1 $3 ?$1?$1");
    ck_assert_int_eq(row.number, 5);
    rig_fini(&rig);
}

/* Each gets the values 1 and 2, and is read into an integer and a text. */
static const struct mismatch {
    const char *statement;
    const char *words;
} mismatches[] = {
    {"SELECT $1 + $2", "gives 1 columns, not 2"},
    {"SELECT $1, 'a', $2", "gives 3 columns, not 2"},
    {"SELECT id FROM builds WHERE id IN ($1, $2)", "gives 1 columns, not 2"},
    {"SELECT $1, $2", "column 2 of"},
    {"SELECT 'a', 'b' WHERE $1 < $2", "column 1 of"},
    {"SELECT CAST($1 + $2 AS REAL), 'a'", "column 1 of"},
    {"SELECT $1, 'a'", "does not take 2 values"},
    /* For these, PostgreSQL has words of its own. */
    {"SELECT $1 + $2 + $3, 'a'", "database: "},
    {"SELECT $1 + $3, 'a'", "database: "},
    {"SELECT ?1 + ?2, 'a'", "database: "},
};

static bool select_mismatch(struct tx *tx, void *context, struct error *failure)
{
    const struct mismatch *mismatch = context;
    struct test_row row;

    return sql_row(tx, SQL(mismatch->statement, INT(1), INT(2)), INTO(&row, number, inner.text),
                   &rig.arena, failure);
}

TEST_EACH(a_statement_that_does_not_fit_fails, COUNT_OF(mismatches))
{
    struct mismatch mismatch = mismatches[_i];

    rig_init(&rig);
    for (int attempt = 0; attempt < 2; attempt++) { /* the second finds it cached */
        ASSERT_FAILS(store_read(rig.store, select_mismatch, &mismatch, &error), ERROR_STORAGE,
                     mismatch.words);
    }
    rig_fini(&rig);
}

static bool insert_too_few(struct tx *tx, void *context, struct error *failure)
{
    (void)context;
    return sql_run(tx, SQL("INSERT INTO stale_names VALUES ($1)"), failure);
}

TEST(a_missing_value_is_not_taken_for_null)
{
    rig_init(&rig);
    ASSERT_FAILS(store_write(rig.store, insert_too_few, NULL, &error), ERROR_STORAGE, "database: ");
    rig_fini(&rig);
}

static const struct {
    const char *given;
    const char *stored;
} texts[] = {
    {"é \xf0\x9f\x98\x80 \\ ' \\x41", "é \xf0\x9f\x98\x80 \\ ' \\x41"},
    {"a\tb\n\x7f\xc2\x85", "a\\x09b\\x0a\\x7f\\xc2\\x85"},
    {"\xff \xed\xa0\x80 \xc0\x80 cut \xc3", "\\xff \\xed\\xa0\\x80 \\xc0\\x80 cut \\xc3"},
};

static bool store_and_find(struct tx *tx, void *context, struct error *failure)
{
    struct refusal_rows *rows = context;
    struct refusal_filter filter = {.match = "", .device = "", .build = rows->at[0].build};
    struct refusal_records records = {&(struct refusal_record){1, "d", 1, rows->at[0]}, 1};

    if (!store_add_arrivals(tx, (struct activity_row){0}, records, failure)) {
        return false;
    }
    return store_list_refusals(tx, &filter, &(struct page){.limit = 9}, &rig.arena, rows, failure);
}

TEST_EACH(text_is_stored_in_one_form_and_found_again, COUNT_OF(texts))
{
    struct refusal_row refusal = {"d", texts[_i].given, "code", texts[_i].given, 1, 1};
    struct refusal_rows rows = {&refusal, 1};

    run(store_and_find, &rows);
    ck_assert_uint_eq(rows.count, 1);
    ck_assert_str_eq(rows.at[0].build, texts[_i].stored);
    ck_assert_str_eq(rows.at[0].message, texts[_i].stored);
    rig_fini(&rig);
}

TEST(a_backup_may_have_any_name)
{
    struct store *restored;

    rig_init(&rig);
    const char *file = arena_printf(&rig.arena, "%s/a\t\xff", rig.folder);
    const char *folder = arena_printf(&rig.arena, "%s/b\t\xff", rig.folder);
    ASSERT_OK(store_backup(rig.place, file, &error));
    ASSERT_OK(store_restore(file, folder, &error));
    ASSERT_OK(store_open(folder, STORE_ONLOOKER, &restored, &error));
    store_close(restored);
    rig_fini(&rig);
}

static bool select_slot_digest(struct tx *tx, void *digest, struct error *failure)
{
    return sql_integer(tx, SQL("SELECT digest FROM slots"), digest, failure);
}

/* With another, uploads would miss the slots of a released database. */
TEST(a_slot_keeps_its_digest)
{
    uint64_t seed = 1;
    int64_t digest;

    rig_init(&rig);
    struct upload upload = rig_upload("d", rig_profile(&rig, &seed, 1, NULL));
    rig_send(&rig, &upload, 1);
    ASSERT_OK(store_read(rig.store, select_slot_digest, &digest, &error));
    ck_assert_int_eq(digest, -7567205555817550916);
    rig_fini(&rig);
}
