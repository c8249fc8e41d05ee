/* Turns an upload's body into samples, whatever kind of file it is. One thread at a time. */
#ifndef FLEETPROF_INGEST_DECODE_H
#define FLEETPROF_INGEST_DECODE_H

#include "ingest/draft.h"

struct decoding {
    const struct upload *upload;
    struct store *store;
    struct worker_scratch *worker;
    struct draft *draft;
    cJSON *answer; /* for whatever the sender should know */
};

/* Sets the record's kind, stream and version, and adds a new sample for each group. */
bool decode_upload(const struct decoding *decoding, struct error *error);

/* The rest is shared with the decoder of each type of content. */

typedef bool decoder(const struct decoding *decoding, struct span file, struct error *error);
decoder decode_art_binary, decode_art_text, decode_mono, decode_recording;

/* By the policy. `package` may be NULL. */
bool decode_keeps_package(const struct decoding *decoding, const char *package);
/* Checks a package that becomes a key's annotation. */
bool decode_check_package(const char *package, struct error *error);
/* Adds the bench's `united`. The key is in the draft's arena; NULL is a want of memory. */
bool decode_add_sample(const struct decoding *decoding, const char *key, struct dex_id dex,
                       struct error *error);
void decode_note_dropped(const struct decoding *decoding, size_t samples);

#endif
