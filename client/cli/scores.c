/* Both forms have the same sentences and tables, and differ in escaping and in a table's lines. */
#include "scores.h"

#include "api/escape.h"

enum {
    MAX_COLUMNS = 11 /* the figure, nine profiles and the change */
};

enum figure_form {
    FIGURE_COUNT,
    FIGURE_RARE_COUNT, /* shown only if it is not 0 for all */
    FIGURE_BYTES,
    FIGURE_PERCENT
};

static const struct figure {
    const char *heading;
    const char *key;
    enum figure_form form;
} figures[] = {
    {"Methods", "methods", FIGURE_COUNT},
    {"Classes", "classes", FIGURE_COUNT},
    {"Preloaded classes", "preloaded_classes", FIGURE_COUNT},
    {"Dex code", "code_bytes", FIGURE_BYTES},
    {"Lines that name nothing", "unknown_lines", FIGURE_COUNT},
    {"Lines of other jars", "other_jar_lines", FIGURE_RARE_COUNT},
    {"Method votes covered", "coverage_percent", FIGURE_PERCENT},
    {"Startup votes covered", "startup_coverage_percent", FIGURE_PERCENT},
    {"Class votes covered", "class_coverage_percent", FIGURE_PERCENT},
    {"Class votes preloaded", "preloaded_coverage_percent", FIGURE_PERCENT},
    {"Measured Java time covered", "measured_percent", FIGURE_PERCENT},
};

struct score_row {
    const char *cells[MAX_COLUMNS]; /* the first is text, and the others are numbers */
};

struct score_table {
    VEC_FIELDS(struct score_row); /* the first has the headings */
};

/* For a name that comes from a device or a user. */
static const char *as_text(const char *name, bool markdown)
{
    struct buffer escaped = {0};

    if (!markdown) {
        return name;
    }
    markdown_append(&escaped, name);
    return text_of(keep(&escaped));
}

static void say_as_markdown(const struct score_table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        struct strings cells = {0};
        struct strings rule = {0};
        for (size_t j = 0; j < MAX_COLUMNS && table->at[i].cells[j]; j++) {
            list_push(&cells, table->at[i].cells[j]);
            list_push(&rule, j == 0 ? "---" : "--:");
        }
        say("| %s |", joined(&cells, " | "));
        if (i == 0) {
            say("|%s|", joined(&rule, "|"));
        }
    }
}

static void say_aligned(const struct score_table *table)
{
    struct table_column columns[MAX_COLUMNS + 1] = {0};
    cJSON *rows = cJSON_CreateArray();

    for (size_t j = 0; j < MAX_COLUMNS && table->at[0].cells[j]; j++) {
        columns[j] = (struct table_column){table->at[0].cells[j], format("%zu", j),
                                           j == 0 ? COLUMN_TEXT : COLUMN_NUMBER};
    }
    for (size_t i = 1; i < table->count; i++) {
        cJSON *row = json_object(rows, NULL);
        for (size_t j = 0; columns[j].key; j++) {
            cJSON_AddStringToObject(row, columns[j].key, table->at[i].cells[j]);
        }
    }
    say_table(rows, columns);
}

static void say_score_table(const struct score_table *table, bool markdown)
{
    if (table->count < 2) {
        return;
    }
    say_blank_line();
    if (markdown) {
        say_as_markdown(table);
    } else {
        say_aligned(table);
    }
}

static const char *show_value(const cJSON *value, enum figure_form form)
{
    if (!json_is_number(value)) {
        return "-";
    }
    double number = json_number_value(value);
    if (form == FIGURE_PERCENT) {
        return format("%.2f%%", number);
    }
    return form == FIGURE_BYTES ? show_bytes((size_t)number) : format("%.0f", number);
}

