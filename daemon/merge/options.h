/*
 * Reads and writes a merge's options, by the table of the kind that they ask for. The options own
 * their text, but may borrow from the document until they are freed. One thread at a time.
 */
#ifndef FLEETPROF_MERGE_OPTIONS_H
#define FLEETPROF_MERGE_OPTIONS_H

#include "api/merge_options.h"
#include "tally/stream_kind.h"

/* Each of these allocates the kind's struct. It needs options_free() even after a failure. */

/* For an element of the configuration's "jobs". */
bool options_read_job(struct merge_options **options, const cJSON *object, struct error *error);
/* For a merge or a question. `asked` has those of the options that it gave, and did not inherit. */
bool options_read(struct merge_options **options, const cJSON *object, const cJSON *asked,
                  struct error *error);

/* Accepts NULL. */
void options_free(struct merge_options *options);

static inline const struct stream_kind *options_kind(const struct merge_options *options)
{
    return stream_kind_for(options->boot_image_merge, options->format);
}

struct option_name {
    char text[64];
};

/* As a command line spells the key of a row: "--min-devices" for "min_devices". */
struct option_name option_name_of(const char *key);

/* The row of the first kind that has such an option; NULL if none has. */
const struct field *option_find(const char *key);

/* Whether the value asks for nothing, so that it does no harm where the option does not apply. */
bool option_asks_nothing(const struct field *field, const cJSON *value);

/* Adds every option that can change a result to `object`. */
void options_write(const struct merge_options *options, cJSON *object);
/* The same, with the content of the loaded files, as options_read() takes it. */
void options_write_whole(const struct merge_options *options, cJSON *object);

#endif
