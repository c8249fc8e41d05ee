#include "status.h"

#include "json.h"
#include "output.h"
#include "table.h"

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