/* Percentages change by points. */
static const char *show_change(const cJSON *from, const cJSON *to, enum figure_form form)
{
    if (!json_is_number(from) || !json_is_number(to)) {
        return "-";
    }
    double change = json_number_value(to) - json_number_value(from);
    if (change == 0) {
        return "0";
    }
    if (form == FIGURE_BYTES) {
        return format("%c%s", change < 0 ? '-' : '+',
                      show_bytes((size_t)(change < 0 ? -change : change)));
    }
    return format("%+.*f", form == FIGURE_PERCENT ? 2 : 0, change);
}

static void add_figure(struct score_table *table, const cJSON *profiles, struct figure figure)
{
    struct score_row row = {{figure.heading}};
    const cJSON *value = NULL;
    const cJSON *profile = NULL;
    bool is_shown = false;
    size_t count = 1;

    cJSON_ArrayForEach (profile, profiles) {
        value = json_get(profile, figure.key);
        is_shown |= figure.form == FIGURE_RARE_COUNT ? json_count(profile, figure.key, 0) > 0
                                                     : json_is_number(value);
        row.cells[count++] = show_value(value, figure.form);
    }
    if (count > 2) {
        row.cells[count] = show_change(json_get(profiles->child, figure.key), value, figure.form);
    }
    if (is_shown) {
        list_push(table, row);
    }
}

static void say_figures(const cJSON *profiles, bool markdown)
{
    struct score_table table = {0};
    struct score_row headings = {{""}};
    const cJSON *profile = NULL;
    size_t count = 1;

    if (cJSON_GetArraySize(profiles) > MAX_COLUMNS - 2) {
        fail("answer", "the daemon has scored more profiles than were sent");
    }
    cJSON_ArrayForEach (profile, profiles) {
        headings.cells[count++] = as_text(json_string(profile, "name", "?"), markdown);
    }
    headings.cells[count] = count > 2 ? "change" : NULL;
    list_push(&table, headings);
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        add_figure(&table, profiles, figures[i]);
    }
    say_score_table(&table, markdown);
}

static void add_gainers(struct score_table *table, const cJSON *list, bool markdown)
{
    const cJSON *gainer = NULL;

    cJSON_ArrayForEach (gainer, list) {
        const cJSON *from = json_get(gainer, "from_percent");
        const cJSON *to = json_get(gainer, "to_percent");
        size_t devices = json_count(gainer, "devices", 0);
        size_t scored = json_count(gainer, "scored_devices", 0);
        struct score_row row = {{
            as_text(json_string(gainer, "name", "?"), markdown),
            scored < devices ? format("%zu of %zu", scored, devices) : format("%zu", devices),
            show_value(from, FIGURE_PERCENT),
            show_value(to, FIGURE_PERCENT),
            show_change(from, to, FIGURE_PERCENT),
        }};
        list_push(table, row);
    }
}

static void say_gainers(const cJSON *gainers, const char *noun, bool markdown)
{
    struct score_table table = {0};

    if (json_count(gainers, "total", 0) == 0) {
        return;
    }
    say_blank_line();
    say("Of %s, coverage rises for %zu and falls for %zu.",
        counted(json_count(gainers, "total", 0), noun), json_count(gainers, "gaining", 0),
        json_count(gainers, "losing", 0));
    list_push(&table, (struct score_row){{noun, "devices", "before", "after", "change"}});
    add_gainers(&table, json_get(gainers, "gain"), markdown);
    add_gainers(&table, json_get(gainers, "lose"), markdown);
    say_score_table(&table, markdown);
}

static void say_dropped(const cJSON *comparison, bool markdown)
{
    struct score_table table = {0};
    const cJSON *line = NULL;

    say_blank_line();
    say("Against %s, %s drops %s with votes.",
        as_text(json_string(comparison, "from", "?"), markdown),
        as_text(json_string(comparison, "to", "?"), markdown),
        counted(json_count(comparison, "dropped_lines", 0), "line"));
    list_push(&table, (struct score_row){{"most used of those", "votes"}});
    cJSON_ArrayForEach (line, json_get(comparison, "dropped")) {
        bool is_preloaded = same(json_string(line, "kind", ""), "preloaded");
        const char *name = as_text(json_string(line, "java_name", "?"), markdown);
        const char *rule = json_string(line, "rule", NULL);
        struct score_row row = {{
            format("%s%s%s", is_preloaded ? "preloading " : "", name,
                   rule ? format(" (%s)", as_text(rule, markdown)) : ""),
            show_value(json_get(line, "votes"), FIGURE_COUNT),
        }};
        list_push(&table, row);
    }
    say_score_table(&table, markdown);
}

