#include "merge_options.h"

#include <assert.h>
#include <limits.h>
#include <nettle/base64.h>
#include <unistd.h>

#include "api/merge_options.h"
#include "api/option_file.h"
#include "art/options.h"
#include "base/utf8.h"
#include "files.h"
#include "mono/options.h"

/* The kinds of stream that have options of their own. */
static const struct {
    const struct field *fields;
    const char *questions; /* the commands that it answers; NULL for all */
} kinds[] = {
    {art_option_fields, NULL},
    {mono_option_fields, "what-if search why"},
};

/* What an option is for, in the order of a merge's work and of --help. */
enum merge_option_stage {
    STAGE_STREAM,
    STAGE_START,
    STAGE_SAMPLES,
    STAGE_SELECTION,
    STAGE_FILES,
    STAGE_PUBLISHING,
    STAGE_COUNT,
};

/* The daemon takes null for this. */
static const struct cli_option unset_option = {
    "unset", "OPTION", OPTION_NAME, OPTION_LOCAL | OPTION_REPEATS,
    "give this inherited option its default, such as special-package"};

struct merge_row {
    const struct field *field;
    const char *questions; /* of its kind */
};

struct merge_rows {
    VEC_FIELDS(struct merge_row);
};

/* NOLINTNEXTLINE(misc-no-recursion): only as deep as our own tables */
static void add_rows(struct merge_rows *rows, const struct field *table, const char *questions)
{
    for (const struct field *field = table; field->name; field++) {
        if (field->type == &field_inline) {
            add_rows(rows, field->detail, questions);
        } else {
            list_push(rows, (struct merge_row){field, questions});
        }
    }
}

/* A row that several kinds share comes several times. */
static struct merge_rows all_rows(void)
{
    struct merge_rows rows = {0};

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        add_rows(&rows, kinds[i].fields, kinds[i].questions);
    }
    add_rows(&rows, request_option_fields, NULL);
    return rows;
}

static enum merge_option_stage stage_of(const struct field *field)
{
    static const char *const shared_groups[STAGE_COUNT] = {
        [STAGE_STREAM] = GROUP_STREAM,         [STAGE_START] = GROUP_START,
        [STAGE_SAMPLES] = GROUP_SAMPLES,       [STAGE_FILES] = GROUP_FILES,
        [STAGE_PUBLISHING] = GROUP_PUBLISHING,
    };

    assert(field->group && field->help);
    for (enum merge_option_stage stage = 0; stage < STAGE_COUNT; stage++) {
        if (shared_groups[stage] && same(shared_groups[stage], field->group)) {
            return stage;
        }
    }
    return STAGE_SELECTION;
}

static enum cli_option_type type_of(const struct field *field)
{
    static const struct {
        const struct field_type *field_type;
        enum cli_option_type option_type;
    } types[] = {
        {&field_bool, OPTION_BOOLEAN},  {&field_integer, OPTION_WHOLE},
        {&field_share, OPTION_DECIMAL}, {&field_device_labels, OPTION_LABEL},
        {&field_file, OPTION_FILE},     {&field_files, OPTION_FILE},
        {&field_json, OPTION_OUTPUTS},
    };

    if (!field->value_name) {
        assert(field->type == &field_bool);
        return OPTION_SWITCH;
    }
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (types[i].field_type == field->type) {
            return types[i].option_type;
        }
    }
    return OPTION_TEXT;
}

/* Adds the row's default, unless it has none or its help already explains it. */
static const char *help_of(const struct field *field)
{
    if (field->initial == NOT_SET || strstr(field->help, "(default: ")) {
        return field->help;
    }
    switch (type_of(field)) {
    case OPTION_BOOLEAN:
        return format("%s (default: %s)", field->help, field->initial ? "true" : "false");
    case OPTION_WHOLE:
        return format("%s (default: %lld)", field->help, (long long)field->initial);
    case OPTION_DECIMAL:
        return format("%s (default: %g)", field->help,
                      (double)field->initial / (double)SHARE_PERCENT);
    default:
        return field->help;
    }
}

