/* The syntax of one line of a text profile. Any thread. */
#ifndef FLEETPROF_TEXT_RULE_H
#define FLEETPROF_TEXT_RULE_H

#include "base/arena.h"

/*
 * In a pattern, "**" is any run of characters, "*" any run without "/" or ";", and "?" one
 * character other than these two, "$" and "-".
 */
#define WILDCARDS "*?"

/* The limit applies only to a pattern that has a wildcard. */
enum {
    PATTERN_MAX_BYTES = 1024
};

/* Borrows its text. */
struct rule_pattern {
    const char *text;
    uint32_t size;
    uint32_t head; /* bytes before the first wildcard; the size if there is none */
};

static inline struct rule_pattern pattern_of(const char *text)
{
    return (struct rule_pattern){text, (uint32_t)strlen(text), (uint32_t)strcspn(text, WILDCARDS)};
}

static inline bool pattern_is_literal(struct rule_pattern pattern)
{
    return pattern.head == pattern.size;
}

/* Letter n stands for the method flag 1 << n. */
#define FLAG_LETTERS "HSP"
#define MISSING_TYPES_MARK "missing_types"
#define MEGAMORPHIC_MARK "megamorphic_types"

struct rule {
    const char *text;
    const char *package; /* NULL without an annotation */
    struct rule_pattern type;
    /*
     * "name(arguments)result". It is "" on a class line and "**" for "->*", so that these two,
     * and no others, match the empty name.
     */
    struct rule_pattern member;
    const char *caches; /* what follows the "+", or "" */
    size_t number;
    uint32_t flags;
    bool matched;
};

static inline bool rule_is_literal(const struct rule *rule)
{
    return pattern_is_literal(rule->type) && pattern_is_literal(rule->member);
}

/* ERROR_BAD_FILE unless the package can stand both in "{package}" and in a key. */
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
