/*
 * Runs the pipeline on toy kinds, which take the place of daemon/kinds/kinds.c at link time.
 *
 * A toy file is words: its kind, and then keys, each followed by its items, as in "all k:p a b".
 * The kinds are "app", "all", which spans packages, and "alt", which has a --format. An item that
 * starts with "C" is a class, and "!" is a fault. A result lists the items that have "min_votes".
 *
 * Options are the members of a JSON object, with single quotes. Failures are asserted, and what is
 * returned lasts until toy_finish().
 */
#ifndef FLEETPROF_TESTS_DAEMON_MERGE_TOY_H
#define FLEETPROF_TESTS_DAEMON_MERGE_TOY_H

#include "daemon/store/rig.h"
#include "merge/merge.h"

#define APP "'build': 'b', 'package': 'p'"
#define ALL "'build': 'b', 'boot_image_merge': true"
#define TEXT(...) arena_printf(&rig.arena, __VA_ARGS__)

extern struct rig rig;

void toy_start(void);
void toy_finish(void);

/* Returns the error's message, or the answer as "kind|samples|changed|dropped|worker". */
const char *toy_try(struct upload upload);
void toy_send(const char *build, const char *device, const char *package, const char *file);

cJSON *toy_parse(const char *members);
struct merge_options *toy_options(const char *members);
/* Returns the report. */
cJSON *toy_merge(const char *options, int64_t min_package_devices);
/* Counts as a merge would now. */
const struct merge_counts *toy_count(const char *options);

/* Such as "k:p(2) a=2 b=1; ": each column's key, package and samples, and its items' votes. */
const char *toy_columns(const struct merge_counts *counts);
/* The values of these members, with "|" between them. `keys` has blanks between the names. */
const char *toy_pick(const cJSON *object, const char *keys);

#endif
