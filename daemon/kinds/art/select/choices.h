/*
 * The selections that a merge's outputs stand for: one over each output's boot jars or app, and one
 * for each of its system server jars. Zeroed at first. They borrow from the inputs, and must not
 * move. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_SELECT_CHOICES_H
#define FLEETPROF_KINDS_ART_SELECT_CHOICES_H

#include "kinds/simpleperf/measure.h"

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
    /* What else the verdicts turn on: the last result's files for margins, and measured weights. */
    VEC(struct option_file) baselines;
    struct measurement measurement;
    bool measured;
    struct arena arena;
};

/* Parses the outputs' files, and those of the last result where a margin needs them. */
bool choices_make(struct choices *choices, struct tx *tx, const struct inputs *inputs,
                  struct error *error);
void choices_fini(struct choices *choices);
/* Fills `measurement`, unless --admit-costly has done so. */
bool choices_measure(struct choices *choices, struct tx *tx, const struct inputs *inputs,
                     struct error *error);
/* After judging. If it fails, a file's patterns were too slow, and the verdicts are wrong. */
bool choices_check_pace(const struct choices *choices, struct error *error);

/* Parses each output's files as choices_make() would, to find their faults. */
bool choices_check_files(const struct merge_options *options, struct error *error);

#endif
