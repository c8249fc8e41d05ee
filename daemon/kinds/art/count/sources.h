/*
 * Finds the registered code behind the streams of an ART merge, and lists it as the merge's code.
 * For the caller's transaction.
 */
#ifndef FLEETPROF_KINDS_ART_COUNT_SOURCES_H
#define FLEETPROF_KINDS_ART_COUNT_SOURCES_H

#include "art/options.h"
#include "merge/inputs.h"

static inline struct art_options *art_options_of(const struct inputs *inputs)
{
    return (struct art_options *)inputs->options;
}

/* As find_code() in struct stream_kind. An app's also adds the build's boot stream. */
bool art_find_boot_code(struct inputs *inputs, struct tx *tx, int64_t build, struct error *error);
bool art_find_app_code(struct inputs *inputs, struct tx *tx, int64_t build, struct error *error);

/* Fills the inputs' `code` and `own_files` from the sources, but does not open the files. */
bool art_list_code(struct inputs *inputs, struct error *error);

/* Says that `need` takes registered code, and how to register it. Returns false. */
bool art_lack_code(const struct inputs *inputs, const char *build, const char *need,
                   struct error *error);

/* Names, in words, an option of the output that works only with registered code, or NULL. */
const char *option_needing_code(const struct art_options *options,
                                const struct output_options *output);

#endif
