/* Makes the files of a merge of ART profiles, boot or regular. */
#ifndef FLEETPROF_KINDS_ART_SELECT_FILES_H
#define FLEETPROF_KINDS_ART_SELECT_FILES_H

#include "merge/merge.h"

bool add_art_files(struct merge *merge, struct error *error);

#endif
