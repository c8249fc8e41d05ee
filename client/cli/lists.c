/* The commands that list what the daemon holds: builds, devices, jobs and what has gone wrong. */
#include "command.h"

enum {
    MAX_PROBLEMS = 20,
    BUILD_COLUMNS = 2 /* with which the next table starts */
};

static const struct table_column stream_columns[] = {
    {"BUILD", "name", COLUMN_TEXT},
    {"JARS", "jars", COLUMN_NUMBER},
    {"KIND", "kind", COLUMN_TEXT},
    {"PACKAGE", "package", COLUMN_TEXT},
    {"DEVICES", "devices", COLUMN_NUMBER},
    {"LAST UPLOAD", "last_upload", COLUMN_TEXT},
    {0},
};

static const struct table_column schedule_columns[] = {
    {"SCHEDULED JOB", "job", COLUMN_TEXT},
    {"EVERY", "every_seconds", COLUMN_SECONDS},
    {"NEXT RUN", "next_run", COLUMN_TEXT},
    {"ERROR", "error", COLUMN_TEXT},
    {0},
};

static const struct table_column job_columns[] = {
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

/* A row for each stream, and for each build that has none. */
static cJSON *stream_rows(const cJSON *builds)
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

/* The daemon's own come first, and the rest are about jobs. */
static void say_problems(const cJSON *problems)
{
    const cJSON *problem = problems ? problems->child : NULL;

    if (problem) {
        say_blank_line();
    }
    for (int said = 0; problem && said < MAX_PROBLEMS; said++, problem = problem->next) {
        say("Problem: %s", json_show(problem));
    }
    if (problem) {
        say("Not shown: more problems; 'fleetprof status --json' and 'fleetprof jobs' list them.");
    }
}

static void say_left_out(const cJSON *status, const char *key, const char *command)
{
    size_t left_out = json_count(json_get(status, "left_out"), key, 0);

    if (left_out > 0) {
        say("Not shown: %zu of %zu %s; 'fleetprof %s' lists them.", left_out,
            json_count(json_get(status, "totals"), key, 0), key, command);
    }
}

static void status_show(const cJSON *status)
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
    say_left_out(status, "builds", "builds");
    say_left_out(status, "streams", "streams --build B");
    say_section(json_get(status, "schedules"), schedule_columns);
    say_section(json_get(status, "jobs"), job_columns);
    say_left_out(status, "jobs", "jobs");
    say_problems(json_get(status, "problems"));
}

static const struct cli_option builds_options[] = {
    {"match", "TEXT", OPTION_TEXT, 0, "only builds whose names contain this"},
    {0},
};

static const struct cli_option streams_options[] = {
    {"build", "B", OPTION_TEXT, OPTION_REQUIRED, "the build whose streams to list"},
    {"match", "TEXT", OPTION_TEXT, 0, "only streams whose packages contain this"},
    {0},
};

static const struct cli_option devices_options[] = {
    {"match", "TEXT", OPTION_TEXT, 0, "only devices whose names contain this"},
    {"build", "B", OPTION_TEXT, 0, "only this build's"},
    {"label", "KEY=VALUE", OPTION_LABEL, 0, "only those with this label"},
    {"quiet", "DURATION", OPTION_TEXT, 0, "only those silent for so long, such as 7d"},
    {"enrolled-by", "TOKEN", OPTION_TEXT, 0, "only those of the enrol token of this name"},
    {"troubled", NULL, OPTION_SWITCH, 0, "only those whose agents report trouble"},
    {"refused", NULL, OPTION_SWITCH, OPTION_LOCAL, "list refused uploads, and why"},
    {"unmatched", NULL, OPTION_SWITCH, OPTION_LOCAL,
     "list the devices of a build that have samples which match no jar"},
    {"package", "P", OPTION_TEXT, 0, "with --unmatched, look in this app's profiles"},
    {0},
};

static const struct cli_option jobs_options[] = {
    {"match", "TEXT", OPTION_TEXT, 0, "only jobs whose names contain this"},
    {"build", "B", OPTION_TEXT, 0, "only this build's"},
    {"held", NULL, OPTION_SWITCH, 0, "only those that have a hold"},
    {"failed", NULL, OPTION_SWITCH, 0, "only those whose last run failed"},
    {0},
};

static const struct cli_option activity_options[] = {
    {"hours", "N", OPTION_WHOLE, 0, "look back so far, up to 2160 (default: 48)"},
    {0},
};

static void builds_show(const cJSON *answer)
{
    say_page(answer, "builds", stream_rows(json_get(answer, "builds")), stream_columns,
             "There are no such builds; 'fleetprof submit' or 'fleetprof build add' makes one.");
}

static void streams_show(const cJSON *answer)
{
    say_page(answer, "streams", NULL, stream_columns + BUILD_COLUMNS, "There are no such streams.");
}

static void jobs_show(const cJSON *answer)
{
    say_page(answer, "jobs", NULL, job_columns, "No such job has run; 'fleetprof merge' runs one.");
    say_section(json_get(answer, "schedules"), schedule_columns);
}

