/* Makes the files of a merge of Mono profiles. */
#ifndef FLEETPROF_KINDS_MONO_FILES_H
#define FLEETPROF_KINDS_MONO_FILES_H

#include "merge/merge.h"

#define MONO_PROFILE "profile.aotprofile"
#define MONO_LISTING "aot-methods.txt"

bool check_mono_options(struct merge_options *options, struct error *error);
bool add_mono_files(struct merge *merge, struct error *error);

#endif
