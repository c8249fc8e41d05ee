/*
 * A catalog is what a question needs of one ART text file: its totals, the lines that it could
 * have, and the same judge as a merge uses.
 *
 * A catalog borrows from the subject, and must not move. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_CATALOG_H
#define FLEETPROF_KINDS_ART_QUESTIONS_CATALOG_H

#include "kinds/art/select/marks.h"
#include "kinds/art/select/ranking.h"
#include "query/subject.h"

/* The file in question; NULL if there is no code to name its items. */
static inline const struct choice *subject_choice(const struct subject *subject)
{
    return subject->file == NOWHERE ? NULL : &choices_of(&subject->inputs)->at[subject->file];
}

/* Fails, and says how to fix it, unless there is such a file. */
bool subject_needs_code(const struct subject *subject, struct error *error);
/* Reads the simpleperf recordings that go with the subject, and adds `measured` to its answer. */
bool subject_measure(struct subject *subject, struct error *error);
/* Whether the options have a say in the file. Beside boot jars, system server's have their own. */
bool choice_takes_options(const struct subject *subject, const struct choice *choice);

struct catalog {
    struct subject *subject;
    const struct choice *choice;
    struct criteria criteria; /* a copy, which may be changed between verdicts */
    struct dex_totals totals;
    struct judge judge;
    struct named_lines lines;     /* those that catalog_list() was asked for */
    struct named_lines all_lines; /* for the ranking, unless `lines` has them all */
    struct ranking ranking;

    /* Any user may work in these. catalog_close() checks the buffer, and frees all three. */
    struct arena arena;
    struct buffer spare;
    struct tally decoded;
};

/* Calls `answer` with a full catalog of the file in question, and frees it afterwards. */
bool catalog_answer(struct subject *subject, bool (*answer)(struct catalog *, struct error *),
                    struct error *error);

/*
 * Adds up the votes for one file, but lists no lines yet. finding_describe() needs
 * `count_packages`. The catalog needs catalog_close() even after a failure.
 */
bool catalog_add_up(struct catalog *catalog, struct subject *subject, const struct choice *choice,
                    const struct merge_counts *counts, bool count_packages, struct error *error);
/* The same, and lists all lines. */
bool catalog_open(struct catalog *catalog, struct subject *subject, const struct choice *choice,
                  const struct merge_counts *counts, struct error *error);
/* Lists the lines whose names `wanted` accepts. */
bool catalog_list(struct catalog *catalog, name_filter *wanted, void *context, struct error *error);
/* Returns `ok`, unless memory ran out meanwhile. */
bool catalog_close(struct catalog *catalog, bool ok, struct error *error);

/* Returns "" if the item has no name. The text lasts until the catalog's next call. */
static inline const char *catalog_name(struct catalog *catalog, const struct item *item)
{
    return line_name_of(&catalog->judge, item);
}

/* Where the criteria keep the threshold of this option, which must be one. */
int64_t *catalog_threshold(struct catalog *catalog, const char *option);
/* Whether the line can be, and is, selected as an item of this kind. */
bool catalog_selects(struct catalog *catalog, const struct named_line *line, enum item_kind kind);
/* What the line adds to a selection that has it. */
struct amount catalog_weigh(const struct catalog *catalog, const struct named_line *line,
                            enum item_kind kind);
/* What it adds under the present criteria. */
struct amount catalog_measure(struct catalog *catalog, const struct named_line *line);
/* The size of the whole selection. */
struct amount catalog_measure_all(struct catalog *catalog);
/* The votes for its methods, and for all methods. */
struct covered catalog_cover(struct catalog *catalog);

/* Adds the members that search, why and coverage share. It uses `spare`. */
void finding_describe(struct catalog *catalog, const struct finding *finding, cJSON *object);

/* The item of that index, which need not have votes. */
struct item item_at(const struct dex_total *unit, enum item_kind kind, uint32_t index);

/* A type of `from`, as `to` numbers it. Returns RECEIVER_NONE if `to` lacks its name. */
uint32_t items_renumber(const struct items *from, uint32_t type, const struct items *to);

static inline int64_t amount_lines(struct amount amount)
{
    return amount.items[ITEM_METHOD] + amount.items[ITEM_CLASS];
}

#endif
