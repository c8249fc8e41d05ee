/*
 * An ART merge has one output, or several named ones. This checks their options, loads their files,
 * and fits them to the code: which jars each one covers, and the defaults that follow from that.
 * One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_SELECT_OUTPUTS_H
#define FLEETPROF_KINDS_ART_SELECT_OUTPUTS_H

#include "kinds/art/count/sources.h"

/* These three are for struct stream_kind. */
bool art_check_options(struct merge_options *merge, const cJSON *asked, struct error *error);
void art_write_options(const struct merge_options *merge, bool whole, cJSON *object);
bool art_settle(struct inputs *inputs, struct tx *tx, struct error *error);

/* Without a transaction, stored files are passed over. */
bool outputs_load_files(struct art_options *options, struct tx *tx, struct error *error);

/* Whether the selection turns on what simpleperf measured. */
bool outputs_admit_costly(const struct art_options *options);

/* The role in which the output selects over the file; NULL if it does not. */
const char *output_role_of(const struct output_options *output, const struct dex_file_row *file);
bool output_covers_role(const struct inputs *inputs, const struct output_options *output,
                        const char *role);

#endif
