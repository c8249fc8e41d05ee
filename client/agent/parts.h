/*
 * Divides a history's backlog into parts, each an ordinary profile. A part is small, so that the
 * agent needs little memory, the daemon no heavy worker, and a broken connection repeats little.
 *
 * Parts point into their history, whose samples must not change meanwhile. One thread.
 */
#ifndef FLEETPROF_AGENT_PARTS_H
#define FLEETPROF_AGENT_PARTS_H

#include "history.h"

struct part_entry {
    struct history_sample *sample;
    /* If not, it is listed without items, because others have receivers from its dex file. */
    bool has_backlog;
};

struct upload_part {
    size_t number;                  /* from 1 */
    VEC(struct part_entry) entries; /* all of one app and one version */
};

struct upload_parts {
    VEC_FIELDS(struct upload_part);
};

/* Fills the zeroed `parts`, and numbers each sample's part. Call parts_fini() in any case. */
bool parts_divide(struct upload_parts *parts, struct history *history,
                  const struct agent_plan *plan, struct error *error);
void parts_fini(struct upload_parts *parts);

/* Appends the part's profile, inside gzip. */
bool part_write(const struct upload_part *part, struct history *history, struct buffer *out,
                struct error *error);
/* Takes the part's samples out of the series, so that no later mark stands for them. */
void part_withdraw(const struct upload_part *part);

#endif
