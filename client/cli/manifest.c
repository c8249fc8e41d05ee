/*
 * The text is checked to be UTF-8, the header row and the separator are found together, and each
 * row below becomes an upload. A wrong row gets a fault of its own, so that all can be reported.
 */
#include "manifest.h"

#include <ctype.h>
#include <strings.h>

#include "base/utf8.h"

enum {
    MAX_ROWS_ABOVE_HEADER = 100,
};

/* Reads the rows of a CSV file, as RFC 4180 has them but with any line ending and separator. */
struct csv_reader {
    const char *at; /* the text still to read, up to a zero */
    char separator;
    size_t line; /* of `at`, from 1 */
};

struct csv_row {
    struct strings cells; /* unquoted, and without blanks around them */
    size_t line;          /* where it starts */
    const char *fault;    /* NULL if its quotes are in order */
};

/* Steps over one byte, or over CR LF, and counts the lines. */
static void csv_step(struct csv_reader *csv)
{
    csv->at += csv->at[0] == '\r' && csv->at[1] == '\n';
    csv->line += *csv->at == '\r' || *csv->at == '\n';
    csv->at++;
}

static bool at_end_of_cell(const struct csv_reader *csv)
{
    bool at_end_of_row = !*csv->at || *csv->at == '\r' || *csv->at == '\n';
    return at_end_of_row || *csv->at == csv->separator;
}

static void skip_blanks(struct csv_reader *csv)
{
    while (!at_end_of_cell(csv) && (*csv->at == ' ' || *csv->at == '\t')) {
        csv->at++;
    }
}

/* Returns what is wrong, if anything. */
static const char *read_quoted(struct csv_reader *csv, struct buffer *cell)
{
    for (csv->at++; csv->at[0] != '"' || csv->at[1] == '"'; csv_step(csv)) {
        if (!*csv->at) {
            return "a quote is never closed";
        }
        csv->at += *csv->at == '"';
        buffer_append(cell, csv->at, 1);
    }
    csv->at++;
    skip_blanks(csv);
    return at_end_of_cell(csv) ? NULL : "text follows a closing quote; write \"\" for a quote";
}

static void read_cell(struct csv_reader *csv, struct csv_row *row)
{
    struct buffer cell = {0};
    skip_blanks(csv);
    if (*csv->at == '"') {
        const char *fault = read_quoted(csv, &cell);
        row->fault = row->fault ? row->fault : fault;
    }
    const char *start = csv->at;
    while (!at_end_of_cell(csv)) {
        csv->at++;
    }
    buffer_append(&cell, start, (size_t)(csv->at - start));
    list_push(&row->cells, cell.size || cell.failed ? trimmed(text_of(keep(&cell))) : "");
    buffer_fini(&cell);
}

