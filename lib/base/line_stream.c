#include "base/line_stream.h"

#include "base/lines.h"

enum {
    READ_BYTES = 1 << 16
};

void line_stream_fini(struct line_stream *stream)
{
    buffer_fini(&stream->window);
}

/* Drops the lines that were given, and reads on. A NUL follows the window, to stop searches. */
static bool refill(struct line_stream *stream, struct error *error)
{
    struct buffer *window = &stream->window;

    if (stream->next > 0) {
        window->size -= stream->next;
        memmove(window->data, window->data + stream->next, window->size);
        stream->next = 0;
    }
    uint8_t *room = buffer_reserve(window, READ_BYTES + 1);
    if (!room) {
        return error_no_memory(error);
    }
    window->size += fread(room, 1, READ_BYTES, stream->file);
    window->data[window->size] = '\0';
    return !ferror(stream->file) || error_system(error, "reading");
}

/* Where the next line ends, or else the window. */
static size_t find_end(const struct line_stream *stream)
{
    const char *text = (const char *)stream->window.data;

    for (size_t at = stream->next; at < stream->window.size; at++) {
        at += strcspn(text + at, "\r\n");
        if (text[at] != '\0') {
            return at;
        }
    }
    return stream->window.size;
}

bool line_stream_next(struct line_stream *stream, struct span *line, struct error *error)
{
    const struct buffer *window = &stream->window;

    for (;;) {
        if (stream->after_return && stream->next < window->size) {
            stream->next += window->data[stream->next] == '\n';
            stream->after_return = false;
        }
        size_t end = find_end(stream);
        size_t size = end - stream->next;
        if (size > LINE_MAX_BYTES) {
            return error_set(error, ERROR_TOO_LARGE, "it passes the limit of %d bytes",
                             LINE_MAX_BYTES);
        }
        if (end < window->size) {
            *line = (struct span){window->data + stream->next, size};
            stream->after_return = window->data[end] == '\r';
            stream->next = end + 1;
            return true;
        }
        if (feof(stream->file)) {
            *line = (struct span){size > 0 ? window->data + stream->next : NULL, size};
            stream->next = end;
            return true;
        }
        if (!refill(stream, error)) {
            return false;
        }
    }
}
