/* An upload on its way to the store. It belongs to one thread at a time. */
#ifndef FLEETPROF_INGEST_DRAFT_H
#define FLEETPROF_INGEST_DRAFT_H

#include "base/json.h"
#include "ingest/ingest.h"
#include "tally/stream_kind.h"

/* The most that an ordinary worker takes on. */
enum {
    LIGHT_INFLATED_BYTES = 16 << 20,
    LIGHT_ITEMS = 2 << 20,
    LIGHT_TEXT_BYTES = 1 << 20,
    LIGHT_SAMPLE_BYTES = 1 << 20, /* one that is stored already */
    LIGHT_DRAFT_BYTES = 32 << 20,
};

/* Memory that a worker reuses from one upload to the next. Starts zeroed. */
struct worker_scratch {
    struct items items;
    struct buffer united;
    struct buffer added;
    struct scratch scratch;
    bool heavy; /* the light limits do not apply */
};

void worker_scratch_fini(struct worker_scratch *worker);

/* ERROR_TOO_LARGE if the work has to move to the heavy bench. */
static inline bool worker_check_weight(const struct worker_scratch *worker, bool is_light,
                                       struct error *error)
{
    return is_light || worker->heavy || error_set(error, ERROR_TOO_LARGE, "past a light limit");
}

struct draft {
    struct upload_record record;
    struct arena arena; /* for all that the record does not borrow from the upload */
};

/* Fills the zeroed `draft` and the upload's answer. The draft needs draft_fini() in any case. */
bool draft_prepare(struct draft *draft, struct upload *upload, struct store *store,
                   struct worker_scratch *worker, struct error *error);
/* Leaves it zeroed. */
void draft_fini(struct draft *draft);

#endif
