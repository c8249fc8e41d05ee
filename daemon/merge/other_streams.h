/* Tells whoever asked for a stream that a build lacks how to ask for those it has. Any thread. */
#ifndef FLEETPROF_MERGE_OTHER_STREAMS_H
#define FLEETPROF_MERGE_OTHER_STREAMS_H

#include "store/store.h"

/*
 * Sets `*advice` to a sentence, in the arena, for each kind of the build's streams that may be the
 * one meant; a blank comes before each. It is "" if there is none, or if the key's own stream is
 * there. An app of fewer than `min_package_devices` goes unmentioned.
 */
bool advise_on_other_streams(struct tx *tx, const struct job_key *key, int64_t min_package_devices,
                             struct arena *arena, const char **advice, struct error *error);

#endif
