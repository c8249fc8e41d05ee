/*
 * Walks a text file as people save it: with or without a byte order mark, CRLF, blank lines,
 * extra blanks, "#" or "//" comment lines or a last newline. One thread at a time.
 */
#ifndef FLEETPROF_BASE_LINES_H
#define FLEETPROF_BASE_LINES_H

#include <stdio.h>

#include "base/buffer.h"
#include "base/cursor.h"

enum {
    LINE_MAX_BYTES = 1 << 20
};

struct lines {
    struct cursor rest; /* borrows the text */
    size_t number;      /* of the line last returned, from 1 */
};

/*
 * Checks the whole text. Binary data, or an encoding other than UTF-8 and the modified UTF-8 of dex
 * files, is ERROR_BAD_FILE, and says how to fix it. A line past LINE_MAX_BYTES is ERROR_TOO_LARGE.
 */
bool lines_init(struct lines *lines, struct span text, struct error *error);

/* The next line with content, trimmed. False at the end. */
bool lines_next(struct lines *lines, struct span *line);

/* Without the blanks and byte order marks at either end. */
struct span line_trim(struct span text);

/* Part of a line, trimmed, and without a comment at its end. */
struct span line_without_comment(struct span line);

/*
 * Walks the lines of a file that is too large to hold in memory. A line ends in LF, CRLF or CR.
 * Set `file`, which stays the caller's, and zero the rest. One thread at a time.
 */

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
