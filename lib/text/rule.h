/* The syntax of one line of a text profile. Any thread. */
#ifndef FLEETPROF_TEXT_RULE_H
#define FLEETPROF_TEXT_RULE_H

#include "base/arena.h"
#include "base/buffer.h"

/*
 * Patterns over names: "**" is any run, "*" any run without "/" or ";", and "?" one character other
 * than these two, "$" and "-". A sorted list of them finds those that match a name without trying
 * the rest. Any thread.
 */

#define WILDCARDS "*?"

/* Of a pattern that has a wildcard. */
enum {
    PATTERN_MAX_BYTES = 1024
};

/* Borrows its text. */
struct pattern {
    const char *text;
    uint32_t size;
    uint32_t head; /* bytes before the first wildcard; the size if there is none */
};

struct pattern pattern_of(const char *text);

static inline bool pattern_is_literal(struct pattern pattern)
{
    return pattern.head == pattern.size;
}

/* By head, then by the rest. */
int pattern_compare(struct pattern a, struct pattern b);

/* Takes at most the product of both sizes in steps, and adds those it took to `*steps`. */
bool wildcard_matches(struct pattern pattern, struct span name, uint64_t *steps);

struct pattern_entry {
    struct pattern pattern;
    uint32_t shorter; /* the nearest earlier entry whose head starts this one's, from 1; or 0 */
    uint32_t first;   /* from here on the fields are the caller's */
    uint32_t count;
    uint32_t flags;
};

/* Fills in `shorter`, in entries sorted by pattern_compare(). */
void patterns_link(struct pattern_entry *entries, size_t count);

struct pattern_search {
    struct pattern_entry *entries;
    struct span name;
    uint32_t next;
};

struct pattern_search patterns_search(struct pattern_entry *entries, size_t count,
                                      struct span name);
/* The next entry that matches the name, or NULL. */
struct pattern_entry *patterns_next(struct pattern_search *search, uint64_t *steps);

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
