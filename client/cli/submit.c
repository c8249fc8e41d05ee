/*
 * fleetprof submit. It makes a plan from the operands or from a manifest, sends the files a few at
 * a time, and sums up the answers. If the plan has a fault, nothing is sent.
 */
#include <errno.h>
#include <limits.h>
#include <unistd.h>

#include "command.h"
#include "files.h"
#include "manifest.h"
#include "origin.h"
#include "sender.h"
#include "transfer.h"

enum {
    MAX_FAULTS_SHOWN = 20,
};

static const struct cli_option submit_options[] = {
    {"build", "B", OPTION_TEXT, 0, "the build that the devices run"},
    {"device", "D", OPTION_TEXT, 0, "the device that made the files"},
    {"device-from-name", NULL, OPTION_SWITCH, OPTION_LOCAL,
     "the device is the file's name less its extension, or the folder that holds a copy of "
     "/data/misc/profiles"},
    {"package", "P", OPTION_TEXT, 0,
     "the app; in a copy of /data/misc/profiles, the path gives it"},
    {"label", "KEY=VALUE", OPTION_LABEL, OPTION_REPEATS,
     "label the device; an empty value removes the label"},
    {"manifest", "FILE", OPTION_TEXT, OPTION_LOCAL,
     "take the uploads from a CSV file with the columns file, device, build, package and labels; "
     "any other column is a label"},
    {"boot", NULL, OPTION_SWITCH, 0, "text profiles are boot profiles"},
    {"list-unmatched", NULL, OPTION_SWITCH, 0,
     "list the lines of a text profile that match nothing"},
    {"parallel", "N", OPTION_WHOLE, OPTION_LOCAL, "send this many files at a time (default: 4)"},
    {0},
};

/* What will be sent. It is complete before anything is. */
struct submit_plan {
    const cJSON *defaults;
    bool device_from_name;
    char working_folder[PATH_MAX];
    struct file_uploads uploads;
    struct passed_over passed;
};

static void set_if_given(cJSON *query, const char *key, const char *value)
{
    if (value) {
        json_set(query, key, cJSON_CreateString(value));
    }
}

/* Adds an upload with what the options and the path say, and returns its query. */
static cJSON *add_upload(struct submit_plan *plan, const char *path)
{
    struct path_origin origin = origin_of(path, plan->working_folder);
    cJSON *query = cJSON_Duplicate(plan->defaults, true);
    set_if_given(query, "device", plan->device_from_name ? origin.device : NULL);
    set_if_given(query, "package", json_get(query, "package") ? NULL : origin.package);
    list_push(&plan->uploads, (struct file_upload){path, query});
    return query;
}

static void add_file(struct submit_plan *plan, const char *path)
{
    if (!json_get(add_upload(plan, path), "device")) {
        fail_usage("%s: the path does not name a device; use --device", path);
    }
}

static void add_folder(struct submit_plan *plan, const char *folder)
{
    struct strings files = walk(folder, &plan->passed);
    if (!files.count) {
        complain("%s holds nothing to submit (locks, hidden and empty files do not count)", folder);
    }
    for (size_t i = 0; i < files.count; i++) {
        add_file(plan, files.at[i]);
    }
}

static void add_operands(struct submit_plan *plan, const struct strings *operands)
{
    const char *missing = NULL;
    if (!json_get(plan->defaults, "build")) {
        missing = "--build B";
    } else if (!plan->device_from_name && !json_get(plan->defaults, "device")) {
        missing = "--device D or --device-from-name";
    } else if (!operands->count) {
        missing = "a file or folder";
    }
    if (missing) {
        fail_usage("submit needs %s; see 'fleetprof submit --help'", missing);
    }
    for (size_t i = 0; i < operands->count; i++) {
        if (is_folder(operands->at[i])) {
            add_folder(plan, operands->at[i]);
        } else {
            add_file(plan, operands->at[i]);
        }
    }
    if (!plan->uploads.count) {
        fail("file", "there is nothing to submit");
    }
}

