/*
 * The lines that one ART text file could have: each name with votes, or that a rule includes.
 * Several dex files may hold one name, and its line is in if any of them is admitted.
 * A catalog borrows from the subject, and must not move. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_CATALOG_H
#define FLEETPROF_KINDS_ART_QUESTIONS_CATALOG_H

#include "kinds/art/select/choices.h"
#include "kinds/art/select/verdict.h"
#include "query/subject.h"

static inline const struct choices *subject_choices(const struct subject *subject)
{
    return choices_of(&subject->inputs);
}

/* The file in question; NULL if there is no code to name its items. */
static inline const struct choice *subject_choice(const struct subject *subject)
{
    return subject->file == NOWHERE ? NULL : &subject_choices(subject)->at[subject->file];
}

/* Fails, and says what to do, unless there is such a file. */
bool subject_needs_code(const struct subject *subject, struct error *error);
/* Reads the recordings that go with the subject, and describes them in its answer as `measured`. */
bool measured_read(struct subject *subject, struct error *error);

struct entry {
    const char *name;
    size_t unit; /* by number, so that it fits any survey of the same census */
    struct item item;
};

struct line {
    const char *name;
    enum item_kind kind; /* a class's line also stands for its line in preloaded-classes */
    const struct entry *entries;
    size_t count;
};

struct catalog {
    const struct subject *subject;
    const struct choice *choice;
    struct criteria criteria; /* a copy, which may be changed between verdicts */
    struct dex_totals totals;
    struct judge judge;
    VEC(struct entry) entries;
    VEC(struct line) lines; /* by name */
    struct arena names;
};

struct finding {
    struct item item;
    struct verdict verdict;
    bool selected;
};

/*
 * Surveys one file of a census, as yet without lines. `count_packages` is for
 * finding_describe(). The catalog needs catalog_close() even after a failure.
 */
bool catalog_add_up(struct catalog *catalog, const struct subject *subject,
                    const struct choice *choice, const struct merge_counts *counts,
                    bool count_packages, struct error *error);
/* Lists the lines that `wanted` takes by their names, or all for NULL. */
typedef bool name_filter(void *context, const char *name);
bool catalog_list(struct catalog *catalog, name_filter *wanted, void *context, struct error *error);
/* Both of those, for the subject's own file and census. */
bool catalog_open(struct catalog *catalog, const struct subject *subject, struct error *error);
/* Returns `ok`, unless memory ran out while judging. */
bool catalog_close(struct catalog *catalog, bool ok, struct error *error);

/* "" if it has none. It lasts until the catalog's next call. */
const char *catalog_name(struct catalog *catalog, const struct item *item);
struct finding catalog_judge_item(struct catalog *catalog, struct item item);
/* The first entry that is admitted, or else the one with most votes. */
struct finding catalog_judge(struct catalog *catalog, const struct line *line, enum item_kind kind);
/* Whether the line has a verdict of this kind. */
bool catalog_judges(const struct catalog *catalog, const struct line *line, enum item_kind kind);
/* What the line adds to a selection that has it. */
struct amount catalog_weigh(const struct catalog *catalog, const struct line *line,
                            enum item_kind kind);
/* What it adds under the present criteria. */
struct amount catalog_measure(struct catalog *catalog, const struct line *line);

/* The fields that search and why share. `spare` is memory to reuse, which the caller checks. */
void finding_describe(struct catalog *catalog, const struct finding *finding, struct buffer *spare,
                      cJSON *object);

/* With votes or without. */
struct item item_at(const struct dex_total *unit, enum item_kind kind, uint32_t index);
/* Of all its entries. */
int64_t catalog_votes(const struct line *line);

/* A type of `from`, as `to` numbers it; RECEIVER_NONE if that lacks its name. */
uint32_t items_renumber(const struct items *from, uint32_t type, const struct items *to);

static inline uint32_t tally_votes(const struct tally *tally, enum item_kind kind, size_t at)
{
    return kind == ITEM_METHOD ? tally->method_votes.at[at].any
                               : tally->fact_votes[FACTS_CLASSES].at[at];
}

#endif
