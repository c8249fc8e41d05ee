/* Compares ART's text files. One thread at a time. */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_DIFF_H
#define FLEETPROF_KINDS_ART_QUESTIONS_DIFF_H

#include "query/diff.h"
#include "store/code.h"

/* These two are for struct stream_kind. */
bool art_compare(struct diff *diff, struct error *error);
bool art_find_counterpart(const struct diff *diff, struct counterpart_search *search,
                          struct error *error);

/*
 * The dex file that defines the class in a method's name, a descriptor or a dotted name. An array
 * goes by its elements. Returns NULL if there is none, or if an append to `spare` fails.
 */
const struct named_dex *find_dex_of_name(const struct code *code, struct span name,
                                         struct buffer *spare);

#endif
