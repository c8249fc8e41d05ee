#include "text.h"

#include <stdio.h>

#include "base/lines.h"

struct arena client_arena;

void exit_out_of_memory(void)
{
    fputs("fleetprof: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

static void *checked(void *memory)
{
    if (!memory) {
        exit_out_of_memory();
    }
    return memory;
}

void *allocate(size_t size)
{
    return checked(arena_array(&client_arena, size, 1));
}

char *copy(const char *bytes, size_t size)
{
    return checked(arena_copy(&client_arena, bytes, size));
}

struct span keep(struct buffer *buffer)
{
    if (buffer->failed) {
        exit_out_of_memory();
    }
    struct span kept = {checked(arena_copy(&client_arena, buffer->data, buffer->size)),
                        buffer->size};
    buffer_fini(buffer);
    return kept;
}

char *format_list(const char *pattern, va_list arguments)
{
    return checked(arena_vprintf(&client_arena, pattern, arguments));
}

char *format(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    char *string = format_list(pattern, arguments);
    va_end(arguments);
    return string;
}

char *counted(size_t count, const char *noun)
{
    return format("%zu %s%s", count, noun, count == 1 ? "" : "s");
}

char *replaced(const char *string, char from, char to)
{
    char *result = copy(string, strlen(string));

    for (char *at = strchr(result, from); at; at = strchr(at + 1, from)) {
        *at = to;
    }
    return result;
}

static bool is_line_end(uint8_t byte)
{
    return byte == '\r' || byte == '\n';
}

char *trimmed(const char *string)
{
    struct span rest = line_trim(span_of_text(string));

    /* line_trim() stops at a line's end, and more blanks may lie beyond it. */
    while (rest.size > 0 && is_line_end(rest.data[0])) {
        rest = line_trim((struct span){rest.data + 1, rest.size - 1});
    }
    while (rest.size > 0 && is_line_end(rest.data[rest.size - 1])) {
        rest = line_trim((struct span){rest.data, rest.size - 1});
    }
    return copy((const char *)rest.data, rest.size);
}

struct strings split(const char *string, const char *separators)
{
    struct strings parts = {0};
    char *rest = NULL;
    for (char *part = strtok_r(copy(string, strlen(string)), separators, &rest); part;
         part = strtok_r(NULL, separators, &rest)) {
        list_push(&parts, part);
    }
    return parts;
}

const char *joined(const struct strings *strings, const char *separator)
{
    struct buffer text = {0};
    for (size_t i = 0; i < strings->count; i++) {
        buffer_text(&text, i ? separator : "");
        buffer_text(&text, strings->at[i]);
    }
    return text_of(keep(&text));
}

bool same(const char *left, const char *right)
{
    return strcmp(left, right) == 0;
}

bool starts_with(const char *string, const char *start)
{
    return strncmp(string, start, strlen(start)) == 0;
}

bool ends_with(const char *string, const char *end)
{
    return span_has_suffix(span_of_text(string), end);
}

bool is_digits(const char *string)
{
    return *string && !string[strspn(string, DIGITS)];
}
