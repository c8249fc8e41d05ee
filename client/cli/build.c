/*
 * fleetprof build add, unregister and remove.
 *
 * The daemon sees a file's name but not its folders, so the client finds out which classpath each
 * jar is on. A firmware keeps boot jars, system server's jars and shell commands in one folder, and
 * only its lists of the classpaths tell them apart. Elsewhere, names and folders do.
 */
#include <assert.h>
#include <stdio.h>

#include "command.h"
#include "dex/jar_role.h"
#include "files.h"
#include "sender.h"

enum {
    MAX_LEVELS_UP = 3, /* as from system/apex/MODULE/javalib to system */
};

/* Each holds the paths of its jars on a device, among other bytes. */
struct classpaths {
    struct span boot;
    struct span system_server;
};

/* The absolute path, without "." and "..". A link keeps its own name and place. */
static const char *whole_path(const char *path)
{
    char *folder = realpath(folder_of(path), NULL);
    if (!folder) {
        return path;
    }
    const char *whole = path_join(folder, base_name(path));
    free(folder);
    return whole;
}

/* Of the jars among the files, which were found together. */
static struct jar_layout layout_of(const struct strings *files)
{
    struct jar_layout layout = {0};

    for (size_t i = 0; i < files->count; i++) {
        if (ends_with(files->at[i], ".jar")) {
            jar_layout_add(&layout, whole_path(files->at[i]));
        }
    }
    return layout;
}

static struct span read_if_there(const char *folder, const char *name)
{
    const char *path = path_join(folder, name);
    return is_file(path) ? read_file(path) : (struct span){0};
}

/* The rest of the line from `start` on; empty if no line has it. */
static struct span line_after(const struct span *text, const char *start)
{
    const char *found = text->size ? strstr(text_of(*text), start) : NULL;

    return (struct span){(const uint8_t *)found, found ? strcspn(found, "\n") : 0};
}

/* Since Android 12, the system partition and each module have lists of their own. */
static struct classpaths read_lists(const char *folder)
{
    return (struct classpaths){
        read_if_there(folder, "etc/classpaths/bootclasspath.pb"),
        read_if_there(folder, "etc/classpaths/systemserverclasspath.pb"),
    };
}

/* Android 11 has them at the top of the system image. */
static struct classpaths read_environment(const char *folder)
{
    struct span script = read_if_there(folder, "init.environ.rc");

    return (struct classpaths){
        line_after(&script, "export BOOTCLASSPATH "),
        line_after(&script, "export SYSTEMSERVERCLASSPATH "),
    };
}

static bool is_empty(const struct classpaths *lists)
{
    return !lists->boot.size && !lists->system_server.size;
}

static struct classpaths find_classpaths(const char *jar)
{
    /* Other partitions lie inside the system partition, or beside it. */
    static const char *const system_folders[] = {".", "system", "system/system"};
    const char *folder = folder_of(jar);

    for (int level = 0; level < MAX_LEVELS_UP; level++) {
        folder = folder_of(folder);
        for (size_t i = 0; i < COUNT_OF(system_folders); i++) {
            const char *system = path_join(folder, system_folders[i]);
            struct classpaths lists = read_lists(system);
            if (is_empty(&lists)) {
                lists = read_environment(system);
            }
            if (!is_empty(&lists)) {
                return lists;
            }
        }
    }
    return (struct classpaths){0};
}

static bool is_listed(const struct span *list, const char *jar)
{
    const char *wanted = format("/%s", base_name(jar));
    return list->size && memmem(list->data, list->size, wanted, strlen(wanted));
}

/* Returns false for a jar that its firmware's own lists leave out, such as a shell command's. */
static bool find_role(const struct jar_layout *layout, const char *jar, enum jar_role *role)
{
    const char *path = whole_path(jar);
    bool in_module = jar_path_is_in(path, "javalib");

    *role = jar_role_in(layout, path);
    if (!in_module && !jar_path_is_in(path, "framework")) {
        return true;
    }
    struct classpaths lists = find_classpaths(path);
    if (is_listed(&lists.system_server, path)) {
        *role = JAR_ROLE_SYSTEM_SERVER;
        return true;
    }
    if (in_module || !lists.boot.size) {
        return true;
    }
    *role = JAR_ROLE_BOOT;
    return is_listed(&lists.boot, path);
}

static const struct cli_option build_add_options[] = {
    {"package", "P", OPTION_TEXT, 0,
     "the files are this app's code; without it, each APK's manifest names its app"},
    {"mapping", "FILE", OPTION_TEXT, OPTION_LOCAL,
     "the mapping.txt of these minified APKs; text files, rules, questions and pooling then use "
     "the source's names"},
    {"boot", NULL, OPTION_SWITCH, 0,
     "the files are the boot image's jars, whatever their names and folders say"},
    {"mainline", NULL, OPTION_SWITCH, 0, "the files are mainline modules' boot jars"},
    {"system-server", NULL, OPTION_SWITCH, 0, "the files are system server's jars"},
    {"update", NULL, OPTION_SWITCH, 0,
     "the files are further versions of jars, as a mainline update makes, and replace none"},
    {0},
};

