/*
 * Finds the devices whose samples are so unlike the fleet's that they could make a result by
 * themselves. It reads only the members' rosters and sizes. One thread at a time.
 */
#ifndef FLEETPROF_MERGE_OUTLIERS_H
#define FLEETPROF_MERGE_OUTLIERS_H

#include "merge/counting.h"

/*
 * Compares all of the counting's members, whatever their labels, by the slots that can count. It
 * appends to `found` each outlier's device and reason, which lives in the counts' arena. A device
 * may be listed for several reasons, the plainest first.
 */
bool outliers_find(const struct counting *counting, struct aside_rows *found, struct error *error);

#endif
