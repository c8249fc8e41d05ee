/* fleetprof evaluate: finds the files that its operands stand for, and asks for their scores. */
#include "checkout.h"
#include "files.h"
#include "merge_options.h"
#include "scores.h"

enum {
    MAX_LAYOUT_FILES = 4
};

/* The files that ship together, in each kind of folder. */
struct folder_layout {
    const char *files[MAX_LAYOUT_FILES];
};

static const struct folder_layout main_layouts[] = {
    {{"boot-image-profile.txt", "preloaded-classes"}},
    {{"framework/boot-image-profile.txt", "art/boot-image-profile.txt",
      "framework/preloaded-classes", "art/preloaded-classes"}},
    {{"baseline-prof.txt"}},
    {{FRAMEWORK_PROFILE, ART_PROFILE, ZYGOTE_PRELOADED}},
};

/* Returns whether the folder has any of the files. */
static bool add_layout(cJSON *profile, const char *folder, struct folder_layout layout)
{
    for (size_t i = 0; i < MAX_LAYOUT_FILES && layout.files[i]; i++) {
        const char *path = path_join(folder, layout.files[i]);
        if (is_file(path) && !is_left_over(folder, layout.files[i])) {
            json_append(profile, "files", merge_options_load_operand(path));
        }
    }
    return json_get(profile, "files") != NULL;
}

/* Only the outputs that `place` knows are sure to ship together. Others may be alternatives. */
static void refuse_other_outputs(const char *folder)
{
    const char *path = path_join(folder, "report.json");
    const cJSON *report = is_file(path) ? json_from(read_file(path)) : NULL;
    const cJSON *file = NULL;

    cJSON_ArrayForEach (file, json_get(report, "files")) {
        const char *name = json_string(file, "name", "");
        bool is_profile =
            ends_with(name, "/boot-image-profile.txt") || ends_with(name, "/baseline-prof.txt");
        if (is_profile && !starts_with(name, "art/") && !starts_with(name, "framework/")) {
            fail("file", "%s has named outputs; give the result's number, or a folder such as %s",
                 folder, path_join(folder, folder_of(name)));
        }
    }
}

/* `wanted` is the value of --file, or NULL. */
static void add_folder(cJSON *profile, const char *folder, const char *wanted)
{
    if (wanted && ends_with(wanted, "art-profile")) {
        bool is_services = same(base_name(wanted), "art-profile");
        struct folder_layout server = {{wanted, is_services ? SERVICES_PROFILE : NULL}};
        if (!add_layout(profile, folder, server)) {
            fail("file", "%s has no %s; name the file itself", folder, wanted);
        }
        return;
    }
    if (wanted && strchr(wanted, '/')) {
        const char *output = path_join(folder, folder_of(wanted));
        folder = is_folder(output) && !is_file(path_join(folder, ART_PROFILE)) ? output : folder;
    }
    refuse_other_outputs(folder);
    for (size_t i = 0; i < COUNT_OF(main_layouts); i++) {
        if (add_layout(profile, folder, main_layouts[i])) {
            return;
        }
    }
    fail("file",
         "%s is neither the top of an Android checkout, nor a folder with a result's "
         "boot-image-profile.txt or baseline-prof.txt",
         folder);
}

static cJSON *profile_for(const char *operand, const char *wanted)
{
    cJSON *profile = cJSON_CreateObject();

    if (is_digits(operand)) {
        cJSON_AddNumberToObject(profile, "result", strtod(operand, NULL));
        return profile;
    }
    cJSON_AddStringToObject(profile, "name", printable_path(operand));
    if (is_folder(operand)) {
        add_folder(profile, operand, wanted);
    } else {
        json_append(profile, "files", merge_options_load_operand(operand));
    }
    return profile;
}

/* A file of system server's is scored on its own jar, without anyone having to say so. */
static void choose_file(const struct cli_call *call)
{
    for (size_t i = 0; i < call->operands.count && !json_get(call->parameters, "file"); i++) {
        const char *operand = call->operands.at[i];
        if (ends_with(operand, "art-profile") && is_file(operand)) {
            bool names_jar = ends_with(operand, ".art-profile");
            cJSON_AddStringToObject(call->parameters, "file",
                                    names_jar ? base_name(operand) : "art-profile");
        }
    }
}

static enum exit_status evaluate_run(const struct cli_call *call)
{
    bool markdown = json_flag(call->settings, "markdown");

    if (markdown && json_flag(call->settings, "json")) {
        fail_usage("--markdown does not go with --json");
    }
    if (call->operands.count == 0 && !json_get(call->body, "hold_out")) {
        fail_usage("name a file or a result to score, or give --hold-out");
    }
    choose_file(call);
    for (size_t i = 0; i < call->operands.count; i++) {
        const char *wanted = json_string(call->parameters, "file", NULL);
        json_append(call->body, "profiles", profile_for(call->operands.at[i], wanted));
    }
    const cJSON *answer = http_ask(command_request(call));
    output_json(answer);
    scores_show(answer, markdown);
    return STATUS_OK;
}

static const struct cli_option evaluate_options[] = {
    {"hold-out", "P", OPTION_DECIMAL, OPTION_IN_BODY,
     "also score what the options select, from all but P percent of the devices, and score "
     "everything on those; with 0, select from all and score on all"},
    {"limit", "N", OPTION_WHOLE, 0,
     "list this many of those that gain, lose or are dropped (default: 5)"},
    {"markdown", NULL, OPTION_SWITCH, OPTION_LOCAL, "print Markdown, for a code review"},
    {0},
};

const struct cli_command evaluate_commands[] = {
    {
        .name = "evaluate",
        .operands = "[ID|FILE|DIR...]",
        .summary = "Score results and text files side by side, on the fleet's samples",
        .details = "A folder is a fetched result, or the top of a checkout. The last profile is "
                   "compared with the first.",
        .examples = {"--build B ~/aosp 7 --markdown", "--build B old-profile.txt new-profile.txt",
                     "--build B ~/aosp --hold-out 20 --budget-methods 40000"},
        .options = evaluate_options,
        .takes = TAKES_QUESTION,
        .run = evaluate_run,
        .route = "/v1/query/evaluate",
    },
    {0},
};
