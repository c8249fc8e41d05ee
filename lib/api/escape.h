/* Appends strangers' text to documents, so that it stays text there. Any thread. */
#ifndef FLEETPROF_API_ESCAPE_H
#define FLEETPROF_API_ESCAPE_H

#include "base/buffer.h"

/* One field. What a spreadsheet would take for a formula gets an apostrophe in front. */
void csv_append(struct buffer *out, const char *text);

/* For a paragraph, a heading or a table's cell. */
void markdown_append(struct buffer *out, const char *text);

#endif