/* A question accepts every option, so that a merge's command line can be pasted after it. */
static bool applies_to(const struct cli_command *command, const struct merge_row *row)
{
    if (command->takes != TAKES_QUESTION) {
        return true;
    }
    if (stage_of(row->field) > STAGE_SELECTION) {
        return false;
    }
    if (!row->questions) {
        return true;
    }
    struct strings answered = split(row->questions, " ");
    return strings_contain(&answered, command->name);
}

static void add_option(const struct cli_command *command, const struct merge_row *row,
                       struct grouped_options *options)
{
    const struct field *field = row->field;
    struct cli_option option = {replaced(field->name, '_', '-'), field->value_name, type_of(field),
                                0, help_of(field)};

    option.flags |= same(field->name, "build") ? OPTION_REQUIRED : 0;
    option.flags |= field->type->is_list ? OPTION_REPEATS : 0;
    option.flags |= command->takes == TAKES_JOB ? 0 : OPTION_IN_BODY;
    option.flags |= applies_to(command, row) ? 0 : OPTION_HIDDEN;
    for (size_t i = 0; i < options->count; i++) {
        struct grouped_option *earlier = &options->at[i];
        if (!same(earlier->option.name, option.name)) {
            continue;
        }
        /* The parser goes by the first option of a name. */
        assert(earlier->option.type == option.type);
        if (same(earlier->group, field->group)) {
            /* It is hidden only if it applies to none of the kinds that share it. */
            earlier->option.flags &= option.flags;
            return;
        }
    }
    list_push(options, (struct grouped_option){option, field->group});
}

void merge_options_list(const struct cli_command *command, struct grouped_options *options)
{
    if (command->takes == TAKES_NO_MERGE_OPTIONS) {
        return;
    }
    struct merge_rows rows = all_rows();
    enum merge_option_stage last = command->takes == TAKES_JOB ? STAGE_STREAM : STAGE_PUBLISHING;

    for (enum merge_option_stage stage = 0; stage <= last; stage++) {
        for (size_t i = 0; i < rows.count; i++) {
            if (stage_of(rows.at[i].field) == stage) {
                add_option(command, &rows.at[i], options);
            }
        }
        if (stage == STAGE_START) {
            list_push(options, (struct grouped_option){unset_option, GROUP_START});
        }
    }
}

static bool is_merge_option(const char *key)
{
    struct merge_rows rows = all_rows();

    for (size_t i = 0; i < rows.count; i++) {
        if (same(rows.at[i].field->name, key)) {
            return true;
        }
    }
    return false;
}

static void unset_options(const cJSON *keys, cJSON *body)
{
    const cJSON *key = NULL;

    cJSON_ArrayForEach (key, keys) {
        const char *name = replaced(key->valuestring, '_', '-');
        const cJSON *given = json_get(body, key->valuestring);
        if (!is_merge_option(key->valuestring)) {
            fail_usage("--unset takes the name of a merge's option, not '%s'", name);
        }
        if (given && !cJSON_IsNull(given)) {
            fail_usage("--%s does not go with --unset %s", name, name);
        }
        json_set(body, key->valuestring, cJSON_CreateNull());
    }
}

/*
 * If --outputs named a job without named outputs, that job's options for what to select become the
 * merge's own. Those on the command line win.
 */
static void spread_selection(cJSON *body)
{
    if (!cJSON_IsObject(json_get(body, "outputs"))) {
        return;
    }
    const cJSON *selection = cJSON_DetachItemFromObjectCaseSensitive(body, "outputs");
    const cJSON *value = NULL;
    cJSON_ArrayForEach (value, selection) {
        if (!json_get(body, value->string)) {
            json_set(body, value->string, cJSON_Duplicate(value, true));
        }
    }
}

void merge_options_finish(const struct cli_call *call)
{
    unset_options(json_get(call->settings, "unset"), call->body);
    spread_selection(call->body);
}

bool merge_options_imply_build(const struct cli_call *call)
{
    bool asks_of_job = call->command->takes == TAKES_QUESTION && json_get(call->body, "job");

    return asks_of_job || json_get(call->parameters, "result") ||
           json_get(call->body, "from_job") || json_get(call->body, "from_result");
}

