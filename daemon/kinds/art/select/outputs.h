/*
 * An ART merge has one output, or several named ones. This checks their options, loads their files,
 * and fits them to the code: which jars each one covers, and the defaults that follow from that.
 * One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_SELECT_OUTPUTS_H
#define FLEETPROF_KINDS_ART_SELECT_OUTPUTS_H

#include "kinds/art/count/sources.h"
#include "merge/ruling.h"

/* These three are for struct stream_kind. */
bool art_check_options(struct merge_options *merge, const cJSON *asked, struct error *error);
void art_write_options(const struct merge_options *merge, bool whole, cJSON *object);
bool art_settle(struct inputs *inputs, struct tx *tx, struct error *error);
/* As load_option_files() there. */
bool outputs_load_from_disk(struct merge_options *options, struct error *error);

/* Without a transaction, stored files are passed over. */
bool outputs_load_files(struct art_options *options, struct tx *tx, struct error *error);

/* Whether items of this kind have a budget. */
static inline bool output_budgets(const struct output_options *output, enum item_kind kind)
{
    if (kind == ITEM_METHOD) {
        return output->budget_methods != NOT_SET || output->budget_bytes != NOT_SET;
    }
    return kind == ITEM_PRELOADED && output->budget_preloaded != NOT_SET;
}

static inline bool output_has_budget(const struct output_options *output)
{
    return output_budgets(output, ITEM_METHOD) || output_budgets(output, ITEM_PRELOADED);
}

/* Whether the selection turns on what simpleperf measured. */
bool outputs_admit_costly(const struct art_options *options);

/* The role in which the output selects over the file; NULL if it does not. */
const char *output_role_of(const struct output_options *output, const struct dex_file_row *file);
bool output_covers_role(const struct inputs *inputs, const struct output_options *output,
                        const char *role);

#endif