static void activity_show(const cJSON *answer)
{
    static const struct table_column columns[] = {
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

static void attention_show(const cJSON *answer)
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

static void list_refusals(const struct cli_call *call)
{
    static const struct table_column columns[] = {
        {"DEVICE", "device", COLUMN_TEXT},
        {"BUILD", "build", COLUMN_TEXT},
        {"TIMES", "count", COLUMN_NUMBER},
        {"LAST", "last", COLUMN_TEXT},
        {"CODE", "code", COLUMN_TEXT},
        {"WHY", "message", COLUMN_TEXT},
        {0},
    };

    command_allow_only(call, "--refused",
                       (const char *[]){"match", "build", "limit", "offset", NULL});
    say_page(command_list(call, "/v1/refusals"), "refusals", NULL, columns,
             "No such upload was refused.");
}

static void list_unmatched(const struct cli_call *call)
{
    static const struct table_column columns[] = {
        {"DEVICE", "name", COLUMN_TEXT},
        {"SAMPLES", "samples", COLUMN_NUMBER},
        {"UNMATCHED", "unmatched", COLUMN_NUMBER},
        {"SUCH AS", "key", COLUMN_TEXT},
        {"CHECKSUM", "checksum", COLUMN_TEXT},
        {"WHY", "reason", COLUMN_TEXT},
        {0},
    };

    command_allow_only(call, "--unmatched",
                       (const char *[]){"match", "build", "package", "limit", "offset", NULL});
    if (!json_get(call->parameters, "build")) {
        fail_usage("--unmatched needs --build B");
    }
    const cJSON *answer = command_list(call, "/v1/unmatched");
    say_page(answer, "devices", json_lift(json_get(answer, "devices"), "example"), columns,
             "Every sample matches a registered jar.");
}

/* Returns NULL for an ordinary device. */
static const char *note_on(const cJSON *device)
{
    const char *standing = json_string(device, "standing", "normal");
    const char *trouble = json_string(device, "trouble", NULL);
    size_t clones = json_count(device, "clones", 0);

    if (strcmp(standing, "normal") != 0) {
        const char *reason = json_string(device, "reason", NULL);
        return reason ? format("%s: %s", standing, reason) : standing;
    }
    if (trouble || clones == 0) {
        return trouble;
    }
    return format("identical to %s%s", json_string(device, "clone_of", "?"),
                  clones > 1 ? format(" and %zu more", clones - 1) : "");
}

static void list_devices(const struct cli_call *call)
{
    static const struct table_column columns[] = {
        {"DEVICE", "name", COLUMN_TEXT},
        {"FIRST SEEN", "first_seen", COLUMN_TEXT},
        {"LAST UPLOAD", "last_upload", COLUMN_TEXT},
        {"REFUSED", "refusals", COLUMN_NUMBER},
        {"PACKAGES", "packages", COLUMN_NUMBER},
        {"VOTES", "votes", COLUMN_NUMBER},
        {"BUILDS", "builds", COLUMN_LIST},
        {"LABELS", "labels", COLUMN_LIST},
        {"NOTE", "note", COLUMN_TEXT},
        {0},
    };

    if (json_get(call->parameters, "package")) {
        fail_usage("--package needs --unmatched");
    }
    const cJSON *answer = command_list(call, "/v1/devices");
    cJSON *rows = cJSON_Duplicate(json_get(answer, "devices"), true);
    cJSON *row = NULL;
    cJSON_ArrayForEach (row, rows) {
        const char *note = note_on(row);
        if (note) {
            cJSON_AddStringToObject(row, "note", note);
        }
    }
    say_page(answer, "devices", rows, columns, "There are no such devices.");
}

static enum exit_status devices_run(const struct cli_call *call)
{
    bool refused = json_flag(call->settings, "refused");
    bool unmatched = json_flag(call->settings, "unmatched");

    if (refused && unmatched) {
        fail_usage("--refused does not go with --unmatched");
    }
    if (refused) {
        list_refusals(call);
    } else if (unmatched) {
        list_unmatched(call);
    } else {
        list_devices(call);
    }
    return STATUS_OK;
}

const struct cli_command list_commands[] = {
    {
        .name = "status",
        .summary = "Show what is stored, and how the jobs are doing",
        .examples = {"--server https://profiles.example.com:8443"},
        .route = "/v1/status",
        .show = status_show,
    },
    {
        .name = "attention",
        .summary = "List what someone should look at",
        .details = "Each item comes with a command.",
        .examples = {"--json"},
        .route = "/v1/attention",
        .show = attention_show,
    },
    {
        .name = "builds",
        .summary = "List the builds and their streams",
        .examples = {"--match userdebug"},
        .options = builds_options,
        .paged = true,
        .route = "/v1/builds",
        .show = builds_show,
    },
    {
        .name = "streams",
        .summary = "List one build's streams, a page at a time",
        .examples = {"--build B --match com.example"},
        .options = streams_options,
        .paged = true,
        .route = "/v1/streams",
        .show = streams_show,
    },
    {
        .name = "devices",
        .summary = "List the devices: all, or the quiet, troubled, refused or unmatched",
        .examples = {"--quiet 7d", "--refused", "--unmatched --build B"},
        .options = devices_options,
        .paged = true,
        .run = devices_run,
    },
    {
        .name = "activity",
        .summary = "Count the accepted and refused uploads of each hour",
        .examples = {"--hours 168"},
        .options = activity_options,
        .route = "/v1/activity",
        .show = activity_show,
    },
    {
        .name = "jobs",
        .summary = "List how each job last went, and what runs next",
        .examples = {"--build B"},
        .options = jobs_options,
        .paged = true,
        .route = "/v1/jobs",
        .show = jobs_show,
    },
    {0},
};
