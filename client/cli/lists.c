#include "lists.h"
#include "http.h"
#include "json.h"
#include "merge.h"
#include "output.h"

const struct column stream_columns[] = {
    {"BUILD", "name", COLUMN_TEXT},
    {"JARS", "jars", COLUMN_NUMBER},
    {"KIND", "kind", COLUMN_TEXT},
    {"PACKAGE", "package", COLUMN_TEXT},
    {"DEVICES", "devices", COLUMN_NUMBER},
    {"LAST UPLOAD", "last_upload", COLUMN_TEXT},
    {0},
};

const struct column schedule_columns[] = {
    {"SCHEDULED JOB", "job", COLUMN_TEXT},
    {"EVERY", "every_seconds", COLUMN_SECONDS},
    {"NEXT RUN", "next_run", COLUMN_TEXT},
    {"ERROR", "error", COLUMN_TEXT},
    {0},
};

const struct column job_columns[] = {
    {"JOB", "job", COLUMN_TEXT},
    {"BUILD", "build", COLUMN_TEXT},
    {"KIND", "kind", COLUMN_TEXT},
    {"PACKAGE", "package", COLUMN_TEXT},
    {"LAST RUN", "last_run", COLUMN_TEXT},
    {"OUTCOME", "outcome", COLUMN_TEXT},
    {"LAST RESULT", "last_result", COLUMN_TEXT},
    {"MESSAGE", "message", COLUMN_TEXT},
    {0},
};

static void add_stream_row(cJSON *rows, const cJSON *build, const cJSON *stream)
{
    cJSON *row = json_pick(build, (const char *[]){"name", "jars", NULL});
    json_copy_members(row, stream);
    cJSON_AddItemToArray(rows, row);
}

cJSON *stream_rows(const cJSON *builds)
{
    cJSON *rows = cJSON_CreateArray();
    const cJSON *build = NULL;
    cJSON_ArrayForEach (build, builds) {
        const cJSON *streams = json_get(build, "streams");
        const cJSON *stream = NULL;
        cJSON_ArrayForEach (stream, streams) {
            add_stream_row(rows, build, stream);
        }
        if (!cJSON_GetArraySize(streams)) {
            add_stream_row(rows, build, NULL);
        }
    }
    return rows;
}

void status_show(const cJSON *status)
{
    say("fleetprofd %s, running since %s", json_string(status, "version", "?"),
        json_string(status, "started", "?"));
    say("%s, %s of data, %s to fold", counted(json_count(status, "devices", 0), "device"),
        show_bytes(json_count(status, "database_bytes", 0)),
        counted(json_count(status, "journal_rows", 0), "journal row"));
    const cJSON *builds = json_get(status, "builds");
    if (!cJSON_GetArraySize(builds)) {
        say("There are no builds; start with 'fleetprof submit' or 'fleetprof build add'.");
    }
    say_section(stream_rows(builds), stream_columns);
    say_section(json_get(status, "schedules"), schedule_columns);
    say_section(json_get(status, "jobs"), job_columns);

    const cJSON *problems = json_get(status, "problems");
    if (cJSON_GetArraySize(problems)) {
        say_blank_line();
    }
    const cJSON *problem = NULL;
    cJSON_ArrayForEach (problem, problems) {
        say("Problem: %s", json_show(problem));
    }
}

const struct option page_options[] = {
    {"limit", "N", OPTION_WHOLE, OPTION_IN_QUERY, "list this many, up to 1000 (50)"},
    {"offset", "N", OPTION_WHOLE, OPTION_IN_QUERY, "after passing over this many"},
    {0},
};

const struct option builds_options[] = {
    {"match", "TEXT", OPTION_TEXT, 0, "only builds whose names contain this"},
    {0},
};

const struct option devices_options[] = {
    {"match", "TEXT", OPTION_TEXT, 0, "only devices whose names contain this"},
    {"build", "B", OPTION_TEXT, 0, "only this build's"},
    {"label", "KEY=VALUE", OPTION_LABEL, 0, "only those with this label"},
    {"quiet", "DURATION", OPTION_TEXT, 0, "only those silent for so long, such as 7d"},
    {"refused", NULL, OPTION_SWITCH, OPTION_LOCAL, "list refused uploads, and why"},
    {"unmatched", NULL, OPTION_SWITCH, OPTION_LOCAL, "list who has samples that match no jar"},
    {"package", "P", OPTION_TEXT, 0, "with --unmatched: in this app's profiles"},
    {0},
};

