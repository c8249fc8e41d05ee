/*
 * All that a command prints goes through here, where control characters are made visible.
 *
 * A command both say()s its lines for people and calls output_json() once. --json decides which of
 * the two reaches standard output. Standard error is for people either way.
 */
#ifndef FLEETPROF_CLIENT_OUTPUT_H
#define FLEETPROF_CLIENT_OUTPUT_H

#include "text.h"

#include <cJSON.h>
#include <stdnoreturn.h>

enum exit_status {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_TRY_LATER = 75,
};

/* How something ended. Zeroed, it went well. */
struct client_failure {
    enum exit_status status;
    const char *code; /* the daemon's, or one of those in docs/commands.md */
    const char *message;
};

void output_use_json(bool json);
void output_json(const cJSON *document);
/* Prints the daemon's text, which a NUL follows. Not with --json. */
void output_document(struct span document);
/* One line on standard output. */
void say(const char *pattern, ...) PRINTF_LIKE(1);
void say_blank_line(void);
/* One line for each element. */
void say_each(const char *prefix, const cJSON *array);
/* One line on standard error. */
void complain(const char *pattern, ...) PRINTF_LIKE(1);
/* On a terminal, shows a line that the next output replaces. */
void show_progress(size_t done, size_t total);
/* Asks for a yes. False without asking if there is no terminal, or with --json. */
bool confirm(const char *question);

/* Adds the member "error", shaped like the daemon's. */
void failure_add_to(cJSON *object, const struct client_failure *failure);

/* These print the error and exit. */
noreturn void fail_with(const struct client_failure *failure);
noreturn void fail(const char *code, const char *pattern, ...) PRINTF_LIKE(2);
noreturn void fail_usage(const char *pattern, ...) PRINTF_LIKE(1);
/* The message is the path and what errno means. */
noreturn void fail_on_file(const char *path);

enum column_kind {
    COLUMN_TEXT,
    COLUMN_NUMBER,
    COLUMN_BYTES,
    COLUMN_SECONDS,
    COLUMN_LIST, /* an array, or an object as KEY=VALUE */
};

/* A table's columns end with a zeroed one. */
struct table_column {
    const char *heading;
    const char *key;
    enum column_kind kind;
};

/*
 * Shows a JSON array of objects in aligned columns. Leaves out a column in which no row has a
 * value, and says nothing if there is no row.
 */
void say_table(const cJSON *rows, const struct table_column *columns);
/* The same, after a blank line. */
void say_section(const cJSON *rows, const struct table_column *columns);

/* Shows one page of a list. `rows` stands in for the answer's own, unless it is NULL. */
void say_page(const cJSON *answer, const char *rows_key, const cJSON *rows,
              const struct table_column *columns, const char *if_no_rows);
/* Says how to get the next page, if there is one. */
void say_paging(const cJSON *answer, const char *rows_key);

/* "8.1 MB". */
char *show_bytes(size_t bytes);

#endif
