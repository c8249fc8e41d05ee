#include "table.h"

#include "json.h"
#include "output.h"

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

static char *show_list(const cJSON *list)
{
    struct text text = {0};
    const cJSON *element = NULL;
    cJSON_ArrayForEach (element, list) {
        text_add(&text, element == list->child ? "" : ", ");
        text_add(&text, element->string ? format("%s=", element->string) : "");
        text_add(&text, json_show(element));
    }
    return text.at ? text.at : json_show(NULL);
}

static char *show_cell(const cJSON *row, const struct column *column)
{
    const cJSON *value = json_get(row, column->key);
    if (cJSON_IsNumber(value) && column->kind == COLUMN_BYTES) {
        return show_bytes(json_count(row, column->key, 0));
    }
    if (cJSON_IsNumber(value) && column->kind == COLUMN_SECONDS) {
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

/* 0 for a column without values. */
static size_t measure(const cJSON *rows, const struct column *column)
{
    size_t widest = count_characters(column->heading);
    bool used = false;
    const cJSON *row = NULL;
    cJSON_ArrayForEach (row, rows) {
        char *cell = show_cell(row, column);
        size_t width = count_characters(cell);
        widest = width > widest ? width : widest;
        used = used || !same(cell, "-");
        release(cell);
    }
    return used ? widest : 0;
}

/* Without a row, says the headings. */
static void say_row(const cJSON *row, const struct column *columns, const size_t *widths)
{
    struct text line = {0};
    size_t gap = 0; /* written only when something follows */
    text_add(&line, "");
    for (size_t i = 0; columns[i].key; i++) {
        if (!widths[i]) {
            continue;
        }
        char *cell = row ? show_cell(row, &columns[i]) : format("%s", columns[i].heading);
        size_t spare = widths[i] - count_characters(cell);
        bool left = columns[i].kind == COLUMN_TEXT || columns[i].kind == COLUMN_LIST;
        for (gap += left ? 0 : spare; gap; gap--) {
            text_add(&line, " ");
        }
        text_add(&line, cell);
        gap = 2 + (left ? spare : 0);
        release(cell);
    }
    say("%s", line.at);
    release(line.at);
}

void say_table(const cJSON *rows, const struct column *columns)
{
    if (!cJSON_GetArraySize(rows)) {
        return;
    }
    struct {
        LIST_FIELDS(size_t);
    } widths = {0};
    for (const struct column *column = columns; column->key; column++) {
        list_push(&widths, measure(rows, column));
    }
    say_row(NULL, columns, widths.at);
    const cJSON *row = NULL;
    cJSON_ArrayForEach (row, rows) {
        say_row(row, columns, widths.at);
    }
}

void say_section(const cJSON *rows, const struct column *columns)
{
    if (cJSON_GetArraySize(rows)) {
        say_blank_line();
        say_table(rows, columns);
    }
}
