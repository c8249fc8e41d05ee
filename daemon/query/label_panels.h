/*
 * Chooses a few devices to stand for each label, so that a question can say something about labels
 * without reading the whole fleet. The same devices and labels give the same choice. Any thread.
 */
#ifndef FLEETPROF_QUERY_LABEL_PANELS_H
#define FLEETPROF_QUERY_LABEL_PANELS_H

#include "store/store.h"

struct label_panel {
    const char *label;  /* KEY=VALUE */
    struct ids devices; /* all that have it, in an order that has nothing to do with them */
    size_t chosen;      /* the first this many stand for it */
};

struct label_panels {
    VEC_FIELDS(struct label_panel); /* the most common label first */
    struct ids devices;             /* all that were chosen, sorted */
};

/*
 * Fills the zeroed panels, in `arena`, from these sorted devices. A label of just one of them would
 * point to that device, and one of them all says nothing, so neither gets a panel. No panel
 * has fewer than `least` devices.
 */
bool label_panels_choose(struct label_panels *panels, struct tx *tx, struct id_rows devices,
                         size_t least, struct arena *arena, struct error *error);

#endif
