/*
 * A catalog lists the lines that one ART text file could have: each name that has votes, or that a
 * rule includes. Several dex files may hold one name, and its line is selected if any of their
 * items is. Questions judge the lines with the same judge as a merge does.
 *
 * A catalog borrows from the subject, and must not move. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_CATALOG_H
#define FLEETPROF_KINDS_ART_QUESTIONS_CATALOG_H

#include "kinds/art/select/choices.h"
#include "kinds/art/select/verdict.h"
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

struct listed_item {
    const char *name;
    size_t unit; /* by number, so that it fits any totals of the same counts */
    struct item item;
};

struct catalog_line {
    const char *name;
    enum item_kind kind; /* a class's line also stands for its line in preloaded-classes */
    const struct listed_item *items; /* one for each dex file that has the name */
    size_t count;
};

struct catalog {
    struct subject *subject;
    const struct choice *choice;
    struct criteria criteria; /* a copy, which may be changed between verdicts */
    struct dex_totals totals;
    struct judge judge;
    VEC(struct listed_item) items;
    VEC(struct catalog_line) lines; /* by name */

    /* Any user may work in these. catalog_close() checks the buffer, and frees all three. */
    struct arena arena;
    struct buffer spare;
    struct tally decoded;
};

/* An item with its verdict. */
struct finding {
    struct item item;
    struct verdict verdict;
    bool selected;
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
/* Lists the lines whose names `wanted` accepts, or all if it is NULL. */
typedef bool name_filter(void *context, const char *name);
bool catalog_list(struct catalog *catalog, name_filter *wanted, void *context, struct error *error);
/* Returns `ok`, unless memory ran out meanwhile. */
bool catalog_close(struct catalog *catalog, bool ok, struct error *error);

/* Returns "" if the item has no name. The text lasts until the catalog's next call. */
const char *catalog_name(struct catalog *catalog, const struct item *item);
struct finding catalog_judge_item(struct catalog *catalog, struct item item);
/* The line's first item that is selected, or else the one with most votes. */
struct finding catalog_judge(struct catalog *catalog, const struct catalog_line *line,
                             enum item_kind kind);
/* Whether the line can be, and is, selected as an item of this kind. */
bool catalog_selects(struct catalog *catalog, const struct catalog_line *line, enum item_kind kind);
/* What the line adds to a selection that has it. */
struct amount catalog_weigh(const struct catalog *catalog, const struct catalog_line *line,
                            enum item_kind kind);
/* What it adds under the present criteria. */
struct amount catalog_measure(struct catalog *catalog, const struct catalog_line *line);
/* The size of the whole selection. */
struct amount catalog_measure_all(struct catalog *catalog);

/* Adds the members that search, why and coverage share. It uses `spare`. */
void finding_describe(struct catalog *catalog, const struct finding *finding, cJSON *object);

/* The item of that index, which need not have votes. */
struct item item_at(const struct dex_total *unit, enum item_kind kind, uint32_t index);

/* A type of `from`, as `to` numbers it. Returns RECEIVER_NONE if `to` lacks its name. */
uint32_t items_renumber(const struct items *from, uint32_t type, const struct items *to);

static inline uint32_t tally_votes(const struct tally *tally, enum item_kind kind, size_t at)
{
    return kind == ITEM_METHOD ? tally->method_votes.at[at].any
                               : tally->fact_votes[FACTS_CLASSES].at[at];
}

static inline uint32_t item_votes(const struct item *item)
{
    return item->at == NOWHERE ? 0 : tally_votes(&item->unit->sum, item->kind, item->at);
}

static inline int64_t amount_lines(struct amount amount)
{
    return amount.items[ITEM_METHOD] + amount.items[ITEM_CLASS];
}

#endif
