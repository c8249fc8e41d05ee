/* Strings. What these functions make lives in the pool of pool.h. */
#ifndef FLEETPROF_CLIENT_TEXT_H
#define FLEETPROF_CLIENT_TEXT_H

#include "base/utf8.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * The client runs one command on one thread and exits. So all its memory, cJSON's included, belongs
 * to one pool that is emptied at exit, and running out of it ends the program. Nobody owns a
 * pointer; release() is for what is large or made over and over.
 */
/* Zeroed, and never NULL. */
void *allocate(size_t size) __attribute__((returns_nonnull));
void release(void *memory);
void release_all(void);

/* A growable array, empty when zeroed: struct numbers { LIST_FIELDS(int); }; */
#define LIST_FIELDS(type)                                                                          \
    type *at;                                                                                      \
    size_t count;                                                                                  \
    size_t capacity

#define list_push(list, ...)                                                                       \
    ((list)->at = grow((list)->at, &(list)->capacity, (list)->count + 1, sizeof *(list)->at),      \
     (list)->at[(list)->count] = (__VA_ARGS__), (void)(list)->count++)

/* Returns an array with room for `wanted` elements, and those of the old one. */
void *grow(void *elements, size_t *capacity, size_t wanted, size_t element_size)
    __attribute__((returns_nonnull));

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define DIGITS "0123456789"

/* Any bytes. Once something was appended, even nothing, a zero follows them. */
struct text {
    LIST_FIELDS(char);
};

struct strings {
    LIST_FIELDS(const char *);
};

void text_append(struct text *text, const char *bytes, size_t size);
void text_add(struct text *text, const char *string);

char *format(const char *pattern, ...) PRINTF_LIKE(1);
char *format_list(const char *pattern, va_list arguments) __attribute__((format(printf, 1, 0)));
/* "1 file", "2 files". */
char *counted(size_t count, const char *noun);
char *copy(const char *bytes, size_t size);
/* A copy without the blanks, line ends and invisible spaces at either end. */
char *trimmed(const char *string);
/* The parts between any of the separators, without the empty ones. */
struct strings split(const char *string, const char *separators);
/* The strings, with the separator between them. */
char *joined(const struct strings *strings, const char *separator);
char *base64(const struct text *bytes);

bool same(const char *left, const char *right);
bool starts_with(const char *string, const char *start);
bool ends_with(const char *string, const char *end);
bool is_digits(const char *string);
/* Works on unsorted strings, in linear time. */
bool is_among(const struct strings *strings, const char *wanted);
void strings_sort(struct strings *strings);

#endif
