#include "base/lines.h"

#include "base/utf8.h"
#include "base/vec.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    READ_BYTES = 1 << 16,
    STRETCH_BYTES = 256
};

/* The size of the blank that `text` starts or ends with; zero if there is none. */
static size_t blank_size(struct span text, bool at_end)
{
    /* Joining files leaves byte order marks inside; pasting leaves invisible spaces. */
    static const char *const blanks[] = {
        " ", "\t", "\f", "\v", "\x1a", BYTE_ORDER_MARK, "\xc2\xa0", "\xe2\x80\x8b",
    };

    if (text.size == 0) {
        return 0;
    }
    uint8_t edge = text.data[at_end ? text.size - 1 : 0];
    for (size_t i = 0; (edge <= ' ' || edge >= 0x80) && i < COUNT_OF(blanks); i++) {
        size_t size = strlen(blanks[i]);
        if (size <= text.size &&
            memcmp(text.data + (at_end ? text.size - size : 0), blanks[i], size) == 0) {
            return size;
        }
    }
    return 0;
}

struct span line_trim(struct span text)
{
    for (size_t size = blank_size(text, false); size > 0; size = blank_size(text, false)) {
        text = (struct span){text.data + size, text.size - size};
    }
    for (size_t size = blank_size(text, true); size > 0; size = blank_size(text, true)) {
        text.size -= size;
    }
    return text;
}

/* It looks in short stretches, or each line would cost all the text if that has only one sort. */
static const uint8_t *find_line_end(const uint8_t *at, const uint8_t *end)
{
    for (; at < end; at += MIN((size_t)(end - at), STRETCH_BYTES)) {
        size_t size = MIN((size_t)(end - at), STRETCH_BYTES);
        const uint8_t *feed = memchr(at, '\n', size);
        const uint8_t *carriage = memchr(at, '\r', feed ? (size_t)(feed - at) : size);
        if (carriage || feed) {
            return carriage ? carriage : feed;
        }
    }
    return end;
}

static struct span take_line(struct cursor *rest)
{
    const uint8_t *end = find_line_end(rest->at, rest->end);
    struct span line = cursor_take(rest, (size_t)(end - rest->at));
    bool crlf = cursor_left(rest) >= 2 && end[0] == '\r' && end[1] == '\n';
    cursor_take(rest, MIN(cursor_left(rest), crlf ? 2U : 1U));
    return line;
}

/* "//" starts a comment only at the start, or after a blank or ";". Elsewhere it is a typo. */
static bool starts_comment(struct span line, size_t at)
{
    struct span before = {line.data, at};

    if (line.data[at] != '/' || at + 1 == line.size || line.data[at + 1] != '/') {
        return line.data[at] == '#';
    }
    return at == 0 || blank_size(before, true) > 0 || span_has_suffix(before, ";");
}

bool lines_next(struct lines *lines, struct span *line)
{
    while (cursor_left(&lines->rest) > 0) {
        lines->number++;
        *line = line_trim(take_line(&lines->rest));
        if (line->size > 0 && !starts_comment(*line, 0)) {
            return true;
        }
    }
    return false;
}

struct span line_without_comment(struct span line)
{
    size_t size = 0;

    while (size < line.size && !starts_comment(line, size)) {
        size++;
    }
    return line_trim((struct span){line.data, size});
}

/* Text in a wide encoding starts with its byte order mark, or has zero bytes between letters. */
static const char *wide_encoding(struct span text)
{
    if (text.size < 4) {
        return NULL;
    }
    const uint8_t *b = text.data;
    bool is_one_letter = !b[1] && !b[2] && !b[0] != !b[3];
    bool is_two_letters = !b[0] == !b[2] && !b[1] == !b[3] && !b[0] != !b[1];

    if (memcmp(b, "\xff\xfe\0\0", 4) == 0 || memcmp(b, "\0\0\xfe\xff", 4) == 0 || is_one_letter) {
        return "UTF-32";
    }
    if (memcmp(b, "\xff\xfe", 2) == 0 || memcmp(b, "\xfe\xff", 2) == 0 || is_two_letters) {
        return "UTF-16";
    }
    return NULL;
}

/* Like utf8_printable_size(), but bounded, and it takes the surrogates of modified UTF-8. */
static size_t character_size(const uint8_t *at, size_t left)
{
    char copy[5] = "";
    memcpy(copy, at, MIN(left, sizeof copy - 1));
    if (at[0] == 0xed) {
        copy[1] &= ~0x20; /* turns a surrogate into an ordinary character */
    }
    return utf8_printable_size(copy);
}

static bool check_line(struct span line, size_t number, struct error *error)
{
    if (line.size > LINE_MAX_BYTES) {
        return error_set(error, ERROR_TOO_LARGE, "line %zu has %zu bytes; the limit is %d", number,
                         line.size, LINE_MAX_BYTES);
    }
    for (size_t at = 0, size; at < line.size; at += size) {
        uint8_t byte = line.data[at];
        bool plain = (byte >= ' ' && byte < 0x7f) || byte == '\t';
        size = plain ? 1 : character_size(line.data + at, line.size - at);
        if (size == 0 && byte < 0x80) {
            return error_set(error, ERROR_BAD_FILE,
                             "line %zu has the control character 0x%02x; remove it", number, byte);
        }
        if (size == 0) {
            return error_set(error, ERROR_BAD_FILE,
                             "line %zu is not UTF-8 (byte 0x%02x); if the file is Latin-1 or "
                             "Windows-1252, save it as UTF-8",
                             number, byte);
        }
    }
    return true;
}

bool lines_init(struct lines *lines, struct span text, struct error *error)
{
    *lines = (struct lines){.rest = cursor_over(text)};

    const char *encoding = wide_encoding(text);
    if (encoding) {
        return error_set(error, ERROR_BAD_FILE, "the file is %s text; save it as UTF-8", encoding);
    }
    if (text.size > 0 && memchr(text.data, '\0', text.size)) {
        return error_set(error, ERROR_BAD_FILE, "the file is binary data, where text is expected");
    }
    struct lines ahead = *lines;
    for (struct span line; lines_next(&ahead, &line);) {
        if (!check_line(line, ahead.number, error)) {
            return false;
        }
    }
    return true;
}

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
    if (ferror(stream->file)) {
        return error_system(error, "reading");
    }
    return true;
}

/* Where the next line ends, or the end of the window if the line goes on past it. */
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