static const struct cli_option build_unregister_options[] = {
    {"package", "P", OPTION_TEXT, 0, "the app, if several have a file of that name"},
    {0},
};

static const struct table_column jar_columns[] = {
    {"NAME", "name", COLUMN_TEXT},         {"ROLE", "role", COLUMN_TEXT},
    {"STATUS", "status", COLUMN_TEXT},     {"DEX FILES", "dex_count", COLUMN_NUMBER},
    {"METHODS", "methods", COLUMN_NUMBER}, {0},
};

/* The parameter that gives each role. */
static const char *const role_switches[] = {
    [JAR_ROLE_BOOT] = "boot",
    [JAR_ROLE_MAINLINE] = "mainline",
    [JAR_ROLE_SYSTEM_SERVER] = "system_server",
};

/* What will be sent for the operands, and what is left out. */
struct build_plan {
    const cJSON *parameters;
    struct file_uploads uploads;
    size_t not_code;
    /* Jars, by name. */
    struct strings off_classpath;
    struct strings unlisted; /* in a framework folder, with no list to say what they are */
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
    bool is_zip = same(magic, "PK\3\4") || same(magic, "PK\5\6");
    return size == 4 && (is_zip || same(magic, "dex\n"));
}

/* A .dm is a zip too, and lies beside its APK. */
static bool looks_like_code(const char *path)
{
    return !ends_with(path, ".dm") && starts_as_zip_or_dex(path);
}

static bool role_is_given(const cJSON *parameters)
{
    for (size_t i = 0; i < COUNT_OF(role_switches); i++) {
        if (json_flag(parameters, role_switches[i])) {
            return true;
        }
    }
    return json_get(parameters, "package") != NULL;
}

static void plan_file(struct build_plan *plan, const struct jar_layout *layout, const char *path)
{
    const char *name = base_name(path);
    enum jar_role role = jar_role_by_name(name);

    if (ends_with(name, ".jar") && !role_is_given(plan->parameters)) {
        if (!find_role(layout, path, &role)) {
            list_push(&plan->off_classpath, name);
            return;
        }
        if (role == JAR_ROLE_UNKNOWN && jar_path_is_in(path, "framework")) {
            list_push(&plan->unlisted, name);
        }
    }
    struct file_upload upload = {path, cJSON_Duplicate(plan->parameters, true)};
    cJSON_AddStringToObject(upload.query, "name", name);
    /* The daemon sees only the name, so it is told what the folders add to that. */
    if (role != JAR_ROLE_UNKNOWN && role != jar_role_by_name(name)) {
        assert(role < COUNT_OF(role_switches));
        json_set(upload.query, role_switches[role], cJSON_CreateTrue());
    }
    list_push(&plan->uploads, upload);
}

static void plan_folder(struct build_plan *plan, const char *folder)
{
    struct passed_over passed = {0};
    struct strings files = walk(folder, &passed);
    struct jar_layout layout = layout_of(&files);
    size_t taken = 0;

    for (size_t i = 0; i < files.count; i++) {
        if (looks_like_code(files.at[i])) {
            plan_file(plan, &layout, files.at[i]);
            taken++;
        }
    }
    if (!taken) {
        fail("file", "%s holds no jar, APK, zip or dex file", folder);
    }
    plan->not_code += files.count - taken;
    plan->not_code += passed.hidden + passed.locks + passed.empty + passed.special;
}

