/* The steps of an ART merge that follow the counting. One thread at a time. */
#ifndef FLEETPROF_KINDS_ART_SELECT_FILES_H
#define FLEETPROF_KINDS_ART_SELECT_FILES_H

#include "kinds/art/count/count.h"
#include "kinds/art/select/choices.h"
#include "merge/merge.h"

/* These three are for struct stream_kind. */
bool art_check_counts(struct merge *merge, struct error *error);
bool art_add_files(struct merge *merge, struct error *error);
bool art_describe_left_out(struct merge *merge, struct left_out *left_out, struct error *error);

/* Whether --min-matched-percent holds the merge. */
bool art_matches_too_few(const struct inputs *inputs, const struct merge_counts *counts);

/* Add to the report before any file is made, and once all are. */
void warn_of_inputs(struct merge *merge);
bool warn_of_outputs(struct merge *merge, struct error *error);

/* Adds boot.prof: the union of the packages that may be named and that ART has room for. */
bool add_boot_union(struct merge *merge, struct error *error);

/* Adds primary.prof in `folder`, and on request a .dm for each APK. */
bool add_app_profile(struct merge *merge, const char *folder, const struct profile *profile,
                     struct error *error);

#endif
