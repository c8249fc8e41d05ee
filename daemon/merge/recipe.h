/* What a merge does with each kind of stream. Recipes are constant; any thread may use them. */
#ifndef FLEETPROF_MERGE_RECIPE_H
#define FLEETPROF_MERGE_RECIPE_H

#include "tally/stream_kind.h"

struct merge;
struct merge_options;

struct recipe {
    const struct stream_kind *kind;
    const char *format; /* the --format that asks for this kind; NULL if that is a version */
    const char *advice; /* how to ask for this kind, for whoever asked for another */
    /* The options that it takes beside the common ones, ending in NULL; NULL for ART's. */
    const char *const *keys;
    bool (*check)(struct merge_options *options, struct error *error); /* may be NULL */
    /* Adds the result's files, or concludes that there is none. */
    bool (*add_files)(struct merge *merge, struct error *error);
};

/* `format` may be NULL. */
const struct recipe *recipe_for(bool boot_image_merge, const char *format);
/* NULL if no kind has this name. */
const struct recipe *recipe_of_kind(const char *kind);
const struct recipe *recipe_of(const struct stream_kind *kind);
bool recipe_takes(const struct recipe *recipe, const char *key);
/* An option that would be ignored means that the merge is not the one that was meant. */
bool recipe_check_key(const struct recipe *recipe, const char *key, struct error *error);

#endif