/* The daemon knows a file by its name and its app, so the second of two has replaced the first. */
static void warn_of_shared_names(const cJSON *jars)
{
    struct strings names = {0};
    const cJSON *jar = NULL;
    cJSON_ArrayForEach (jar, jars) {
        const char *name = json_string(jar, "name", "?");
        const char *package = json_string(jar, "package", NULL);
        const char *whole = package ? format("%s of %s", name, package) : name;
        if (same(json_string(jar, "status", ""), "replaced") && strings_contain(&names, whole)) {
            complain("warning: several files are named %s, and the last replaces the others",
                     whole);
        }
        list_push(&names, whole);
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
    const char *role = json_string(jar, "role", "-");
    if (json_string(jar, "package", NULL)) {
        role = format("%s %s", role, json_string(jar, "package", NULL));
    }
    cJSON_AddStringToObject(row, "role",
                            format("%s%s", role, json_flag(jar, "update") ? " (update)" : ""));
    cJSON_AddNumberToObject(row, "dex_count", cJSON_GetArraySize(dex_files));
    cJSON_AddNumberToObject(row, "methods", (double)methods);
    return row;
}

static void say_jars(const cJSON *jars, const struct upload_run *run, const char *build)
{
    cJSON *rows = cJSON_CreateArray();
    struct strings without_dex = {0};
    const cJSON *jar = NULL;
    cJSON_ArrayForEach (jar, jars) {
        if (same(json_string(jar, "status", ""), "no-dex")) {
            list_push(&without_dex, json_string(jar, "name", "?"));
        } else {
            cJSON_AddItemToArray(rows, jar_row(jar));
        }
    }
    say_table(rows, jar_columns);
    say("Registered %s for build %s%s.", counted((size_t)cJSON_GetArraySize(rows), "file"), build,
        upload_run_shortfall(run));
    if (without_dex.count) {
        say("Left out, for holding no dex: %s.", joined(&without_dex, ", "));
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

/* It goes first, so that each file is registered together with its names or not at all. */
static void send_mapping(const char *path, struct file_uploads *uploads)
{
    struct client_request request = {.method = "POST",
                                     .route = "/v1/mappings",
                                     .body_path = path,
                                     .repeatable = true,
                                     .takes_long = true};

    if (!http_send(&request)) {
        if (!request.fatal) {
            request.failure.message = format("%s: %s", path, request.failure.message);
        }
        fail_with(&request.failure);
    }
    for (size_t i = 0; i < uploads->count; i++) {
        cJSON_AddStringToObject(uploads->at[i].query, "mapping",
                                json_string(request.answer, "mapping", ""));
    }
}

static enum exit_status build_add_run(const struct cli_call *call)
{
    struct build_plan plan = {.parameters = call->parameters};
    for (size_t i = 1; i < call->operands.count; i++) {
        if (is_folder(call->operands.at[i])) {
            plan_folder(&plan, call->operands.at[i]);
        } else {
            plan_file(&plan, &(struct jar_layout){0}, call->operands.at[i]);
        }
    }
    /* One at a time, since the order decides between files of one name. */
    struct upload_run run = {
        .route = "/v1/builds/jars", .parallel = 1, .takes_long = true, .uploads = plan.uploads};
    if (!plan.uploads.count) {
        fail("file", "the firmware's classpaths do not list %s; --boot or --system-server adds it",
             joined(&plan.off_classpath, ", "));
    }
    const char *mapping = json_string(call->settings, "mapping", NULL);
    if (mapping) {
        send_mapping(mapping, &run.uploads);
    }
    upload_run_send(&run);

    cJSON *document = upload_run_document(&run);
    cJSON *jars = cJSON_AddArrayToObject(document, "jars");
    gather_jars(run.files, jars);
    warn_of_shared_names(jars);
    cJSON_AddNumberToObject(document, "passed_over",
                            (double)(plan.not_code + plan.off_classpath.count));
    output_json(document);
    say_jars(jars, &run, call->operands.at[0]);
    if (plan.off_classpath.count) {
        say("Left out, for being on none of the firmware's classpaths: %s.",
            joined(&plan.off_classpath, ", "));
    }
    if (plan.unlisted.count) {
        complain("warning: found no etc/classpaths or init.environ.rc, so the roles of these are "
                 "guesses: %s",
                 joined(&plan.unlisted, ", "));
    }
    if (plan.not_code) {
        say("Passed over %s.", counted(plan.not_code, "other file"));
    }
    return run.failure.status;
}

static enum exit_status build_unregister_run(const struct cli_call *call)
{
    const char *name = base_name(call->operands.at[1]);
    cJSON_AddStringToObject(call->parameters, "name", name);
    output_json(http_ask((struct client_request){
        .method = "DELETE", .route = "/v1/builds/jars", .query = call->parameters}));
    say("Unregistered %s from build %s.", name, call->operands.at[0]);
    return STATUS_OK;
}

const struct cli_command build_commands[] = {
    {
        .name = "build add",
        .operands = "BUILD FILE|DIR...",
        .operand_key = "build",
        .summary = "Register a build's jars, APKs, dex files, boot.zip or system_server.zip",
        .examples = {"B out/dist/boot.zip", "B apks/", "B --package com.example.app base.apk"},
        .options = build_add_options,
        .run = build_add_run,
    },
    {
        .name = "build unregister",
        .operands = "BUILD NAME",
        .operand_key = "build",
        .summary = "Remove one registered file, and keep the build's samples",
        .details = "Every version of the file is removed.",
        .examples = {"B acme.jar", "B --package com.example.app base.apk"},
        .options = build_unregister_options,
        .run = build_unregister_run,
    },
    {
        .name = "build remove",
        .operands = "BUILD",
        .operand_key = "build",
        .summary = "Remove a build and all that is stored for it",
        .examples = {"B"},
        .method = "DELETE",
        .route = "/v1/builds",
        .show = show_removed,
    },
    {0},
};