/* The daemon names the selection by its text profile, even if only lists of classes are scored. */
static const char *scored_file(const cJSON *answer)
{
    const cJSON *profile = NULL;

    cJSON_ArrayForEach (profile, json_get(answer, "profiles")) {
        if (json_is_number(json_get(profile, "methods"))) {
            return json_string(answer, "file", "?");
        }
    }
    return "preloaded-classes";
}

static void say_basis(const cJSON *answer, bool markdown)
{
    const char *package = json_string(answer, "package", NULL);
    const char *options_from = json_string(answer, "options_from", NULL);
    size_t result = json_count(answer, "result", 0);
    size_t devices = json_count(answer, "devices", 0);
    size_t scored = json_count(answer, "scored_devices", 0);
    const char *stream = format("build %s%s", json_string(answer, "build", "?"),
                                package ? format(", package %s", package) : "");

    say("%sScores for %s of %s", markdown ? "### " : "", as_text(scored_file(answer), markdown),
        as_text(stream, markdown));
    say_blank_line();
    say("The votes are those of %s%s%s.%s",
        scored < devices ? format("%zu held-out of ", scored) : "", counted(devices, "device"),
        result ? format(" in result %zu", result) : "",
        options_from ? format(" The options are from %s.", as_text(options_from, markdown)) : "");
}

/* Sentences that keep a reader from trusting the figures too far. */
static struct strings caveats_of(const cJSON *answer, bool markdown)
{
    const cJSON *hold_out = json_get(answer, "hold_out");
    struct strings caveats = {0};
    struct strings flattered = {0};
    const cJSON *element = NULL;

    cJSON_ArrayForEach (element, json_get(answer, "warnings")) {
        list_push(&caveats, json_show(element));
    }
    if (cJSON_IsObject(hold_out)) {
        list_push(&caveats,
                  format("The selection comes from the other %s, and covers %s of their own votes.",
                         counted(json_count(hold_out, "selecting_devices", 0), "device"),
                         show_value(json_get(hold_out, "own_coverage_percent"), FIGURE_PERCENT)));
    }
    cJSON_ArrayForEach (element, json_get(answer, "profiles")) {
        if (json_count(element, "own_devices", 0) > 0) {
            list_push(&flattered, as_text(json_string(element, "name", "?"), markdown));
        }
    }
    if (flattered.count > 0) {
        list_push(&caveats, format("These devices helped to make %s, which flatters the score.",
                                   joined(&flattered, " and ")));
    }
    if (flattered.count == 0 && !cJSON_IsObject(hold_out)) {
        list_push(&caveats, "If these devices helped to make a profile, that flatters its score.");
    }
    list_push(&caveats, "Votes are not boot time: they count who used a method or class, and not "
                        "how long it took. Measure that on a device.");
    return caveats;
}

void scores_show(const cJSON *answer, bool markdown)
{
    const cJSON *comparison = json_get(answer, "comparison");
    struct strings caveats = caveats_of(answer, markdown);

    say_basis(answer, markdown);
    say_figures(json_get(answer, "profiles"), markdown);
    say_blank_line();
    for (size_t i = 0; i < caveats.count; i++) {
        say("- %s", caveats.at[i]);
    }
    if (cJSON_IsObject(comparison)) {
        say_gainers(json_get(comparison, "packages"), "package", markdown);
        say_gainers(json_get(comparison, "labels"), "label", markdown);
        say_dropped(comparison, markdown);
    }
}
