/*
 * The selections that a merge's outputs stand for: one over each output's boot jars or app, and one
 * for each of its system server jars. They belong to the inputs. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_SELECT_CHOICES_H
#define FLEETPROF_KINDS_ART_SELECT_CHOICES_H

#include "kinds/art/select/outputs.h"
#include "kinds/simpleperf/measure.h"
#include "text/rules.h"

struct rule_sets {
    struct rules **at;
    size_t count;
};

/* What a selection asks of an item: an output's options, with their files parsed. It borrows. */
struct criteria {
    struct output_options options;
    bool for_app; /* then the threshold is `min_device_share`, a share of all devices */

    struct strings denylist; /* dotted and sorted */
    struct rule_sets include;
    struct rule_sets exclude;
    struct rule_sets restrictions;
    const struct timing *timing; /* for `costly_share` */
    /* What was selected before. The margins apply only where these are not NULL. */
    struct rules *baseline;
    const struct strings *preloaded_baseline; /* dotted and sorted */
};

/* The last of that name, or NULL. */
static inline const struct special_package *find_special(const struct special_packages *specials,
                                                         const char *package)
{
    for (size_t i = specials->count; i-- > 0;) {
        if (strcmp(specials->at[i].name, package) == 0) {
            return &specials->at[i];
        }
    }
    return NULL;
}

/* Whether a verdict may turn on this package having voted. */
static inline bool output_names_package(const struct output_options *output, const char *package)
{
    return find_special(&output->special_packages, package) ||
           find_special(&output->special_shares, package) ||
           strings_contain(&output->always_packages, package);
}

struct choice {
    const struct output_options *output;
    const char *folder;         /* "NAME/", or empty */
    const char *text_file;      /* with the folder */
    const char *preloaded_file; /* likewise; NULL unless these are boot jars */
    bool *in_scope;             /* by place in the build's own code */
    struct criteria criteria;
};

struct rule_file {
    const char *name;
    struct rules *rules;
};

struct choices {
    VEC_FIELDS(struct choice);
    VEC(struct rule_file) rules;
    VEC(struct strings) lists;
    struct measurement measurement;
    bool measured;
    struct arena arena;
};

static inline struct choices *choices_of(const struct inputs *inputs)
{
    return inputs->prepared;
}

/* The first four are for struct stream_kind. */

/* Parses the outputs' files, and those of an earlier result where a margin needs them. */
bool choices_make(struct inputs *inputs, struct tx *tx, struct error *error);
void choices_free(void *prepared);
/* Fails if a rule file's patterns were too slow to be applied in full. */
bool choices_check_pace(const struct inputs *inputs, struct error *error);
bool choices_check_files(struct merge_options *merge, struct error *error);

/* For the recordings of the builds, the package and the devices that the merge is of. */
struct measure_request weights_request(const struct inputs *inputs);
/* Fills `measurement`, unless --admit-costly has done so. */
bool choices_measure(const struct inputs *inputs, struct tx *tx, struct error *error);

#endif
