#include "build.h"

#include "files.h"
#include "json.h"
#include "sender.h"
#include "walk.h"

#include <stdio.h>
#include <string.h>

const struct option build_add_options[] = {
    {"package", "P", OPTION_TEXT, 0, "the files are this app's code"},
    {"system-server", NULL, OPTION_SWITCH, 0, "the files are system server's jars"},
    {"update", NULL, OPTION_SWITCH, 0, "keep the jars' other versions too"},
    {0},
};

static const struct column jar_columns[] = {
    {"NAME", "name", COLUMN_TEXT},         {"ROLE", "role", COLUMN_TEXT},
    {"STATUS", "status", COLUMN_TEXT},     {"DEX FILES", "dex_count", COLUMN_NUMBER},
    {"METHODS", "methods", COLUMN_NUMBER}, {0},
};

static bool starts_as_zip_or_dex(const char *path)
{
    char magic[5] = "";
    FILE *file = fopen(path, "rbe");
    if (!file) {
        fail_on_file(path);
    }
    size_t size = fread(magic, 1, 4, file);
    fclose(file);
    return size == 4 && (same(magic, "PK\3\4") || same(magic, "PK\5\6") || same(magic, "dex\n"));
}

static void add_upload(struct uploads *uploads, const cJSON *parameters, const char *path)
{
    struct upload upload = {path, cJSON_Duplicate(parameters, true)};
    cJSON_AddStringToObject(upload.query, "name", base_name(path));
    list_push(uploads, upload);
}

/* Returns how many of the folder's files are not code. */
static size_t add_folder(struct uploads *uploads, const cJSON *parameters, const char *folder)
{
    struct passed_over passed = {0};
    struct strings files = walk(folder, &passed);
    size_t taken = 0;
    for (size_t i = 0; i < files.count; i++) {
        if (starts_as_zip_or_dex(files.at[i])) {
            add_upload(uploads, parameters, files.at[i]);
            taken++;
        }
    }
    if (!taken) {
        fail("file", "%s holds no jar, APK, zip or dex file", folder);
    }
    return files.count - taken + passed.hidden + passed.locks + passed.empty + passed.special;
}

/* The daemon knows a file by its name, so the second of two would replace the first. */
static void warn_of_shared_names(const struct uploads *uploads)
{
    struct strings names = {0};
    for (size_t i = 0; i < uploads->count; i++) {
        list_push(&names, base_name(uploads->at[i].path));
    }
    strings_sort(&names);
    for (size_t i = 1; i < names.count; i++) {
        if (same(names.at[i - 1], names.at[i]) && (i < 2 || !same(names.at[i - 2], names.at[i]))) {
            complain("warning: several files are named %s, and the last replaces the others",
                     names.at[i]);
        }
    }
}

static cJSON *jar_row(const cJSON *jar)
{
    const cJSON *dex_files = json_get(jar, "dex_files");
    size_t methods = 0;
    const cJSON *dex = NULL;
    cJSON_ArrayForEach (dex, dex_files) {
        methods += json_count(dex, "methods", 0);
    }
    cJSON *row = json_pick(jar, (const char *[]){"name", "status", NULL});
    cJSON_AddStringToObject(
        row, "role",
        format("%s%s", json_string(jar, "role", "-"), json_flag(jar, "update") ? " (update)" : ""));
    cJSON_AddNumberToObject(row, "dex_count", cJSON_GetArraySize(dex_files));
    cJSON_AddNumberToObject(row, "methods", (double)methods);
    return row;
}

static void say_jars(const cJSON *jars, const struct sending *sending, const char *build)
{
    cJSON *rows = cJSON_CreateArray();
    struct text without_dex = {0};
    const cJSON *jar = NULL;
    cJSON_ArrayForEach (jar, jars) {
        if (same(json_string(jar, "status", ""), "no-dex")) {
            text_add(&without_dex, without_dex.count ? ", " : "");
            text_add(&without_dex, json_string(jar, "name", "?"));
        } else {
            cJSON_AddItemToArray(rows, jar_row(jar));
        }
    }
    say_table(rows, jar_columns);
    say("Registered %s for build %s%s.", counted((size_t)cJSON_GetArraySize(rows), "file"), build,
        sending_shortfall(sending));
    if (without_dex.count) {
        say("Left out, for holding no dex: %s.", without_dex.at);
    }
}

/* Moves the jars of all the answers into one array. */
static void gather_jars(const cJSON *files, cJSON *jars)
{
    cJSON *file = NULL;
    cJSON_ArrayForEach (file, files) {
        cJSON *own = cJSON_DetachItemFromObjectCaseSensitive(file, "jars");
        while (own && own->child) {
            cJSON_AddItemToArray(jars, cJSON_DetachItemFromArray(own, 0));
        }
    }
}

enum status build_add_run(const struct call *call)
{
    /* One at a time, since the order decides between files of one name. */
    struct sending sending = {.route = "/v1/builds/jars", .parallel = 1, .takes_long = true};
    size_t passed_over = 0;
    for (size_t i = 1; i < call->operands.count; i++) {
        if (is_folder(call->operands.at[i])) {
            passed_over += add_folder(&sending.uploads, call->parameters, call->operands.at[i]);
        } else {
            add_upload(&sending.uploads, call->parameters, call->operands.at[i]);
        }
    }
    if (!json_flag(call->parameters, "update")) {
        warn_of_shared_names(&sending.uploads);
    }
    send_all(&sending);

    cJSON *document = sending_document(&sending);
    cJSON *jars = cJSON_AddArrayToObject(document, "jars");
    gather_jars(sending.files, jars);
    cJSON_AddNumberToObject(document, "passed_over", (double)passed_over);
    output_json(document);
    say_jars(jars, &sending, call->operands.at[0]);
    if (passed_over) {
        say("Passed over %s.", counted(passed_over, "other file"));
    }
    return sending.failure.status;
}
