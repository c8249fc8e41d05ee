#include "output.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "base/utf8.h"
#include "json.h"

static bool use_json;
static bool progress_shown;

void output_use_json(bool json)
{
    use_json = json;
}

static void clear_progress(void)
{
    if (progress_shown) {
        fputs("\r\033[K", stderr);
        progress_shown = false;
    }
}

/* These make a terminal show the rest of a line in another order. */
static bool is_direction_override(uint32_t character)
{
    return (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

/* Escapes what a terminal would act on, in such a way that a line of JSON stays JSON. */
static void put_line(FILE *stream, struct span line, bool json)
{
    clear_progress();
    for (const char *at = text_of(line); at < text_of(line) + line.size;) {
        uint32_t character = 0;
        size_t size = utf8_decode(at, &character);
        if (!size && json) {
            fputs("\\ufffd", stream);
        } else if (!size) {
            fprintf(stream, "\\x%02x", (uint8_t)*at);
        } else if (utf8_is_control(character) || is_direction_override(character)) {
            fprintf(stream, json || size > 1 ? "\\u%04x" : "\\x%02x", character);
        } else {
            fwrite(at, 1, size, stream);
        }
        at += size ? size : 1;
    }
    fputc('\n', stream);
}

void output_json(const cJSON *document)
{
    if (use_json) {
        put_line(stdout, span_of_text(cJSON_PrintUnformatted(document)), true);
    }
}

void say(const char *pattern, ...)
{
    if (!use_json) {
        va_list arguments;
        va_start(arguments, pattern);
        put_line(stdout, span_of_text(format_list(pattern, arguments)), false);
        va_end(arguments);
    }
}

void say_blank_line(void)
{
    say("%s", "");
}

void say_each(const char *prefix, const cJSON *array)
{
    const cJSON *element = NULL;

    cJSON_ArrayForEach (element, array) {
        say("%s%s", prefix, json_show(element));
    }
}

void complain(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    char *message = format_list(pattern, arguments);
    va_end(arguments);
    fflush(stdout);
    put_line(stderr, span_of_text(format("fleetprof: %s", message)), false);
}

void show_progress(size_t done, size_t total)
{
    if (total > 1 && isatty(STDERR_FILENO)) {
        fprintf(stderr, "\r%zu of %zu files", done, total);
        fflush(stderr);
        progress_shown = true;
    }
}

bool confirm(const char *question)
{
    if (use_json || !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
        return false;
    }
    printf("%s [y/N] ", question);
    fflush(stdout);
    char line[64];
    const char *answer = fgets(line, sizeof line, stdin) ? trimmed(line) : "";
    return strcasecmp(answer, "y") == 0 || strcasecmp(answer, "yes") == 0;
}

void failure_add_to(cJSON *object, const struct client_failure *failure)
{
    cJSON *error = cJSON_AddObjectToObject(object, "error");
    cJSON_AddStringToObject(error, "code", failure->code);
    cJSON_AddStringToObject(error, "message", failure->message);
}

void fail_with(const struct client_failure *failure)
{
    cJSON *document = cJSON_CreateObject();
    failure_add_to(document, failure);
    complain("%s", failure->message);
    output_json(document);
    exit((int)failure->status);
}

void fail(const char *code, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    struct client_failure failure = {STATUS_FAILED, code, format_list(pattern, arguments)};
    va_end(arguments);
    fail_with(&failure);
}

void fail_usage(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    struct client_failure failure = {STATUS_USAGE, "usage", format_list(pattern, arguments)};
    va_end(arguments);
    fail_with(&failure);
}

void fail_on_file(const char *path)
{
    fail("file", "%s: %s", path, strerror(errno));
}

void output_document(struct span document)
{
    assert(!use_json);
    for (const char *line = text_of(document); *line;) {
        size_t size = strcspn(line, "\n");
        put_line(stdout, (struct span){(const uint8_t *)line, size}, false);
        line += line[size] ? size + 1 : size;
    }
}

char *show_bytes(size_t bytes)
{
    if (bytes < 1000) {
        return format("%zu B", bytes);
    }
    const char *prefix = "kMGT";
    double amount = (double)bytes / 1000;
    for (; amount >= 999.95 && prefix[1]; prefix++) {
        amount /= 1000;
    }
    return format("%.1f %cB", amount, *prefix);
}

/* In the largest unit that divides it, as the configuration spells it. */
static char *show_seconds(size_t seconds)
{
    static const size_t units[] = {86400, 3600, 60, 1};
    size_t unit = 0;
    while (seconds % units[unit]) {
        unit++;
    }
    return format("%zu%c", seconds / units[unit], "dhms"[unit]);
}

static const char *show_list(const cJSON *list)
{
    struct strings items = {0};
    const cJSON *element = NULL;

    cJSON_ArrayForEach (element, list) {
        const char *value = json_show(element);
        list_push(&items, element->string ? format("%s=%s", element->string, value) : value);
    }
    return items.count ? joined(&items, ", ") : "-";
}

static const char *show_cell(const cJSON *row, const struct table_column *column)
{
    const cJSON *value = json_get(row, column->key);
    if (json_is_number(value) && column->kind == COLUMN_BYTES) {
        return show_bytes(json_count(row, column->key, 0));
    }
    if (json_is_number(value) && column->kind == COLUMN_SECONDS) {
        return show_seconds(json_count(row, column->key, 0));
    }
    return column->kind == COLUMN_LIST ? show_list(value) : json_show(value);
}

static size_t count_characters(const char *string)
{
    size_t count = 0;
    for (; *string; string++) {
        count += (*string & 0xc0) != 0x80;
    }
    return count;
}

/* Returns 0 for a column without values. */
static size_t column_width(const cJSON *rows, const struct table_column *column)
{
    size_t widest = count_characters(column->heading);
    bool used = false;
    const cJSON *row = NULL;
    cJSON_ArrayForEach (row, rows) {
        const char *cell = show_cell(row, column);
        size_t width = count_characters(cell);
        widest = MAX(widest, width);
        used = used || !same(cell, "-");
    }
    return used ? widest : 0;
}

/* Without a row, says the headings. */
static void say_row(const cJSON *row, const struct table_column *columns, const size_t *widths)
{
    struct buffer line = {0};
    size_t gap = 0; /* written only when something follows, so that no line ends in blanks */

    for (size_t i = 0; columns[i].key; i++) {
        if (!widths[i]) {
            continue;
        }
        const char *cell = row ? show_cell(row, &columns[i]) : columns[i].heading;
        size_t spare = widths[i] - count_characters(cell);
        bool left = columns[i].kind == COLUMN_TEXT || columns[i].kind == COLUMN_LIST;
        buffer_printf(&line, "%*s%s", (int)(left ? gap : gap + spare), "", cell);
        gap = left ? 2 + spare : 2;
    }
    say("%s", text_of(keep(&line)));
}

void say_table(const cJSON *rows, const struct table_column *columns)
{
    if (!cJSON_GetArraySize(rows)) {
        return;
    }
    VEC(size_t) widths = {0};
    for (const struct table_column *column = columns; column->key; column++) {
        list_push(&widths, column_width(rows, column));
    }
    say_row(NULL, columns, widths.at);
    const cJSON *row = NULL;
    cJSON_ArrayForEach (row, rows) {
        say_row(row, columns, widths.at);
    }
}

void say_section(const cJSON *rows, const struct table_column *columns)
{
    if (cJSON_GetArraySize(rows)) {
        say_blank_line();
        say_table(rows, columns);
    }
}

void say_paging(const cJSON *answer, const char *rows_key)
{
    size_t first = json_count(answer, "offset", 0);
    size_t end = first + (size_t)cJSON_GetArraySize(json_get(answer, rows_key));
    size_t total = json_count(answer, "total", 0);

    if (end < total) {
        say("Listed %zu of %zu; --offset %zu gives the next.", end - first, total, end);
    } else if (first >= total && total > 0) {
        say("There are only %zu.", total);
    }
}

void say_page(const cJSON *answer, const char *rows_key, const cJSON *rows,
              const struct table_column *columns, const char *if_no_rows)
{
    if (json_count(answer, "total", 0) == 0) {
        say("%s", if_no_rows);
    }
    say_table(rows ? rows : json_get(answer, rows_key), columns);
    say_paging(answer, rows_key);
}
