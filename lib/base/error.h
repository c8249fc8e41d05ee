/*
 * An error is a code for programs and a message for people. A function that can fail returns
 * false and fills the caller's struct error; callers put their own context in front.
 *
 * Errors own no memory and may be copied between threads.
 */
#ifndef FLEETPROF_BASE_ERROR_H
#define FLEETPROF_BASE_ERROR_H

#include <stdbool.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, (format_at), (format_at) + 1)))

enum error_code {
    ERROR_NONE,
    ERROR_INVALID,   /* a wrong request, option or setting */
    ERROR_BAD_FILE,  /* a file that is damaged or of the wrong kind */
    ERROR_TOO_LARGE, /* past a stated limit */
    ERROR_NOT_FOUND,
    ERROR_WRONG_METHOD,
    ERROR_UNAUTHENTICATED,
    ERROR_FORBIDDEN,
    ERROR_CONFLICT, /* the name is taken, or another writer came first */
    ERROR_TOO_OFTEN,
    ERROR_QUOTA,
    ERROR_BUSY,
    ERROR_NO_MEMORY,
    ERROR_NO_SPACE,
    ERROR_STORAGE,     /* the database or the file system failed */
    ERROR_UNAVAILABLE, /* the database server is away */
    ERROR_CORRUPT,     /* stored data is not what we wrote */
};

struct error {
    enum error_code code;
    char message[1024];
};

void error_format(struct error *error, enum error_code code, const char *format, ...)
    PRINTF_LIKE(3);
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

/* These are all false, for `return error_set(...)`. As macros, they let analysers see that. */
#define error_set(...) (error_format(__VA_ARGS__), error_result())
#define error_no_memory(error) error_set((error), ERROR_NO_MEMORY, "out of memory")
/* Turns "cause" into "context: cause". */
#define error_wrap(...) (error_prefix(__VA_ARGS__), error_result())

static inline bool error_result(void)
{
    return false;
}

/* Describes errno, after `subject`. Returns false. */
bool error_system(struct error *error, const char *subject);

#endif
