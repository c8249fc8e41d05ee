/*
 * Divides a history's backlog into parts, each an ordinary profile. A part is small, so that the
 * agent needs little memory, the daemon no heavy worker, and a broken connection repeats little.
 *
 * Parts point into their history, whose samples must not change meanwhile. One thread.
 */
#ifndef FLEETPROF_AGENT_PARTS_H
#define FLEETPROF_AGENT_PARTS_H

#include "history.h"

struct upload_part {
    size_t number; /* from 1 */
    /*
     * All have one app and one version. Those with this part's number bring their backlog. The rest
     * are listed without items, because the others have receivers from their dex files.
     */
    VEC(struct history_sample *) samples;
};

struct upload_parts {
    VEC_FIELDS(struct upload_part);
};

/* Fills the zeroed `parts`, and numbers each sample's part. Call parts_fini() in any case. */
bool parts_divide(struct upload_parts *parts, struct history *history, struct error *error);
void parts_fini(struct upload_parts *parts);

/* Appends the part's profile, inside gzip. */
bool part_write(const struct upload_part *part, struct history *history, struct buffer *out,
                struct error *error);
/* Takes the part's samples out of the series, so that no later mark stands for them. */
void part_withdraw(const struct upload_part *part);

#endif