const struct option jobs_options[] = {
    {"match", "TEXT", OPTION_TEXT, 0, "only jobs whose names contain this"},
    {"build", "B", OPTION_TEXT, 0, "only this build's"},
    {0},
};

const struct option results_options[] = {
    {"build", "B", OPTION_TEXT, 0, "only this build's"},
    {"package", "P", OPTION_TEXT, 0, "only this package's"},
    {"job", "NAME", OPTION_TEXT, 0, "only this job's"},
    {0},
};

const struct option activity_options[] = {
    {"hours", "N", OPTION_WHOLE, 0, "look back so far, up to 2160 (48)"},
    {0},
};

/* Says how to get the next page, if the answer has one. */
static void say_paging(const cJSON *answer, const char *rows_key)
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
              const struct column *columns, const char *if_no_rows)
{
    if (json_count(answer, "total", 0) == 0) {
        say("%s", if_no_rows);
    }
    say_table(rows ? rows : json_get(answer, rows_key), columns);
    say_paging(answer, rows_key);
}

void builds_show(const cJSON *answer)
{
    say_page(answer, "builds", stream_rows(json_get(answer, "builds")), stream_columns,
             "There are no such builds; 'fleetprof submit' or 'fleetprof build add' makes one.");
}

void jobs_show(const cJSON *answer)
{
    say_page(answer, "jobs", NULL, job_columns, "No such job has run; 'fleetprof merge' runs one.");
    say_section(json_get(answer, "schedules"), schedule_columns);
}

void activity_show(const cJSON *answer)
{
    static const struct column columns[] = {
        {"HOUR", "hour", COLUMN_TEXT},
        {"ACCEPTED", "accepted", COLUMN_NUMBER},
        {"REFUSED", "refused", COLUMN_NUMBER},
        {0},
    };
    cJSON *busy = cJSON_CreateArray();
    const cJSON *hour = NULL;

    cJSON_ArrayForEach (hour, json_get(answer, "hours")) {
        if (json_count(hour, "accepted", 0) || json_count(hour, "refused", 0)) {
            cJSON_AddItemToArray(busy, cJSON_Duplicate(hour, true));
        }
    }
    say_table(busy, columns);
    if (!busy->child) {
        say("Nothing arrived in that time.");
    }
}

void attention_show(const cJSON *answer)
{
    const cJSON *item = NULL;

    cJSON_ArrayForEach (item, json_get(answer, "items")) {
        say("%s", json_string(item, "message", "?"));
        say("  %s", json_string(item, "command", ""));
    }
    if (!cJSON_GetArraySize(json_get(answer, "items"))) {
        say("Nothing needs attention.");
    }
}

void pin_show(const cJSON *answer)
{
    say(json_flag(answer, "pinned") ? "Result %zu is pinned: fetch gets it, and retention keeps it."
                                    : "Result %zu is not pinned.",
        json_count(answer, "id", 0));
}

static cJSON *list(const char *route, const cJSON *query)
{
    cJSON *answer = http_ask(
        (struct request){.method = "GET", .route = route, .query = query, .repeatable = true});
    output_json(answer);
    return answer;
}

static void allow_only(const struct call *call, const char *mode, const char *const *keys)
{
    const cJSON *allowed = json_pick(call->parameters, keys);
    const cJSON *given = NULL;

    cJSON_ArrayForEach (given, call->parameters) {
        if (!json_get(allowed, given->string)) {
            fail_usage("--%s does not go with %s", given->string, mode);
        }
    }
}

static void list_refusals(const struct call *call)
{
    static const struct column columns[] = {
        {"DEVICE", "device", COLUMN_TEXT},
        {"BUILD", "build", COLUMN_TEXT},
        {"TIMES", "count", COLUMN_NUMBER},
        {"LAST", "last", COLUMN_TEXT},
        {"CODE", "code", COLUMN_TEXT},
        {"WHY", "message", COLUMN_TEXT},
        {0},
    };

    allow_only(call, "--refused", (const char *[]){"match", "build", "limit", "offset", NULL});
    say_page(list("/v1/refusals", call->parameters), "refusals", NULL, columns,
             "No such upload was refused.");
}

static void list_unmatched(const struct call *call)
{
    static const struct column columns[] = {
        {"DEVICE", "name", COLUMN_TEXT},
        {"SAMPLES", "samples", COLUMN_NUMBER},
        {"UNMATCHED", "unmatched", COLUMN_NUMBER},
        {"SUCH AS", "key", COLUMN_TEXT},
        {"CHECKSUM", "checksum", COLUMN_TEXT},
        {"WHY", "reason", COLUMN_TEXT},
        {0},
    };

    allow_only(call, "--unmatched",
               (const char *[]){"match", "build", "package", "limit", "offset", NULL});
    if (!json_get(call->parameters, "build")) {
        fail_usage("--unmatched needs --build B");
    }
    const cJSON *answer = list("/v1/unmatched", call->parameters);
    say_page(answer, "devices", json_lift(json_get(answer, "devices"), "example"), columns,
             "Every sample matches a registered jar.");
}

