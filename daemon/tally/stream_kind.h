/*
 * A stream's kind says what its blobs mean. The store, the journal and the fold treat them as
 * opaque, and come here to unite and count them. Kinds are constant; any thread may use them.
 */
#ifndef FLEETPROF_TALLY_STREAM_KIND_H
#define FLEETPROF_TALLY_STREAM_KIND_H

#include "kinds/art/count/counter.h"
#include "kinds/art/count/unite.h"

/* Memory that a kind may reuse between calls. Starts zeroed; one thread at a time. */
struct scratch {
    struct uniter uniter;
    struct counter counter;
    struct tally sum;
};

struct stream_kind {
    const char *name;
    bool spans_packages; /* a build has one such stream, and its keys' annotations name packages */
    bool bears_names;    /* its items need no registered code, and mean the same in any build */
    /* Appends the union and what is new in it, or nothing to either if nothing is new. */
    bool (*unite)(struct scratch *scratch, struct span old, struct span more, struct buffer *united,
                  struct buffer *added, struct error *error);
    /* Appends the tally that the terms add up to. */
    bool (*fold)(struct scratch *scratch, const struct term *terms, size_t count,
                 struct buffer *tally, struct error *error);
};

extern const struct stream_kind kind_boot;
extern const struct stream_kind kind_regular;
extern const struct stream_kind kind_mono;
extern const struct stream_kind kind_simpleperf;

/* ERROR_CORRUPT for a stored name that this release does not know. */
bool stream_kind_named(const char *name, const struct stream_kind **kind, struct error *error);

void scratch_fini(struct scratch *scratch);

#endif
