/*
 * Walks the lines of a file that is too large to hold in memory. A line ends in LF, CRLF or CR.
 * Set `file`, which stays the caller's, and zero the rest. One thread at a time.
 */
#ifndef FLEETPROF_BASE_LINE_STREAM_H
#define FLEETPROF_BASE_LINE_STREAM_H

#include <stdio.h>

#include "base/buffer.h"

struct line_stream {
    FILE *file;
    struct buffer window; /* a part of the file */
    size_t next;          /* where the next line starts in it */
    bool after_return;    /* the last line ended in CR, so an LF may belong to it */
};

void line_stream_fini(struct line_stream *stream);

/*
 * Gives the next line without its ending, until the next call; `line->data` is NULL after the last.
 * ERROR_TOO_LARGE for a line past LINE_MAX_BYTES.
 */
bool line_stream_next(struct line_stream *stream, struct span *line, struct error *error);

#endif
