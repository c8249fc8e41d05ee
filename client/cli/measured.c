/* Shows what simpleperf measured: fleetprof top and coverage, and a part of why. */
#include "questions.h"

static const struct cli_option top_options[] = {
    {"build", "B", OPTION_TEXT, OPTION_REQUIRED, "the build"},
    {"package", "P", OPTION_TEXT, 0, "only this app (default: the whole build)"},
    {"by", "self|inclusive", OPTION_TEXT, 0,
     "inclusive weight adds that of the Java methods that a method calls (default: self)"},
    {"event", "NAME", OPTION_TEXT, 0,
     "such as cpu-clock (default: the event that most devices recorded)"},
    {"label", "KEY=VALUE", OPTION_LABEL, OPTION_REPEATS,
     "only devices with these labels; several values of one key are alternatives"},
    {"skip-label", "KEY=VALUE", OPTION_LABEL, OPTION_REPEATS,
     "leave out the devices that have any of these labels"},
    {"since", "WHEN", OPTION_TEXT, 0,
     "only devices that have uploaded since then: 7d, 2026-01-31 or 2026-01-31T02:00:00Z"},
    {"match", "TEXT", OPTION_TEXT, 0, "only methods whose names contain this, in any case"},
    {0},
};

static const struct table_column top_columns[] = {
    {"SHARE", "share", COLUMN_NUMBER},     {"WEIGHT", "shown_weight", COLUMN_NUMBER},
    {"SAMPLES", "samples", COLUMN_NUMBER}, {"DEVICES", "devices", COLUMN_NUMBER},
    {"METHOD", "name", COLUMN_TEXT},       {0},
};

/* "1.25 s" or "3400000 events". */
static const char *show_weight(const cJSON *figures, const char *key, const char *unit)
{
    double weight = json_number_value(json_get(figures, key));

    if (!same(unit, "nanoseconds")) {
        return format("%s events", json_show(json_get(figures, key)));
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

static void top_show(const cJSON *answer)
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
        struct strings names = {0};
        const cJSON *event = NULL;
        cJSON_ArrayForEach (event, json_get(answer, "events")) {
            list_push(&names, json_string(event, "name", "?"));
        }
        say("--event chooses among %s.", joined(&names, ", "));
    }
}

static void say_shares(const cJSON *shares, const char *unit)
{
    static const struct table_column columns[] = {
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

    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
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

static void coverage_show(const cJSON *answer)
{
    static const struct table_column columns[] = {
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

const struct cli_command measured_commands[] = {
    {
        .name = "top",
        .summary = "Rank Java methods by what simpleperf measured",
        .examples = {"--build B --package com.example.app --by inclusive", "--build B --limit 20"},
        .options = top_options,
        .paged = true,
        .route = "/v1/top",
        .show = top_show,
    },
    {
        .name = "coverage",
        .summary = "Say how much measured Java time a selection covers, and what it misses",
        .details = "The time is what simpleperf measured, and the costliest misses come first.",
        .examples = {"--build B --method-threshold 5", "--result 7"},
        .paged = true,
        .takes = TAKES_QUESTION,
        .route = "/v1/query/coverage",
        .show = coverage_show,
    },
    {0},
};
