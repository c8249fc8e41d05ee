/* Checks and decodes the records of one group, in any version. */
#ifndef FLEETPROF_ART_READ_GROUP_H
#define FLEETPROF_ART_READ_GROUP_H

#include "art/reader.h"

/* Fills the empty `items` in normal form. Their names live as long as the reader. */
bool read_group(struct reader *reader, size_t group, struct items *items, struct error *error);

#endif