/* A path by which a command in any folder can read the same again; NULL for a pipe or the like. */
static const char *lasting_path(const char *path, struct span content)
{
    char folder[PATH_MAX];
    struct error error;

    if (!is_file(path) || starts_with(path, "/dev/stdin") || starts_with(path, "/dev/fd/")) {
        return content.size == 0 ? "/dev/null" : NULL;
    }
    const char *whole = getcwd(folder, sizeof folder) ? path_from(folder, path) : path;
    return printable_check(whole, &error) ? whole : NULL;
}

cJSON *merge_options_load_file(const char *path, const char *folder)
{
    if (starts_with(path, STORED_PREFIX)) {
        return cJSON_CreateString(path);
    }
    struct span content = read_file(path_from(folder, path));
    const char *lasting = lasting_path(path_from(folder, path), content);
    char *encoded = allocate(BASE64_ENCODE_RAW_LENGTH(content.size) + 1);
    cJSON *file = cJSON_CreateObject();

    base64_encode_raw(encoded, content.size, content.data);
    cJSON_AddStringToObject(file, "name", base_name(path));
    cJSON_AddItemToObject(file, "base64", cJSON_CreateStringReference(encoded));
    if (lasting) {
        cJSON_AddStringToObject(file, "path", lasting);
    }
    return file;
}

/* A value of the wrong type stays, so that the daemon can say what is wrong with it. */
static void load_paths(cJSON *output, const char *key, const char *folder)
{
    cJSON *value = json_get(output, key);
    if (cJSON_IsString(value)) {
        json_set(output, key, merge_options_load_file(value->valuestring, folder));
        return;
    }
    for (int i = 0; cJSON_IsArray(value) && i < cJSON_GetArraySize(value); i++) {
        const char *path = cJSON_GetStringValue(cJSON_GetArrayItem(value, i));
        if (path) {
            cJSON_ReplaceItemInArray(value, i, merge_options_load_file(path, folder));
        }
    }
}

static void load_files_of(cJSON *output, const struct merge_rows *rows, const char *folder)
{
    for (size_t i = 0; i < rows->count; i++) {
        if (type_of(rows->at[i].field) == OPTION_FILE) {
            load_paths(output, rows->at[i].field->name, folder);
        }
    }
}

static cJSON *selection_of(const cJSON *job, const struct merge_rows *rows)
{
    cJSON *selection = cJSON_CreateObject();

    for (size_t i = 0; i < rows->count; i++) {
        const struct field *field = rows->at[i].field;
        const cJSON *value = json_get(job, field->name);
        if (value && stage_of(field) == STAGE_SELECTION) {
            json_set(selection, field->name, cJSON_Duplicate(value, true));
        }
    }
    return selection;
}

cJSON *merge_options_load_outputs(const char *value)
{
    bool is_inline = *value == '[' && !is_file(value);
    const char *path = is_inline ? "--outputs" : value;
    struct merge_rows rows = all_rows();
    struct error error;
    cJSON *outputs;

    if (!json_parse(is_inline ? span_of_text(value) : read_file(path), &outputs, &error)) {
        fail("file", "%s: %s", path, error.message);
    }
    const cJSON *jobs = json_get(outputs, "jobs");
    if (cJSON_GetArraySize(jobs) == 1) {
        outputs = cJSON_Duplicate(json_get(jobs->child, "outputs"), true);
    }
    if (!outputs) {
        cJSON *selection = selection_of(jobs->child, &rows);
        load_files_of(selection, &rows, folder_of(path));
        return selection;
    }
    if (!cJSON_IsArray(outputs)) {
        fail("file", "%s: must hold a JSON array, or a configuration with one job", path);
    }
    cJSON *output = NULL;
    cJSON_ArrayForEach (output, outputs) {
        load_files_of(output, &rows, folder_of(path));
    }
    return outputs;
}

cJSON *merge_options_load_operand(const char *path)
{
    /* With the dot, a path that starts with "stored:" still means a file here. */
    cJSON *file =
        merge_options_load_file(starts_with(path, "stored:") ? format("./%s", path) : path, ".");

    json_set(file, "name", cJSON_CreateString(printable_path(path)));
    return file;
}
