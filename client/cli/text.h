/*
 * The client's memory, and the strings and lists that it makes there.
 *
 * The client runs one command on one thread and exits. So all that it keeps, cJSON's documents
 * included, is in one arena that is emptied at exit. Nobody owns or frees a pointer, and running
 * out of memory ends the program.
 */
#ifndef FLEETPROF_CLIENT_TEXT_H
#define FLEETPROF_CLIENT_TEXT_H

#include <stdarg.h>
#include <stdnoreturn.h>

#include "base/arena.h"
#include "base/vec.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define DIGITS "0123456789"

extern struct arena client_arena;

noreturn void exit_out_of_memory(void);

/* Returns zeroed memory. */
void *allocate(size_t size) __attribute__((returns_nonnull));
/* Appends to a vector, which then lives in the arena. */
#define list_push(list, ...)                                                                       \
    (arena_push(&client_arena, (list), __VA_ARGS__) ? (void)0 : exit_out_of_memory())

/* Moves the buffer's content into the arena, with a NUL after it, and frees the buffer. */
struct span keep(struct buffer *buffer);

/* For bytes that a NUL follows. */
static inline const char *text_of(struct span bytes)
{
    return (const char *)bytes.data;
}

char *format(const char *pattern, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *format_list(const char *pattern, va_list arguments) __attribute__((format(printf, 1, 0)));
/* "1 file", "2 files". */
char *counted(size_t count, const char *noun);
/* A copy with a NUL after it. */
char *copy(const char *bytes, size_t size) __attribute__((returns_nonnull));
/* A copy in which each `from` has become `to`. */
char *replaced(const char *string, char from, char to);
/* A copy without the blanks, line ends and invisible spaces at either end. */
char *trimmed(const char *string);
/* The parts between any of the separators, without the empty ones. */
struct strings split(const char *string, const char *separators);
/* The strings, with the separator between them. */
const char *joined(const struct strings *strings, const char *separator);

bool same(const char *left, const char *right);
bool starts_with(const char *string, const char *start);
bool ends_with(const char *string, const char *end);
bool is_digits(const char *string);

#endif
