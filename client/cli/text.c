#include "text.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Precedes each allocation, and links it into the pool. */
struct block {
    alignas(max_align_t) struct block *previous;
    struct block *next;
};

static struct block *newest;

void *allocate(size_t size)
{
    struct block *block = size < SIZE_MAX / 2 ? calloc(1, sizeof *block + size) : NULL;
    if (!block) {
        fputs("fleetprof: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    block->next = newest;
    if (newest) {
        newest->previous = block;
    }
    newest = block;
    return block + 1;
}

void release(void *memory)
{
    if (!memory) {
        return;
    }
    struct block *block = (struct block *)memory - 1;
    *(block->previous ? &block->previous->next : &newest) = block->next;
    if (block->next) {
        block->next->previous = block->previous;
    }
    free(block);
}

void release_all(void)
{
    while (newest) {
        struct block *next = newest->next;
        free(newest);
        newest = next;
    }
}

void *grow(void *elements, size_t *capacity, size_t wanted, size_t element_size)
{
    if (elements && wanted <= *capacity) {
        return elements;
    }
    size_t room = wanted > 2 * *capacity ? wanted : 2 * *capacity;
    void *larger = allocate(room < SIZE_MAX / element_size ? room * element_size : SIZE_MAX);
    if (elements) {
        memcpy(larger, elements, *capacity * element_size);
        release(elements);
    }
    *capacity = room;
    return larger;
}

void text_append(struct text *text, const char *bytes, size_t size)
{
    text->at = grow(text->at, &text->capacity, text->count + size + 1, 1);
    memcpy(text->at + text->count, bytes, size);
    text->count += size;
    text->at[text->count] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

char *format_list(const char *pattern, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, pattern, again);
    va_end(again);
    size_t size = length > 0 ? (size_t)length + 1 : 1;
    char *string = allocate(size);
    vsnprintf(string, size, pattern, arguments);
    return string;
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

char *copy(const char *bytes, size_t size)
{
    return memcpy(allocate(size + 1), bytes, size);
}

static bool is_blank(uint32_t character)
{
    enum {
        NO_BREAK_SPACE = 0xa0,
        ZERO_WIDTH_SPACE = 0x200b,
        ZERO_WIDTH_NO_BREAK_SPACE = 0xfeff,
    };
    return character == ' ' || (character >= '\t' && character <= '\r') ||
           character == NO_BREAK_SPACE || character == ZERO_WIDTH_SPACE ||
           character == ZERO_WIDTH_NO_BREAK_SPACE;
}

char *trimmed(const char *string)
{
    const char *start = NULL;
    const char *end = string;
    for (const char *at = string; *at;) {
        uint32_t character = 0;
        size_t size = utf8_decode(at, &character);
        const char *next = at + (size ? size : 1);
        if (!size || !is_blank(character)) {
            start = start ? start : at;
            end = next;
        }
        at = next;
    }
    return start ? copy(start, (size_t)(end - start)) : copy("", 0);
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

char *joined(const struct strings *strings, const char *separator)
{
    struct text text = {0};
    text_add(&text, "");
    for (size_t i = 0; i < strings->count; i++) {
        text_add(&text, i ? separator : "");
        text_add(&text, strings->at[i]);
    }
    return text.at;
}

bool is_among(const struct strings *strings, const char *wanted)
{
    for (size_t i = 0; i < strings->count; i++) {
        if (same(strings->at[i], wanted)) {
            return true;
        }
    }
    return false;
}

char *base64(const struct text *bytes)
{
    static const char letters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" DIGITS "+/";
    char *encoded = allocate((bytes->count + 2) / 3 * 4 + 1);
    char *out = encoded;
    for (size_t at = 0; at < bytes->count; at += 3) {
        size_t left = bytes->count - at;
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++) {
            group = group << 8 | (i < left ? (uint8_t)bytes->at[at + i] : 0);
        }
        for (size_t i = 0; i < 4; i++) {
            *out++ = (char)(i <= left ? letters[group >> (18 - 6 * i) & 63] : '=');
        }
    }
    return encoded;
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
    size_t length = strlen(string);
    return length >= strlen(end) && same(string + length - strlen(end), end);
}

bool is_digits(const char *string)
{
    return *string && !string[strspn(string, DIGITS)];
}

static int compare_strings(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void strings_sort(struct strings *strings)
{
    if (strings->count > 1) {
        qsort(strings->at, strings->count, sizeof *strings->at, compare_strings);
    }
}
