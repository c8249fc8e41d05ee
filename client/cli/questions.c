#include "questions.h"

#include "files.h"
#include "http.h"
#include "json.h"

#include <string.h>

const struct option subject_options[] = {
    {"result", "ID", OPTION_WHOLE, OPTION_IN_QUERY,
     "a stored result's figures, in place of --build"},
    {"file", "NAME", OPTION_TEXT, OPTION_IN_QUERY, "this text file, such as art-profile"},
    {0},
};

const struct option what_if_options[] = {
    {"sweep", "OPTION", OPTION_TEXT, OPTION_IN_QUERY,
     "the curve over one, such as method-threshold"},
    {0},
};

const struct option tree_options[] = {
    {"jar", "NAME", OPTION_TEXT, OPTION_IN_QUERY, "list this jar's Java packages"},
    {"java-package", "NAME", OPTION_TEXT, OPTION_IN_QUERY, "list this Java package's classes"},
    {"class", "NAME", OPTION_TEXT, OPTION_IN_QUERY, "list this class's methods"},
    {0},
};

const struct option search_options[] = {
    {"only", "in|out", OPTION_TEXT, OPTION_IN_QUERY, "only what is selected, or is not"},
    {0},
};

const struct option packages_options[] = {
    {"match", "TEXT", OPTION_TEXT, OPTION_IN_QUERY, "only packages whose names contain this"},
    {"cost", NULL, OPTION_SWITCH, OPTION_IN_QUERY, "what would be out without each"},
    {0},
};

const struct option export_options[] = {
    {"device", "D", OPTION_TEXT, OPTION_LOCAL, "this device's samples as a profile, not CSV"},
    {"out", "FILE", OPTION_TEXT, OPTION_LOCAL, "write here (standard output, for CSV)"},
    {0},
};

static void move_member(cJSON *from, const char *key, cJSON *to)
{
    if (key && json_get(from, key)) {
        json_set(to, key, cJSON_DetachItemFromObjectCaseSensitive(from, key));
    }
}

static struct request make_request(const struct call *call)
{
    const struct command *command = call->command;
    cJSON *options = cJSON_Duplicate(call->parameters, true);
    cJSON *query = cJSON_CreateObject();

    move_member(options, command->operand_key, query);
    for (size_t i = 0; i < COMMAND_MAX_GROUPS; i++) {
        for (const struct option *at = command->groups[i].options; at && at->name; at++) {
            move_member(options, at->flags & OPTION_IN_QUERY ? option_key(at) : NULL, query);
        }
    }
    const char *swept = json_string(query, "sweep", NULL);
    if (swept) {
        struct option named = {.name = swept + strspn(swept, "-")};
        json_set(query, "sweep", cJSON_CreateString(option_key(&named)));
    }
    struct request request = {.method = "POST",
                              .route = command->route,
                              .query = query,
                              .repeatable = true,
                              .takes_long = true};
    text_add(&request.body, cJSON_PrintUnformatted(options));
    return request;
}

enum status question_run(const struct call *call)
{
    const cJSON *answer = http_ask(make_request(call));

    output_json(answer);
    call->command->show(answer);
    return STATUS_OK;
}

static struct request make_profile_request(const struct call *call, const char *device)
{
    static const char *const keys[] = {"build", "package", "boot_image_merge", NULL};
    cJSON *query = json_pick(call->parameters, keys);

    if (cJSON_GetArraySize(query) != cJSON_GetArraySize(call->parameters)) {
        fail_usage("--device goes only with --build, --package and --boot-image-merge");
    }
    if (!json_get(call->settings, "out")) {
        fail_usage("--device needs --out FILE, since a profile is binary");
    }
    cJSON_AddStringToObject(query, "device", device);
    return (struct request){
        .method = "GET", .route = "/v1/devices/profile", .query = query, .repeatable = true};
}

enum status export_run(const struct call *call)
{
    const char *device = json_string(call->settings, "device", NULL);
    const char *path = json_string(call->settings, "out", NULL);

    if (!path && json_flag(call->settings, "json")) {
        fail_usage("with --json, export needs --out FILE");
    }
    struct request request = device ? make_profile_request(call, device) : make_request(call);
    struct text content = http_download(request);
    if (!path) {
        output_document(&content);
        return STATUS_OK;
    }
    struct new_files files = {0};
    list_push(&files, (struct new_file){path, content});
    files_replace(&files);

    cJSON *written = cJSON_CreateObject();
    cJSON_AddStringToObject(written, "file", path);
    cJSON_AddNumberToObject(written, "size", (double)content.count);
    output_json(written);
    say("Wrote %s to %s.", show_bytes(content.count), path);
    return STATUS_OK;
}