/* A row's own label wins over a --label of the same key. */
static void set_labels(cJSON *query, const struct strings *own)
{
    const cJSON *defaults = cJSON_DetachItemFromObjectCaseSensitive(query, "label");
    const cJSON *label = NULL;

    cJSON_ArrayForEach (label, defaults) {
        if (!labels_have_key(own, label->valuestring)) {
            json_append(query, "label", cJSON_CreateString(label->valuestring));
        }
    }
    for (size_t i = 0; i < own->count; i++) {
        json_append(query, "label", cJSON_CreateString(own->at[i]));
    }
}

/* Returns what is wrong with the row, if anything. */
static const char *add_row(struct submit_plan *plan, const struct manifest_row *row,
                           const char *folder)
{
    if (row->fault) {
        return row->fault;
    }
    const char *path = path_from(folder, row->file);
    if (access(path, R_OK) != 0) {
        return format("%s: %s", path, strerror(errno));
    }
    if (!is_file(path)) {
        return format("%s is not a file", path);
    }
    cJSON *query = add_upload(plan, path);
    set_if_given(query, "device", row->device);
    set_if_given(query, "build", row->build);
    set_if_given(query, "package", row->package);
    set_labels(query, &row->labels);
    if (!json_get(query, "device")) {
        return "the device is missing; fill the column 'device', or use --device";
    }
    if (!json_get(query, "build")) {
        return "the build is missing; fill the column 'build', or use --build";
    }
    return NULL;
}

static void add_manifest(struct submit_plan *plan, const char *path)
{
    struct csv_manifest manifest = manifest_parse(read_file(path));
    if (manifest.fault) {
        fail("bad_manifest", "%s: %s", path, manifest.fault);
    }
    const char *folder = folder_of(path);
    struct strings faults = {0};
    for (size_t i = 0; i < manifest.count; i++) {
        const char *fault = add_row(plan, &manifest.at[i], folder);
        if (fault) {
            list_push(&faults, format("%s: line %zu: %s", path, manifest.at[i].line, fault));
        }
    }
    if (faults.count == 1) {
        fail("bad_manifest", "%s; nothing was sent", faults.at[0]);
    }
    for (size_t i = 0; i < faults.count && i < MAX_FAULTS_SHOWN; i++) {
        complain("%s", faults.at[i]);
    }
    if (faults.count) {
        fail("bad_manifest", "%zu rows are wrong, so nothing was sent; the first is %s",
             faults.count, faults.at[0]);
    }
}

static void make_plan(struct submit_plan *plan, const struct cli_call *call)
{
    const char *manifest = json_string(call->settings, "manifest", NULL);
    plan->defaults = call->parameters;
    plan->device_from_name = json_flag(call->settings, "device_from_name");
    if (plan->device_from_name && json_get(plan->defaults, "device")) {
        fail_usage("use --device or --device-from-name, not both");
    }
    if (manifest && call->operands.count) {
        fail_usage("use --manifest or name files such as '%s', not both", call->operands.at[0]);
    }
    if (!getcwd(plan->working_folder, sizeof plan->working_folder)) {
        fail_on_file(".");
    }
    if (manifest) {
        add_manifest(plan, manifest);
    } else {
        add_operands(plan, &call->operands);
    }
}

static void say_unmatched(const cJSON *file)
{
    const char *path = json_string(file, "file", "");
    const cJSON *listed = json_get(file, "unmatched");
    const cJSON *line = NULL;
    cJSON_ArrayForEach (line, listed) {
        say("%s:%zu: %s", path, json_count(line, "line", 0), json_string(line, "text", ""));
    }
    size_t count = json_count(file, "unmatched_lines", 0);
    if (count) {
        say("%s: %s matched nothing%s.", path, counted(count, "line"),
            listed ? "" : "; --list-unmatched shows which");
    }
}

/* "device pixel-7" or "3 devices", for the accepted files; NULL if they have none. */
static const char *describe_distinct(const cJSON *files, const char *key)
{
    struct strings names = {0};
    const cJSON *file = NULL;
    cJSON_ArrayForEach (file, files) {
        if (!json_get(file, "error") && json_string(file, key, NULL)) {
            list_push(&names, json_string(file, key, NULL));
        }
        /* The daemon lists those that it found in the file. */
        const cJSON *name = NULL;
        cJSON_ArrayForEach (name, json_get(file, format("%ss", key))) {
            list_push(&names, json_show(name));
        }
    }
    if (!names.count) {
        return NULL;
    }
    strings_sort_unique(&names);
    return names.count == 1 ? format("%s %s", key, names.at[0]) : counted(names.count, key);
}

