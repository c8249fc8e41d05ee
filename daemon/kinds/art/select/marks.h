/*
 * Marks the lines that a profile has, among those that have votes, and measures the profile. Its
 * files may come from anywhere, so they can name what has no votes, or nothing at all.
 *
 * Marks borrow the totals and the lines. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_SELECT_MARKS_H
#define FLEETPROF_KINDS_ART_SELECT_MARKS_H

#include "kinds/art/select/lines.h"

struct marks {
    const struct dex_totals *totals;
    const struct named_lines *lines;
    const bool *in_scope;
    VEC(uint8_t) kinds; /* by line: a bit for each kind of item that the profile has it as */

    /* Each name counts once, and a wildcard as the names that it stands for. */
    int64_t items[ITEM_KIND_COUNT];
    int64_t code_bytes;
    int64_t unknown_lines;   /* that name nothing in the code */
    int64_t other_jar_lines; /* that name something outside the scope */

    struct intern_table unlisted[ITEM_KIND_COUNT]; /* its names that are not among the lines */
    struct buffer name;
    size_t place; /* of the line that was found last */
};

/* A part of some votes. */
struct covered {
    int64_t part;
    int64_t whole;
};

/* To four decimals; 0 of no votes. */
double covered_percent(struct covered covered);

/* Starts with no line marked. The marks need marks_fini() even after a failure. */
bool marks_init(struct marks *marks, const struct dex_totals *totals,
                const struct named_lines *lines, const bool *in_scope, struct error *error);
/* Accepts zeroed marks. */
void marks_fini(struct marks *marks);

/* These three add to the profile. The text is a text profile, or else its `preloaded` classes. */
bool marks_add_text(struct marks *marks, struct span text, bool preloaded, struct error *error);
bool marks_add_name(struct marks *marks, const char *name, enum item_kind kind,
                    struct error *error);
/* All that the judge selects of this kind. Its totals are the marks'. */
void marks_add_selection(struct marks *marks, struct judge *judge, enum item_kind kind);

static inline bool marks_have(const struct marks *marks, const struct named_line *line,
                              enum item_kind kind)
{
    return marks->kinds.at[line - marks->lines->at] & (1U << kind);
}

/* Also for a name that has no votes. */
bool marks_have_name(const struct marks *marks, const char *name, enum item_kind kind);

/* The votes for the marked lines of this kind, and those for all lines that could be. */
struct covered marks_cover(const struct marks *marks, enum item_kind kind);

#endif
