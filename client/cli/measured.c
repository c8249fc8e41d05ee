#include "questions.h"

#include "json.h"
#include "lists.h"

const struct option top_options[] = {
    {"build", "B", OPTION_TEXT, OPTION_REQUIRED, "the build"},
    {"package", "P", OPTION_TEXT, 0, "only this app (the whole build)"},
    {"by", "self|inclusive", OPTION_TEXT, 0, "inclusive adds what a method calls (self)"},
    {"event", "NAME", OPTION_TEXT, 0, "such as cpu-clock (that of most devices)"},
    {"label", "KEY=VALUE", OPTION_LABEL, OPTION_REPEATS, "only devices with these labels"},
    {"since", "WHEN", OPTION_TEXT, 0, "only devices heard since: 7d, 2026-01-31"},
    {"match", "TEXT", OPTION_TEXT, 0, "only methods whose name has this in it"},
    {"limit", "N", OPTION_WHOLE, 0, "list this many (50)"},
    {"offset", "N", OPTION_WHOLE, 0, "after passing over this many"},
    {0},
};

static const struct column top_columns[] = {
    {"SHARE", "share", COLUMN_NUMBER},     {"WEIGHT", "shown_weight", COLUMN_NUMBER},
    {"SAMPLES", "samples", COLUMN_NUMBER}, {"DEVICES", "devices", COLUMN_NUMBER},
    {"METHOD", "name", COLUMN_TEXT},       {0},
};

/* "1.25 s" or "3400000 events". */
static const char *show_weight(const cJSON *figures, const char *key, const char *unit)
{
    double weight = cJSON_GetNumberValue(json_get(figures, key));

    if (!same(unit, "nanoseconds")) {
        return format("%.0f events", weight);
    }
    return weight < 1e9 ? format("%.2f ms", weight / 1e6) : format("%.2f s", weight / 1e9);
}

static const char *show_percent(const cJSON *figures)
{
    return format("%.2f%%", cJSON_GetNumberValue(json_get(figures, "percent")));
}

/* Gives a row the columns SHARE and WEIGHT. */
static void add_shown(cJSON *row, const cJSON *figures, const char *unit)
{
    json_set(row, "share", cJSON_CreateString(show_percent(figures)));
    json_set(row, "shown_weight", cJSON_CreateString(show_weight(figures, "weight", unit)));
}

static const char *show_totals(const cJSON *totals)
{
    return format("%s in Java, from %s of %s",
                  show_weight(totals, "java_weight", json_string(totals, "unit", "")),
                  counted(json_count(totals, "java_samples", 0), "sample"),
                  counted(json_count(totals, "devices", 0), "device"));
}

void top_show(const cJSON *answer)
{
    cJSON *rows = cJSON_Duplicate(json_get(answer, "methods"), true);
    cJSON *row = NULL;

    say("%s, by %s weight: %s.", json_string(answer, "event", "?"), json_string(answer, "by", "?"),
        show_totals(answer));
    cJSON_ArrayForEach (row, rows) {
        add_shown(row, row, json_string(answer, "unit", ""));
    }
    say_blank_line();
    say_page(answer, "methods", rows, top_columns, "No such method was measured.");
    say("A name stands for all of its overloads.");
    if (cJSON_GetArraySize(json_get(answer, "events")) > 1) {
        struct text names = {0};
        const cJSON *event = NULL;
        cJSON_ArrayForEach (event, json_get(answer, "events")) {
            text_add(&names,
                     format("%s%s", names.count ? ", " : "", json_string(event, "name", "?")));
        }
        say("--event chooses among %s.", names.at);
    }
}

static void say_shares(const cJSON *shares, const char *unit)
{
    static const struct column columns[] = {
        {"SHARE", "share", COLUMN_NUMBER},
        {"WEIGHT", "shown_weight", COLUMN_NUMBER},
        {"NAMES", "names", COLUMN_NUMBER},
        {"SPENT IN", "meaning", COLUMN_TEXT},
        {0},
    };
    static const char *const meanings[][2] = {
        {"covered", "selected methods"},
        {"partly", "names with only some overloads selected, which cannot be told apart"},
        {"missed", "methods that are not selected"},
        {"native", "native methods, which have nothing to compile"},
        {"elsewhere", "code that this selection is not over"},
    };
    cJSON *rows = cJSON_CreateArray();

    for (size_t i = 0; i < sizeof meanings / sizeof *meanings; i++) {
        cJSON *row = cJSON_Duplicate(json_get(shares, meanings[i][0]), true);
        add_shown(row, row, unit);
        json_set(row, "meaning", cJSON_CreateString(meanings[i][1]));
        cJSON_AddItemToArray(rows, row);
    }
    say_section(rows, columns);
}

static const char *show_overloads(const cJSON *overloads)
{
    const cJSON *overload = NULL;
    int selected = 0;

    cJSON_ArrayForEach (overload, overloads) {
        selected += json_flag(overload, "selected");
    }
    return format("%d of %d", selected, cJSON_GetArraySize(overloads));
}

void coverage_show(const cJSON *answer)
{
    static const struct column columns[] = {
        {"SHARE", "share", COLUMN_NUMBER},         {"WEIGHT", "shown_weight", COLUMN_NUMBER},
        {"DEVICES", "devices", COLUMN_NUMBER},     {"OVERLOADS IN", "in", COLUMN_NUMBER},
        {"COSTLIEST MISSES", "name", COLUMN_TEXT}, {0},
    };
    const cJSON *totals = json_get(answer, "measured");
    const char *unit = json_string(totals, "unit", "");
    cJSON *rows = cJSON_Duplicate(json_get(answer, "misses"), true);
    cJSON *row = NULL;

    say_subject(answer, false);
    say("%s: %s.", json_string(totals, "event", "?"), show_totals(totals));
    say_shares(json_get(answer, "shares"), unit);
    cJSON_ArrayForEach (row, rows) {
        add_shown(row, json_get(row, "self"), unit);
        json_set(row, "in", cJSON_CreateString(show_overloads(json_get(row, "overloads"))));
    }
    say_blank_line();
    say_page(answer, "misses", rows, columns, "No measured method is missed.");
    if (json_count(answer, "total", 0) > 0) {
        say("--admit-costly P adds the names whose share is at least P.");
    }
}

void say_measured(const cJSON *answer, const cJSON *item)
{
    const cJSON *totals = json_get(answer, "measured");
    const cJSON *figures = json_get(item, "measured");
    const cJSON *self = json_get(figures, "self");
    const cJSON *inclusive = json_get(figures, "inclusive");
    const char *unit = json_string(totals, "unit", "");
    size_t overloads = json_count(figures, "overloads", 0);

    if (!cJSON_IsObject(totals) || !same(json_string(item, "kind", ""), "method")) {
        return;
    }
    if (!self) {
        say("  Measured:  in none of %s", counted(json_count(totals, "java_samples", 0), "sample"));
        return;
    }
    say("  Measured:  self %s (%s), inclusive %s (%s) of %s, on %s",
        show_weight(self, "weight", unit), show_percent(self),
        show_weight(inclusive, "weight", unit), show_percent(inclusive),
        json_string(totals, "event", "?"), counted(json_count(figures, "devices", 0), "device"));
    if (overloads > 1) {
        say("             for its %zu overloads together, which simpleperf cannot tell apart",
            overloads);
    }
}
