/* The syntax of one line of a text profile. Any thread. */
#ifndef FLEETPROF_TEXT_RULE_H
#define FLEETPROF_TEXT_RULE_H

#include "base/arena.h"
#include "text/wildcard.h"

/* The letter of flag 1 << n is at n. */
#define FLAG_LETTERS "HSP"
#define MISSING_TYPES_MARK "missing_types"
#define MEGAMORPHIC_MARK "megamorphic_types"

struct rule {
    const char *text;
    const char *package; /* NULL without an annotation */
    struct pattern type;
    /*
     * "name(arguments)result". It is "" on a class line and "**" for "->*", so that these two,
     * and no others, match the empty name.
     */
    struct pattern member;
    const char *caches; /* what follows the "+", or "" */
    size_t number;
    uint32_t flags;
    bool matched;
};

/* Takes a line from lines_next(), and keeps its text in `arena`. */
bool rule_parse(struct span line, struct arena *arena, struct rule *rule, struct error *error);

static inline bool rule_is_literal(const struct rule *rule)
{
    return pattern_is_literal(rule->type) && pattern_is_literal(rule->member);
}

/* Whether "{package}" can stand before a line, and the package in a key. */
bool annotation_check(const char *package, struct error *error);

/* The inline cache of the calls on one declared type. */
struct cache_text {
    struct span declared;  /* empty in the older form */
    struct span receivers; /* one of the marks, or descriptors joined by commas */
};

/* Takes the first cache from `*caches`, which starts as a rule's. False at the end. */
bool rule_next_cache(const char **caches, struct cache_text *cache);
/* Takes the first of `*receivers`. False at the end. */
bool rule_next_receiver(struct span *receivers, struct span *receiver);

#endif
