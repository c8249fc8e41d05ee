/* Strings. What these functions make lives in the pool of pool.h. */
#ifndef FLEETPROF_CLIENT_TEXT_H
#define FLEETPROF_CLIENT_TEXT_H

#include "base/utf8.h"
#include "pool.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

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
