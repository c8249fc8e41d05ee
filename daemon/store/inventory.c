/* What only a verification needs to list or to mend. */
#include "store/sql.h"

#define ORPHAN_SAMPLES                                                                             \
    " FROM samples WHERE NOT EXISTS (SELECT 1 FROM members WHERE members.id = samples.id / ?1)"
#define ORPHAN_TALLIES                                                                             \
    " FROM tallies WHERE NOT EXISTS (SELECT 1 FROM streams WHERE streams.id = tallies.id / ?1)"

bool store_count_orphans(struct tx *tx, int64_t *count, struct error *error)
{
    return sql_integer(tx,
                       SQL("SELECT (SELECT count(*)" ORPHAN_SAMPLES
                           ") + (SELECT count(*)" ORPHAN_TALLIES ")",
                           INT(SLOT_LIMIT)),
                       count, error);
}

bool store_remove_orphans(struct tx *tx, struct error *error)
{
    return sql_run(tx, SQL("DELETE" ORPHAN_SAMPLES, INT(SLOT_LIMIT)), error) &&
           sql_run(tx, SQL("DELETE" ORPHAN_TALLIES, INT(SLOT_LIMIT)), error);
}

bool store_name_device(struct tx *tx, int64_t device, struct arena *arena, const char **name,
                       struct error *error)
{
    return sql_row(tx, SQL("SELECT name FROM devices WHERE id = ?1", INT(device)), "t", arena, name,
                   error);
}

bool store_write_roster(struct tx *tx, int64_t member, struct span roster, struct error *error)
{
    return sql_run(
        tx, SQL("UPDATE members SET roster = ?2 WHERE id = ?1", INT(member), BLOB(roster)), error);
}

bool store_list_dex_entries(struct tx *tx, struct arena *arena, struct dex_entry_uses *entries,
                            struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT entry, min(name), 'a dex file'"
                        " FROM dex_files JOIN jars ON jars.id = jar GROUP BY entry"
                        " UNION ALL SELECT mapping, min(name), 'the mapping'"
                        " FROM jars WHERE mapping IS NOT NULL GROUP BY mapping ORDER BY 1"),
                    "ttt", arena, entries, error);
}

bool store_list_results(struct tx *tx, int64_t job, struct arena *arena, struct id_rows *results,
                        struct error *error)
{
    return sql_rows(tx, SQL("SELECT id FROM results WHERE job = ?1 ORDER BY id", INT(job)), "i",
                    arena, results, error);
}
