#include "csv.h"

void csv_step(struct csv *csv)
{
    csv->at += csv->at[0] == '\r' && csv->at[1] == '\n';
    csv->line += *csv->at == '\r' || *csv->at == '\n';
    csv->at++;
}

static bool at_end_of_cell(const struct csv *csv)
{
    return !*csv->at || *csv->at == csv->separator || *csv->at == '\r' || *csv->at == '\n';
}

static void skip_blanks(struct csv *csv)
{
    while (!at_end_of_cell(csv) && (*csv->at == ' ' || *csv->at == '\t')) {
        csv->at++;
    }
}

/* Returns what is wrong, if anything. */
static const char *read_quoted(struct csv *csv, struct text *cell)
{
    for (csv->at++; csv->at[0] != '"' || csv->at[1] == '"'; csv_step(csv)) {
        if (!*csv->at) {
            return "a quote is never closed";
        }
        csv->at += *csv->at == '"';
        text_append(cell, csv->at, 1);
    }
    csv->at++;
    skip_blanks(csv);
    return at_end_of_cell(csv) ? NULL : "text follows a closing quote; write \"\" for a quote";
}

static void read_cell(struct csv *csv, struct csv_row *row)
{
    struct text cell = {0};
    skip_blanks(csv);
    if (*csv->at == '"') {
        const char *fault = read_quoted(csv, &cell);
        row->fault = row->fault ? row->fault : fault;
    }
    const char *start = csv->at;
    while (!at_end_of_cell(csv)) {
        csv->at++;
    }
    text_append(&cell, start, (size_t)(csv->at - start));
    list_push(&row->cells, cell.count ? trimmed(cell.at) : "");
    release(cell.at);
}

bool csv_read(struct csv *csv, struct csv_row *row)
{
    if (!*csv->at) {
        return false;
    }
    *row = (struct csv_row){.line = csv->line};
    read_cell(csv, row);
    while (*csv->at == csv->separator) {
        csv->at++;
        read_cell(csv, row);
    }
    if (*csv->at) {
        csv_step(csv);
    }
    return true;
}
