/* The questions about Mono profiles; docs/api.md has their answers. One thread at a time. */
#ifndef FLEETPROF_KINDS_MONO_QUESTIONS_H
#define FLEETPROF_KINDS_MONO_QUESTIONS_H

#include "mono/options.h"
#include "query/diff.h"
#include "query/subject.h"

static inline const struct mono_options *mono_options_of(const struct inputs *inputs)
{
    return (const struct mono_options *)inputs->options;
}

/* For struct stream_kind. */
extern const struct answerer mono_answerers[];
bool mono_claims_file(struct span file);
bool mono_compare(struct diff *diff, struct error *error);

#endif
