/* Every kind of stream. Each is defined in the kind.c of its folder. */
#include "tally/stream_kind.h"

extern const struct stream_kind kind_boot, kind_regular, kind_mono, kind_simpleperf;

const struct stream_kind *const stream_kinds[] = {&kind_boot, &kind_regular, &kind_mono,
                                                  &kind_simpleperf, NULL};