static void list_devices(const struct call *call)
{
    static const struct column columns[] = {
        {"DEVICE", "name", COLUMN_TEXT},
        {"FIRST SEEN", "first_seen", COLUMN_TEXT},
        {"LAST UPLOAD", "last_upload", COLUMN_TEXT},
        {"REFUSED", "refusals", COLUMN_NUMBER},
        {"BUILDS", "builds", COLUMN_LIST},
        {"LABELS", "labels", COLUMN_LIST},
        {0},
    };

    if (json_get(call->parameters, "package")) {
        fail_usage("--package needs --unmatched");
    }
    say_page(list("/v1/devices", call->parameters), "devices", NULL, columns,
             "There are no such devices.");
}

enum status devices_run(const struct call *call)
{
    bool refused = json_flag(call->settings, "refused");
    bool unmatched = json_flag(call->settings, "unmatched");

    if (refused && unmatched) {
        fail_usage("--refused does not go with --unmatched");
    }
    if (refused) {
        list_refusals(call);
    } else {
        (unmatched ? list_unmatched : list_devices)(call);
    }
    return STATUS_OK;
}

static const char *state_of(const cJSON *result)
{
    static const char *const states[] = {"held", "pinned", "current"};

    for (size_t i = 0; i < sizeof states / sizeof *states; i++) {
        if (json_flag(result, states[i])) {
            return states[i];
        }
    }
    return "older";
}

static void say_results(cJSON *results)
{
    static const struct column columns[] = {
        {"ID", "id", COLUMN_NUMBER},
        {"CREATED", "created", COLUMN_TEXT},
        {"JOB", "job", COLUMN_TEXT},
        {"BUILD", "build", COLUMN_TEXT},
        {"KIND", "kind", COLUMN_TEXT},
        {"PACKAGE", "package", COLUMN_TEXT},
        {"DEVICES", "devices", COLUMN_NUMBER},
        {"METHODS", "methods", COLUMN_NUMBER},
        {"CLASSES", "classes", COLUMN_NUMBER},
        {"STATE", "state", COLUMN_TEXT},
        {0},
    };
    cJSON *result = NULL;

    cJSON_ArrayForEach (result, results) {
        json_set(result, "state", cJSON_CreateString(state_of(result)));
    }
    say_table(results, columns);
}

static bool is_off(const cJSON *value)
{
    return cJSON_IsNull(value) || (cJSON_IsArray(value) && !value->child);
}

static void say_detail(const cJSON *result)
{
    static const struct column jar_columns[] = {
        {"JAR", "name", COLUMN_TEXT},
        {"ROLE", "role", COLUMN_TEXT},
        {"CHECKSUMS", "checksums", COLUMN_LIST},
        {0},
    };
    cJSON *rows = cJSON_CreateArray();
    const cJSON *member = NULL;

    cJSON_AddItemToArray(rows, cJSON_Duplicate(result, true));
    say_results(rows);
    say("Reason: %s", json_show(json_get(result, "reason")));
    cJSON_ArrayForEach (member, json_get(result, "warnings")) {
        say("Warning: %s", json_show(member));
    }
    say_section(json_get(result, "files"), result_file_columns);
    say_section(json_get(result, "jars"), jar_columns);
    say_blank_line();
    say("Options:");
    cJSON_ArrayForEach (member, json_get(result, "options")) {
        if (!is_off(member)) {
            say("  %-32s %s", member->string, json_show(member));
        }
    }
    say_blank_line();
    say("Devices:");
    cJSON_ArrayForEach (member, json_get(result, "device_names")) {
        say("  %s", json_show(member));
    }
    say_paging(result, "device_names");
}

enum status results_run(const struct call *call)
{
    if (call->operands.count > 0) {
        allow_only(call, "an ID", (const char *[]){"id", "limit", "offset", NULL});
        say_detail(list("/v1/results/detail", call->parameters));
        return STATUS_OK;
    }
    const cJSON *answer = list("/v1/results", call->parameters);
    if (json_count(answer, "total", 0) == 0) {
        say("There are no such results; 'fleetprof merge' makes one.");
    }
    say_results(json_get(answer, "results"));
    say_paging(answer, "results");
    return STATUS_OK;
}
