/*
 * Encodes, decodes and unites samples, the compact blobs in which the store and the agent keep a
 * device's items. Any thread, but one at a time for a struct sample or a uniter.
 *
 * Equal items are encoded as equal bytes. But stored blobs may have an older encoding, which is
 * read everywhere and written nowhere. To compare stored bytes, use sample_renew() first.
 */
#ifndef FLEETPROF_ART_SAMPLE_H
#define FLEETPROF_ART_SAMPLE_H

#include "api/sample_size.h"
#include "art/call_code.h"

/* Appends sorted items. */
bool sample_encode(const struct items *items, struct buffer *out, struct error *error);

/* Replaces `items`, whose names then point into the blob. A damaged blob is ERROR_CORRUPT. */
bool sample_decode(struct span blob, struct items *items, struct error *error);
/* The same, for a blob that goes on after the sample. */
bool sample_read(struct cursor *blob, struct items *items, struct error *error);
/* As sample_decode(), but only the methods and classes, which is quicker. */
bool sample_decode_votes(struct span blob, struct items *items, struct error *error);

/* Appends just the sample's names. */
bool sample_names(struct span blob, struct strings *names, struct error *error);

/* The votes are its methods and classes. */
struct sample_size sample_measure(struct span blob);

/* Appends an old blob in today's encoding, with all that follows its sample. Nothing for others. */
bool sample_renew(struct span blob, struct buffer *out, struct error *error);

/*
 * For those who go through many samples: one whose methods stay in bits, and whose memory is reused
 * for the next. Starts zeroed.
 */
struct sample {
    struct method_bits methods;
    struct items items; /* the rest. Its list of methods is not read, and is left empty */
    struct call_coder coder;
};

void sample_fini(struct sample *sample);
/* As sample_encode() and sample_read(). */
bool sample_put(struct sample *sample, struct buffer *out, struct error *error);
bool sample_get(struct cursor *blob, struct sample *sample, struct error *error);

/* Memory that is reused from one call to the next. Starts zeroed. */
struct uniter {
    struct sample old;
    struct sample more;
    struct sample united;
    struct sample added;
    struct method_union methods;
};

void uniter_fini(struct uniter *uniter);

/* Appends the union to `united` and what is new to `added`; nothing to either if nothing is new. */
bool sample_unite(struct uniter *uniter, struct span old, struct span more, struct buffer *united,
                  struct buffer *added, struct error *error);
/* The same, for a caller that has filled `uniter->more` itself. */
bool sample_unite_more(struct uniter *uniter, struct span old, struct buffer *united,
                       struct buffer *added, struct error *error);

/*
 * To decode the union of several blobs: start with one, add the others, and finish. The items last
 * until the uniter's next use, and their names point into the blobs.
 */
bool uniter_start(struct uniter *uniter, struct span blob, struct error *error);
bool uniter_add(struct uniter *uniter, struct span blob, struct error *error);
bool uniter_finish(struct uniter *uniter, const struct items **items, struct error *error);

/* Renumbers named types for `names`, a sorted superset of the items' own. Keeps the order. */
bool items_use_names(struct items *items, const struct strings *names, struct error *error);

/* Adds just the names of `from`. */
static inline bool items_append_names(struct items *items, const struct items *from,
                                      struct error *error)
{
    return items_append(items, &(struct items){.names = from->names}, error);
}

#endif
