/*
 * A draft is an upload on its way to the store: its samples, united with those that are stored.
 * It belongs to one thread at a time.
 */
#ifndef FLEETPROF_INGEST_DRAFT_H
#define FLEETPROF_INGEST_DRAFT_H

#include "ingest/ingest.h"
#include "tally/stream_kind.h"

/* The most that an ordinary worker takes on. Anything larger waits for the one heavy worker. */
enum {
    LIGHT_INFLATED_BYTES = 16 << 20,
    LIGHT_ITEMS = 2 << 20,
    LIGHT_TEXT_BYTES = 1 << 20,
    LIGHT_NAMES_BYTES = 4 << 20,  /* of a file whose items bear their own names */
    LIGHT_SAMPLE_BYTES = 1 << 20, /* one that is stored already */
    LIGHT_DRAFT_BYTES = 32 << 20,
};

/* Memory that a worker reuses from one upload to the next. Starts zeroed. */
struct worker_scratch {
    struct buffer sample; /* the one being encoded or united */
    struct buffer added;
    struct scratch scratch;
    bool heavy; /* the light limits do not apply */
};

void worker_scratch_fini(struct worker_scratch *worker);

/* Fails with ERROR_TOO_LARGE if the work is not light and so has to move to the heavy worker. */
bool worker_check_weight(const struct worker_scratch *worker, bool is_light, struct error *error);

enum {
    MAX_DRAFTS_AT_ONCE = 64
};

struct draft {
    struct upload *upload;
    struct upload_record record;
    struct arena arena; /* for all that the record does not borrow from the upload */
    bool has_followers; /* its worker is about to hand over more */
};

/* If it has failed, the upload's error says why. The draft is then the handler's. */
typedef void draft_handler(struct draft *draft, bool ok);

/*
 * Fills each draft, which is zeroed but for its upload, and that upload's answer. They share their
 * reads of the store. Each is handed over as soon as it is ready, and needs draft_fini() in any
 * case.
 */
void drafts_prepare(struct draft *const *drafts, size_t count, struct store *store,
                    struct worker_scratch *worker, draft_handler *hand_over);
/* The memory that it takes until it is committed. */
size_t draft_bytes(const struct draft *draft);
/* Leaves it zeroed but for its upload. */
void draft_fini(struct draft *draft);

/* The rest is for the `decode` function of each kind. */

struct decoding {
    const struct upload *upload;
    struct store *store;
    struct worker_scratch *worker;
    struct draft *draft;
    cJSON *answer;                   /* for whatever the sender should know */
    struct preparation *preparation; /* for draft.c */
};

/* Sends the samples to a stream of this kind. Without this call, the upload is an empty one. */
void decode_choose_stream(const struct decoding *decoding, const char *kind);
/* Whether the policy lets the package be stored. `package` may be NULL. */
bool decode_keeps_package(const struct decoding *decoding, const char *package);
/* Checks a package that is to follow the colon in a key. */
bool decode_check_package(const char *package, struct error *error);
/* Adds what is in the worker's `sample`, and empties that. It copies the key. */
bool decode_add_sample(const struct decoding *decoding, const char *key, struct dex_id dex,
                       struct error *error);
/*
 * A large file need not encode samples that would only be decoded again, to be united. It promises
 * all of them instead, no two with the same key, and makes each as its stored one is read. That
 * takes a read of the store which no other upload shares.
 */
struct sample_source {
    bool (*encode)(void *self, size_t number, struct buffer *sample, struct error *error);
    /* As a kind's `unite`. */
    bool (*unite)(void *self, size_t number, struct span old, struct buffer *united,
                  struct buffer *added, struct error *error);
    void *self;
};

/* Whether the device is a member of the chosen stream already. */
bool decode_has_member(const struct decoding *decoding);
bool decode_promise_sample(const struct decoding *decoding, const char *key, struct dex_id dex,
                           size_t number, struct error *error);
bool decode_keep_promises(const struct decoding *decoding, const struct sample_source *source,
                          struct error *error);

/* Tells the sender how many samples the policy has dropped. */
void decode_note_dropped(const struct decoding *decoding, size_t samples);

#endif
