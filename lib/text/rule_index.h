/*
 * Finds the rules that name a class or a method: first among the distinct class patterns, then
 * among the member patterns of each one that matched. An index belongs to one thread at a time.
 */
#ifndef FLEETPROF_TEXT_RULE_INDEX_H
#define FLEETPROF_TEXT_RULE_INDEX_H

#include "base/vec.h"
#include "text/rule.h"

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

/* ERROR_TOO_LARGE if the steps are too many for the names. */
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

/* What rules.h hands out. */
struct rules {
    VEC_FIELDS(struct rule); /* in the file's order */
    struct arena arena;
    struct rule_index index;
};

#endif
