/* Shows all that one group of a profile holds, for people or for programs. */
#ifndef FLEETPROF_TOOL_DESCRIBE_H
#define FLEETPROF_TOOL_DESCRIBE_H

#include "art/profile.h"
#include "text/text_write.h"

/* Both append only printable text. An item has a name if `source` gives it one. */
bool describe_as_text(const struct group *group, const struct named_items *source,
                      struct buffer *out, struct error *error);
bool describe_as_json(const struct group *group, const struct named_items *source,
                      struct buffer *out, struct error *error);

#endif
