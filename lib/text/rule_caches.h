/* Turns the inline caches of a text line into call sites, as profman does. One thread at a time. */
#ifndef FLEETPROF_TEXT_RULE_CACHES_H
#define FLEETPROF_TEXT_RULE_CACHES_H

#include "art/items.h"
#include "dex/dex_set.h"
#include "text/rule.h"

/* Starts zeroed but for `code`, and serves one line after another. */
struct rule_caches {
    const struct dex_set *code;
    uint64_t steps; /* so far */
    /* About the last line: */
    bool usable;        /* false if profman drops the whole line for its cache */
    struct items items; /* the call sites, and with them the method whose code has the calls */
    struct buffer name; /* scratch */
};

void rule_caches_fini(struct rule_caches *caches);

/*
 * Reads the caches that `rule` gives `method`, whose name and signature are `member`. They go to
 * the inherited method if the class declares none. ERROR_TOO_LARGE past `max_items` receivers.
 */
bool rule_caches_resolve(struct rule_caches *caches, const struct rule *rule, const struct dex *dex,
                         uint32_t method, const char *member, size_t max_items,
                         struct error *error);

/* The dex file's index for the type, or else a new name in `items`, which borrows `descriptor`. */
bool type_by_descriptor(const struct dex *dex, const char *descriptor, struct items *items,
                        uint32_t *type, struct error *error);

#endif