/* Any other column of a manifest is a label, which may surprise whoever keeps notes in one. */
static void say_label_keys(const cJSON *files)
{
    struct strings seen = {0};
    struct strings keys = {0};
    const cJSON *file = NULL;
    cJSON_ArrayForEach (file, files) {
        const cJSON *label = NULL;
        cJSON_ArrayForEach (label, json_get(file, "label")) {
            const char *pair = cJSON_GetStringValue(label);
            if (pair && !json_get(file, "error") && !labels_have_key(&seen, pair)) {
                list_push(&seen, pair);
                list_push(&keys, copy(pair, strcspn(pair, "=")));
            }
        }
    }
    if (keys.count) {
        say("Labelled by %s.", joined(&keys, ", "));
    }
}

static void add_count(struct strings *counts, size_t count, const char *noun)
{
    if (count) {
        list_push(counts, counted(count, noun));
    }
}

static void say_passed_over(const struct passed_over *passed)
{
    struct strings counts = {0};

    add_count(&counts, passed->locks, "lock");
    add_count(&counts, passed->hidden, "hidden file");
    add_count(&counts, passed->empty, "empty file");
    add_count(&counts, passed->special, "special file");
    if (counts.count) {
        say("Passed over %s.", joined(&counts, ", "));
    }
}

static void say_summary(const struct upload_run *run, const struct passed_over *passed)
{
    size_t samples = 0;
    size_t changed = 0;
    bool is_withheld = false;
    const cJSON *file = NULL;
    cJSON_ArrayForEach (file, run->files) {
        say_unmatched(file);
        if (json_get(file, "warning")) {
            say("%s: warning: %s", json_string(file, "file", ""), json_string(file, "warning", ""));
        }
        samples += json_count(file, "samples", 0);
        changed += json_count(file, "changed_samples", 0);
        is_withheld |= json_flag(file, "changes_withheld");
    }
    const char *changes = is_withheld ? "" : format(", %zu changed", changed);
    const char *devices = describe_distinct(run->files, "device");
    const char *packages = describe_distinct(run->files, "package");
    say("Submitted %s%s%s%s.", counted(run->accepted, "file"),
        packages ? format(" of %s", packages) : "",
        devices ? format(" from %s: %s%s", devices, counted(samples, "sample"), changes) : "",
        upload_run_shortfall(run));
    say_label_keys(run->files);
    say_passed_over(passed);
}

static enum exit_status submit_run(const struct cli_call *call)
{
    size_t parallel = setting_in_range(call->settings, "parallel", 1, 256, 4);
    struct submit_plan plan = {0};
    make_plan(&plan, call);
    struct upload_run run = {.route = "/v1/uploads", .parallel = parallel, .uploads = plan.uploads};
    upload_run_send(&run);

    cJSON *document = upload_run_document(&run);
    cJSON *passed = cJSON_AddObjectToObject(document, "passed_over");
    cJSON_AddNumberToObject(passed, "locks", (double)plan.passed.locks);
    cJSON_AddNumberToObject(passed, "hidden", (double)plan.passed.hidden);
    cJSON_AddNumberToObject(passed, "empty", (double)plan.passed.empty);
    cJSON_AddNumberToObject(passed, "special", (double)plan.passed.special);
    output_json(document);
    say_summary(&run, &plan.passed);
    return run.failure.status;
}

const struct cli_command submit_commands[] = {
    {
        .name = "submit",
        .operands = "[FILE|DIR...]",
        .summary = "Upload devices' profiles",
        .details = "It goes on after one that is refused. In a folder, it passes over locks and "
                   "hidden or empty files.",
        .examples = {"--build B --device pixel-7 android.prof",
                     "--build B --device-from-name snapshots/", "--manifest lab.csv"},
        .options = submit_options,
        .run = submit_run,
    },
    {0},
};
