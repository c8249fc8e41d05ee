/*
 * Finds the rules that name a class or a method: first among the distinct class patterns, then
 * among the member patterns of each one that matched. An index belongs to one thread at a time.
 */
#ifndef FLEETPROF_TEXT_RULE_INDEX_H
#define FLEETPROF_TEXT_RULE_INDEX_H

#include "base/vec.h"
#include "text/rule.h"

/* Takes at most the product of both sizes in steps, and adds those it took to `*steps`. */
bool wildcard_matches(struct rule_pattern pattern, struct span name, uint64_t *steps);

/* One distinct pattern in a sorted list. */
struct pattern_entry {
    struct rule_pattern pattern;
    uint32_t shorter; /* the nearest earlier entry whose head starts this one's, from 1; or 0 */
    uint32_t first;   /* with `count`, the range of members or rules that have this pattern */
    uint32_t count;
    uint32_t flags; /* for the index's owner; starts as zero */
};

struct pattern_search {
    struct pattern_entry *entries;
    struct span name;
    uint32_t next; /* the entry to try next, from 1; or 0 at the end */
};

/* A zeroed index is empty. Its owner pushes onto `rules`, then calls rule_index_build(). */
struct rule_index {
    VEC(struct rule *) rules;             /* borrowed */
    VEC(struct pattern_entry) members;    /* each a range of `rules` */
    VEC(struct pattern_entry) types;      /* each a range of `members` */
    VEC(struct pattern_entry *) selected; /* of `types` */
    uint64_t steps;                       /* of matching, so far */
    uint64_t names;                       /* that its owner has looked up, so far */
};

void rule_index_fini(struct rule_index *index);
bool rule_index_build(struct rule_index *index, struct error *error);

/* ERROR_TOO_LARGE if the steps are too many for the names. Also fails if the budget is spent. */
bool rule_index_check_pace(const struct rule_index *index, struct error *error);

/* Selects the class that searches are about. False if no rule can name it or its methods. */
bool rule_index_select(struct rule_index *index, struct span descriptor);

struct rule_search {
    struct span member; /* "name(arguments)result", or empty for the class itself */
    size_t next_type;   /* these two start zeroed */
    struct pattern_search members;
};

/* The next range of `rules` that names the member of the selected class, or NULL. */
struct pattern_entry *rule_index_next(struct rule_index *index, struct rule_search *search);

/* Opaque outside lib/text. */
struct rules {
    VEC_FIELDS(struct rule); /* in the file's order */
    struct arena arena;
    struct rule_index index;
};

#endif
