/* Lists and pins results, and reads what they were made from. */
#include "store/listings.h"
#include "store/sql.h"

#define RESULTS " FROM results JOIN jobs ON job = jobs.id JOIN builds ON build = builds.id"
#define FILTERED                                                                                   \
    " WHERE results.id BETWEEN ?1 AND ?2 AND (?3 = '' OR jobs.name = ?3)"                          \
    " AND (?4 = '' OR builds.name = ?4) AND (?5 = '' OR package = ?5) AND pinned >= ?6"
#define FILTER(filter)                                                                             \
    INT((filter)->id), INT((filter)->id ? (filter)->id : INT64_MAX), TEXT((filter)->key.name),     \
        TEXT((filter)->key.build), TEXT((filter)->key.package), INT((filter)->only_pinned)

bool store_page_results(struct tx *tx, const struct result_filter *filter, struct page *page,
                        struct arena *arena, struct listed_results *results, struct error *error)
{
    return sql_integer(tx, SQL("SELECT count(*)" RESULTS FILTERED, FILTER(filter)), &page->total,
                       error) &&
           sql_rows(tx,
                    SQL("SELECT results.id, results.created, jobs.name, builds.name, kind, package,"
                        " held, pinned, CASE WHEN results.id = (SELECT id FROM results AS other"
                        " WHERE other.job = jobs.id AND other.held = 0"
                        " ORDER BY other.pinned DESC, id DESC LIMIT 1) THEN 1 ELSE 0 END,"
                        " devices, main_file, methods, classes" RESULTS " LEFT JOIN result_files"
                        " ON result = results.id AND result_files.name = main_file" FILTERED
                        " ORDER BY results.id DESC LIMIT ?7 OFFSET ?8",
                        FILTER(filter), INT(page->limit), INT(page->offset)),
                    "iittttiiiitii", arena, results, error);
}

bool store_get_result(struct tx *tx, int64_t id, struct arena *arena, struct listed_result *result,
                      struct error *error)
{
    struct result_filter filter = {.id = id, .key = {"", "", "", ""}};
    struct listed_results results;

    if (!store_page_results(tx, &filter, &(struct page){.limit = 1}, arena, &results, error)) {
        return false;
    }
    if (id == 0 || results.count == 0) {
        return error_set(error, ERROR_NOT_FOUND,
                         "there is no result %lld; `fleetprof results` lists them", (long long)id);
    }
    *result = results.at[0];
    return true;
}

bool store_pin_result(struct tx *tx, int64_t id, bool pinned, struct error *error)
{
    return (!pinned || sql_run(tx,
                               SQL("UPDATE results SET pinned = 0 WHERE pinned = 1"
                                   " AND job = (SELECT job FROM results WHERE id = ?1)",
                                   INT(id)),
                               error)) &&
           sql_run(tx, SQL("UPDATE results SET pinned = ?2 WHERE id = ?1", INT(id), INT(pinned)),
                   error);
}

bool store_read_snapshot(struct tx *tx, int64_t result, struct arena *arena,
                         struct snapshot_row *snapshot, struct error *error)
{
    return sql_row(tx,
                   SQL("SELECT voters, setting_size, setting, census FROM result_figures"
                       " WHERE result = ?1",
                       INT(result)),
                   "bibb", arena, snapshot, error);
}

bool store_list_result_code(struct tx *tx, int64_t result, struct arena *arena,
                            struct dex_file_rows *files, struct error *error)
{
    return sql_rows(
        tx,
        SQL("SELECT entry, header_offset, checksum, other_checksum, position, jar, role,"
            " 0, '', coalesce(mapping, '') FROM result_code WHERE result = ?1 ORDER BY place",
            INT(result)),
        "tiiiittitt", arena, files, error);
}