/* Returns false at the end. It reuses the row's list of cells, which starts zeroed. */
static bool csv_read(struct csv_reader *csv, struct csv_row *row)
{
    if (!*csv->at) {
        return false;
    }
    row->cells.count = 0;
    row->line = csv->line;
    row->fault = NULL;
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

static const char *check_encoding(struct span content)
{
    const char *text = text_of(content);
    struct csv_reader place = {.at = text, .line = 1};
    if (starts_with(text, "PK\3\4") || starts_with(text, "\xd0\xcf\x11\xe0")) {
        return "this is a workbook; save it as CSV UTF-8";
    }
    if (starts_with(text, "\xff\xfe") || starts_with(text, "\xfe\xff")) {
        return "the text is UTF-16; save it as CSV UTF-8";
    }
    while (place.at < text + content.size) {
        uint32_t character = 0;
        size_t size = utf8_decode(place.at, &character);
        if (!size || !character) {
            return format("line %zu: the text is not UTF-8; save it as CSV UTF-8", place.line);
        }
        place.at += size - 1;
        csv_step(&place);
    }
    return NULL;
}

static bool has_cell(const struct csv_row *row, const char *wanted)
{
    for (size_t i = 0; i < row->cells.count; i++) {
        if (strcasecmp(row->cells.at[i], wanted) == 0) {
            return true;
        }
    }
    return false;
}

/* How much a row looks like the header: 0 for not at all. */
static int header_score(const struct csv_row *row)
{
    if (row->fault || !has_cell(row, "file")) {
        return 0;
    }
    return 1 + (row->cells.count > 1) + has_cell(row, "device") + has_cell(row, "build");
}

/*
 * The header is the row that names our columns, and the separator is the one that makes it do so.
 * Titles, notes and a "sep=" line come before it. Leaves `csv` after it.
 */
static bool find_header(const char *text, struct csv_reader *csv, struct csv_row *header)
{
    text += starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    const char *declaration = text + (*text == '"');
    /* A separator must be ASCII, since any other byte would cut characters apart. */
    bool declared = strncasecmp(declaration, "sep=", 4) == 0 && ispunct((uint8_t)declaration[4]);
    const char *separators = declared ? copy(declaration + 4, 1) : ",;\t|";
    int best = 0;
    for (const char *separator = separators; *separator; separator++) {
        struct csv_reader trial = {text, *separator, 1};
        struct csv_row row = {0};
        for (int i = 0; i <= MAX_ROWS_ABOVE_HEADER && csv_read(&trial, &row); i++) {
            if (header_score(&row) > best) {
                best = header_score(&row);
                *csv = trial;
                *header = row;
                row = (struct csv_row){0}; /* the header keeps those cells */
            }
        }
    }
    return best > 0;
}

/* Turns the header's cells to lower case, and returns what is wrong with it, if anything. */
static const char *normalize_header(struct strings *names)
{
    if (names->count > MANIFEST_MAX_COLUMNS) {
        return format("more than %d columns", MANIFEST_MAX_COLUMNS);
    }
    for (size_t i = 0; i < names->count; i++) {
        if (strlen(names->at[i]) > LABEL_MAX_BYTES || strchr(names->at[i], '=')) {
            return format("the name of column %zu is too long or has '='", i + 1);
        }
        char *name = format("%s", names->at[i]);
        for (char *at = name; *at; at++) {
            *at = (char)tolower((uint8_t)*at);
        }
        names->at[i] = name;
        for (size_t earlier = 0; *name && earlier < i; earlier++) {
            if (same(names->at[earlier], name)) {
                return format("two columns are named '%s'", name);
            }
        }
    }
    return NULL;
}

/* What a spreadsheet makes of a long serial number: 3.52099E+14. */
static bool is_rounded_number(const char *cell)
{
    const char *exponent = cell + strspn(cell, DIGITS ".,");
    return exponent > cell && starts_with(exponent, "E+") && is_digits(exponent + 2);
}

static const char *check_name(const char *what, const char *name)
{
    if (strlen(name) > LABEL_MAX_BYTES) {
        return format("the %s is over %d bytes", what, LABEL_MAX_BYTES);
    }
    /* The whole file is known to be UTF-8. */
    struct error error;
    if (!printable_check(name, &error)) {
        return format("the %s '%s' has a control character", what, name);
    }
    if (is_rounded_number(name)) {
        return format("the %s '%s' was rounded by a spreadsheet; format its column as text", what,
                      name);
    }
    return NULL;
}

bool labels_have_key(const struct strings *labels, const char *label)
{
    for (size_t i = 0; i < labels->count; i++) {
        if (strncmp(labels->at[i], label, strcspn(label, "=") + 1) == 0) {
            return true;
        }
    }
    return false;
}

static const char *add_label(struct manifest_row *row, const char *key, const char *value)
{
    const char *label = format("%s=%s", key, value);
    if (row->labels.count == MANIFEST_MAX_LABELS) {
        return format("more than %d labels", MANIFEST_MAX_LABELS);
    }
    if (labels_have_key(&row->labels, label)) {
        return format("the label '%s' is given twice", key);
    }
    list_push(&row->labels, label);
    const char *fault = check_name("label", key);
    return fault ? fault : check_name("label's value", value);
}

static const char *add_pair(struct manifest_row *row, const char *pair)
{
    const char *equals = strchr(pair, '=');
    if (!equals || equals == pair) {
        return format("the label '%s' is not KEY=VALUE", pair);
    }
    return add_label(row, trimmed(copy(pair, (size_t)(equals - pair))), trimmed(equals + 1));
}

/* Blanks separate pairs only where there are several, so that "model=Pixel 7" stays whole. */
static const char *add_pairs(struct manifest_row *row, const char *cell)
{
    const char *fault = NULL;
    struct strings parts = split(cell, ";,\r\n");
    for (size_t i = 0; i < parts.count && !fault; i++) {
        const char *part = trimmed(parts.at[i]);
        struct strings pairs = split(part, strchr(part, '=') == strrchr(part, '=') ? "" : " \t");
        for (size_t j = 0; j < pairs.count && !fault; j++) {
            fault = add_pair(row, pairs.at[j]);
        }
    }
    return fault;
}

static const char *take_cell(struct manifest_row *row, const char *column, const char *cell)
{
    if (same(column, "device")) {
        row->device = cell;
        return check_name(column, cell);
    }
    if (same(column, "build")) {
        row->build = cell;
        return check_name(column, cell);
    }
    if (same(column, "package")) {
        row->package = cell;
        return check_name(column, cell);
    }
    if (same(column, "file")) {
        row->file = replaced(cell, '\\', '/');
        return NULL;
    }
    if (!*column) {
        return format("'%s' is in a column that has no name; name it, or quote a cell that holds "
                      "the separator",
                      cell);
    }
    return same(column, "labels") || same(column, "label") ? add_pairs(row, cell)
                                                           : add_label(row, column, cell);
}

static struct manifest_row take_row(const struct strings *columns, const struct csv_row *source)
{
    struct manifest_row row = {.line = source->line, .fault = source->fault};
    for (size_t i = 0; i < source->cells.count && !row.fault; i++) {
        if (*source->cells.at[i]) {
            row.fault =
                take_cell(&row, i < columns->count ? columns->at[i] : "", source->cells.at[i]);
        }
    }
    if (!row.fault && !row.file) {
        row.fault = "the file is missing";
    }
    return row;
}

/* An empty row, a comment, or the header again where two files were joined. */
static bool is_filler(const struct strings *columns, const struct csv_row *row)
{
    size_t filled = 0;
    size_t as_header = 0;
    for (size_t i = 0; i < row->cells.count; i++) {
        const char *cell = row->cells.at[i];
        filled += *cell != '\0';
        as_header += *cell && i < columns->count && strcasecmp(cell, columns->at[i]) == 0;
    }
    return !row->fault && (filled == as_header || starts_with(row->cells.at[0], "# "));
}

static const char *read_rows(struct csv_manifest *manifest, const char *text)
{
    struct csv_reader csv = {0};
    struct csv_row header = {0};
    if (!find_header(text, &csv, &header)) {
        return "there is no header row with a column named 'file', such as: file,device,build";
    }
    const char *fault = normalize_header(&header.cells);
    if (fault) {
        return format("line %zu: %s", header.line, fault);
    }
    struct csv_row row = {0};
    while (csv_read(&csv, &row)) {
        if (!is_filler(&header.cells, &row)) {
            list_push(manifest, take_row(&header.cells, &row));
        }
    }
    return manifest->count ? NULL : "there are no rows below the header";
}

struct csv_manifest manifest_parse(struct span content)
{
    struct csv_manifest manifest = {0};
    if (content.size > MANIFEST_MAX_BYTES) {
        manifest.fault = format("over %d MiB; split it", MANIFEST_MAX_BYTES >> 20);
        return manifest;
    }
    const char *fault = check_encoding(content);
    if (!fault) {
        fault = read_rows(&manifest, text_of(content));
    }
    manifest.fault = fault;
    return manifest;
}
