/*
 * The naive model of counting. A bag holds a word for each vote, so a sample is a bag without
 * repeats and a tally is its samples' bags poured together. Words last until the test ends.
 */
#ifndef FLEETPROF_TESTS_DAEMON_KINDS_ART_BAG_H
#define FLEETPROF_TESTS_DAEMON_KINDS_ART_BAG_H

#include "kinds/art/count/tally.h"
#include "support/random.h"
#include "support/suite.h"

/* libcheck writes to a file at each assertion, which is too slow for every item. */
#define REQUIRE(condition) ((condition) ? (void)0 : ck_abort_msg("%s is false", #condition))

/* Each word starts with `prefix`. */
void bag_add_sample(struct strings *bag, const char *prefix, struct span sample);
void bag_add_items(struct strings *bag, const char *prefix, const struct items *items);
void bag_add_tally(struct strings *bag, const char *prefix, struct span tally);
void bag_pour(struct strings *bag, const struct strings *more);
/* Frees both. */
void assert_same_bags(struct strings *actual, struct strings *expected);

/* Replaces `items` with up to `most` of each kind, in normal form. Indexes are below `range`. */
void random_items(uint64_t *seed, uint32_t most, uint32_t range, struct items *items);
/* The same as a blob, which lasts until the test ends. */
struct span random_sample(uint64_t *seed, uint32_t most, uint32_t range);

#endif
