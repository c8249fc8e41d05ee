/*
 * The lines that one text file could have: each name that has votes, or that a rule includes.
 * Several dex files may hold one name. Its line has the votes of all of their items, and is
 * selected if any of them is.
 *
 * A zeroed list is empty. It fits any totals of the same counts. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_SELECT_LINES_H
#define FLEETPROF_KINDS_ART_SELECT_LINES_H

#include "kinds/art/select/verdict.h"

struct listed_item {
    const char *name;
    size_t unit; /* by number */
    struct item item;
};

struct named_line {
    const char *name;    /* first, for strings_compare() */
    enum item_kind kind; /* a class's line also stands for its line in preloaded-classes */
    const struct listed_item *items; /* one for each dex file that has the name */
    size_t count;
};

struct named_lines {
    VEC_FIELDS(struct named_line); /* by name */
    VEC(struct listed_item) items;
    struct arena arena;
};

/* An item with its verdict. */
struct finding {
    struct item item;
    struct verdict verdict;
    bool selected; /* its file has a line for it */
};

/* Lists the lines of the judge's totals whose names `wanted` accepts, or all if it is NULL. */
typedef bool name_filter(void *context, const char *name);
bool lines_list(struct named_lines *lines, struct judge *judge, name_filter *wanted, void *context,
                struct error *error);
void lines_fini(struct named_lines *lines);

/* Returns NULL if there is no such line. */
static inline const struct named_line *lines_find(const struct named_lines *lines, const char *name)
{
    return vec_find(lines, &name, strings_compare);
}

/* The same, but quicker for names in order. `*place` starts at 0, and follows the finds. */
const struct named_line *lines_find_next(const struct named_lines *lines, const char *name,
                                         size_t *place);

/* The item's descriptor, until the judge's next call; "" if it can have no line. */
const char *line_name_of(struct judge *judge, const struct item *item);

struct finding finding_of_item(struct judge *judge, struct item item);
/* The line's first item that is selected, or else the one with most votes. */
struct finding finding_of_line(struct judge *judge, const struct named_line *line,
                               enum item_kind kind);

/* One of the line's items, as these totals have it. */
struct item line_item(const struct dex_totals *totals, const struct named_line *line, size_t number,
                      enum item_kind kind);
int64_t line_votes(const struct dex_totals *totals, const struct named_line *line);
/* Those of a method's votes that have the letter S; 0 for a class. */
int64_t line_startup_votes(const struct dex_totals *totals, const struct named_line *line);
/* The size of a method's instructions; 0 for a class. */
int64_t line_code_bytes(const struct dex_totals *totals, const struct named_line *line);

/* Whether the line can stand for an item of this kind. */
static inline bool line_is_for(const struct named_line *line, enum item_kind kind)
{
    return (line->kind == ITEM_METHOD) == (kind == ITEM_METHOD);
}

#endif
