/* Makes the files of a merge of ART profiles, boot or regular. */
#ifndef FLEETPROF_JOBS_ART_FILES_H
#define FLEETPROF_JOBS_ART_FILES_H

#include "jobs/merge.h"

bool add_art_files(struct merge *merge, struct error *error);

#endif
