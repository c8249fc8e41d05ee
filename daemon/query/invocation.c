/*
 * Turns a question's options into the merge that would publish its selection.
 *
 * The command repeats what was asked. What the question inherited, it inherits too, so it needs no
 * file that only the daemon has. The job can inherit nothing, so it spells out every option.
 */
#include "query/subject.h"

#include "api/option_file.h"
#include "base/pattern.h"
#include "base/shell.h"
#include "merge/expectation.h"
#include "merge/inherited_files.h"

enum {
    MAX_QUOTED_BASE64 = 32 << 10 /* of a file that is written into the job */
};

struct invocation {
    const struct subject *subject;
    bool is_job;
    const char *missing; /* the name of a file that it has no way to refer to; may be NULL */
};

/* A job has the content itself, since it runs on the daemon, and long after the question. */
static void add_job_file(struct invocation *invocation, const cJSON *file, cJSON *parent,
                         const char *key, bool is_given)
{
    const char *name = json_member_text(file, "name");
    const char *content = json_member_text(file, "base64");
    bool may_see = is_given || invocation->subject->question->sees_files;

    if (json_member(file, "version")) {
        json_printf(parent, key, STORED_PREFIX "%s", name);
    } else if (json_member(file, FILE_WAS_ON_DISK)) {
        json_text(parent, key, name);
    } else if (!*content || (may_see && strlen(content) <= MAX_QUOTED_BASE64)) {
        cJSON *copy = json_object(parent, key);
        json_text(copy, "name", name);
        json_text(copy, "base64", content);
    } else {
        invocation->missing = name;
    }
}

static void add_value(struct invocation *invocation, const cJSON *value, cJSON *parent,
                      const char *key, bool is_given)
{
    const char *path = json_member_text(value, "path");

    if (!json_member_text(value, "name") || !json_member_text(value, "base64")) {
        json_add(parent, key, cJSON_Duplicate(value, true));
    } else if (invocation->is_job) {
        add_job_file(invocation, value, parent, key, is_given);
    } else if (path && *path) {
        json_text(parent, key, path);
    } else {
        invocation->missing = json_member_text(value, "name");
        json_printf(parent, key, "./%s", invocation->missing);
    }
}

static const struct field *find_option(const struct subject *subject, const char *key)
{
    const struct stream_kind *kind = subject->inputs.kind;
    const struct field *field = fields_find(kind->option_fields, key);

    if (!field && strcmp(key, "force_merge") == 0) {
        return fields_find(request_option_fields, key);
    }
    /* A result may have kept an option that had no effect on it, and that a merge would refuse. */
    return field && (!field->only_for || strcmp(field->only_for, kind->name) == 0) ? field : NULL;
}

/* `defaults` has the options around an output, and is NULL for the merge's own. */
static bool is_needed(const struct invocation *invocation, const cJSON *option,
                      const cJSON *defaults)
{
    const struct field *field = find_option(invocation->subject, option->string);
    bool inherits = !invocation->is_job && start_inherits(&invocation->subject->start);

    if (!field || (defaults && cJSON_IsNull(option))) {
        return false;
    }
    /* Even a default counts where it replaces something. */
    return inherits || json_member(defaults, option->string) || !field_is_default(field, option);
}

static void add_options(struct invocation *invocation, const cJSON *options, const cJSON *defaults,
                        cJSON *out)
{
    const cJSON *asked = invocation->subject->start.asked;
    const cJSON *option;
    const cJSON *element;

    cJSON_ArrayForEach (option, options) {
        const char *key = option->string;
        bool is_given = json_member(asked, key) || (defaults && json_member(asked, "outputs"));
        bool comes_last = strcmp(key, "outputs") == 0 && cJSON_IsArray(option);
        if (comes_last || json_member(out, key) || !is_needed(invocation, option, defaults)) {
            continue;
        }
        if (!cJSON_IsArray(option)) {
            add_value(invocation, option, out, key, is_given);
            continue;
        }
        cJSON *list = json_array(out, key);
        cJSON_ArrayForEach (element, option) {
            add_value(invocation, element, list, NULL, is_given);
        }
    }
}

/* What names the stream comes first, wherever it is from, and the outputs come last. */
static void add_merge(struct invocation *invocation, const cJSON *options, cJSON *out)
{
    static const char *const keys[] = {"build", "package", "boot_image_merge"};
    const cJSON *outputs = json_member(options, "outputs");
    const cJSON *output;

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const cJSON *value = json_member(invocation->subject->start.document, keys[i]);
        if (!json_member(out, keys[i]) && (cJSON_IsString(value) || cJSON_IsTrue(value))) {
            json_add(out, keys[i], cJSON_Duplicate(value, false));
        }
    }
    add_options(invocation, options, NULL, out);
    cJSON *list = cJSON_IsArray(outputs) ? json_array(out, "outputs") : NULL;
    cJSON_ArrayForEach (output, outputs) {
        cJSON *written = json_object(list, NULL);
        json_text(written, "name", json_member_text(output, "name"));
        add_options(invocation, output, out, written);
    }
}

static void append_text(struct buffer *command, const char *key, const char *text)
{
    shell_append_option(command, option_name_of(key).text, text);
}

/* A number, or the outputs. */
static bool append_json(struct buffer *command, const char *key, const cJSON *value,
                        struct error *error)
{
    struct buffer text = {0};
    bool ok = json_render(value, false, &text, error);

    if (ok) {
        text.size--; /* the newline */
        append_text(command, key, buffer_string(&text));
    }
    buffer_fini(&text);
    return ok;
}

static bool append_value(struct buffer *command, const char *key, const cJSON *value,
                         struct error *error)
{
    if (cJSON_IsNull(value) || (cJSON_IsArray(value) && !value->child)) {
        append_text(command, "unset", option_name_of(key).text + strlen("--"));
    } else if (cJSON_IsBool(value)) {
        buffer_printf(command, " %s%s", option_name_of(key).text,
                      cJSON_IsTrue(value) ? "" : "=false");
    } else if (cJSON_IsString(value)) {
        append_text(command, key, value->valuestring);
    } else {
        return append_json(command, key, value, error);
    }
    return true;
}

static bool append_options(struct buffer *command, const cJSON *options, struct error *error)
{
    const cJSON *option;

    cJSON_ArrayForEach (option, options) {
        const char *key = option->string;
        bool repeats = cJSON_IsArray(option) && option->child && strcmp(key, "outputs") != 0;
        if (!repeats && !append_value(command, key, option, error)) {
            return false;
        }
        for (const cJSON *each = repeats ? option->child : NULL; each; each = each->next) {
            if (!append_value(command, key, each, error)) {
                return false;
            }
        }
    }
    return true;
}

static void copy_member(const cJSON *from, const char *key, cJSON *to)
{
    if (json_member(from, key) && !cJSON_IsNull(json_member(from, key))) {
        json_add(to, key, cJSON_Duplicate(json_member(from, key), false));
    }
}

static bool write_command(const struct subject *subject, cJSON *warnings, struct error *error)
{
    const struct start *start = &subject->start;
    struct invocation invocation = {.subject = subject};
    struct buffer command = {0};
    cJSON *options = json_new();

    copy_member(start->document, "from_job", options);
    if (subject->question->result) {
        json_integer(options, "result", subject->question->result);
    } else {
        copy_member(start->document, "from_result", options);
    }
    add_merge(&invocation, start_inherits(start) ? start->asked : start->document, options);
    copy_member(start->document, "job", options);
    /* Whoever has looked at the figures wants them, however little they differ from the last. */
    cJSON_DeleteItemFromObjectCaseSensitive(options, "force_merge");
    json_bool(options, "force_merge", true);
    /* A result's inputs cannot change. */
    if (!subject->question->result) {
        json_text(options, "expect", expectation_of(&subject->inputs, &subject->counts).text);
    }
    json_text(subject->question->answer, "expect", json_member_text(options, "expect"));

    buffer_text(&command, "fleetprof merge");
    bool ok = append_options(&command, options, error);
    if (ok) {
        json_text(subject->question->answer, "command", buffer_string(&command));
        ok = buffer_check(&command, error);
    }
    if (invocation.missing) {
        json_printf(warnings, NULL,
                    "the command needs the files that came without a path, such as %s, saved under "
                    "their names in the current folder",
                    invocation.missing);
    }
    cJSON_Delete(options);
    buffer_fini(&command);
    return ok;
}

/* `*name` stays as it is, unless the options are those of a configured job's result. */
static bool find_job_of_result(const struct subject *subject, const char **name,
                               struct error *error)
{
    const struct question *question = subject->question;
    struct listed_result result;

    if (!subject->start.result) {
        return true;
    }
    if (!store_get_result(question->tx, subject->start.result, question->arena, &result, error)) {
        return false;
    }
    if (find_scheduled_job(question->scheduled, result.key.name)) {
        *name = result.key.name;
    }
    return true;
}

/* The job that was asked about or that is being tuned, or else a name that is free. */
static bool name_job(const struct subject *subject, const char **name, struct error *error)
{
    const struct question *question = subject->question;

    *name = json_member_text(subject->start.document, "job");
    if (!*name && !find_job_of_result(subject, name, error)) {
        return false;
    }
    if (*name) {
        return true;
    }
    *name = "nightly";
    for (int number = 2; *name && find_scheduled_job(question->scheduled, *name); number++) {
        *name = arena_printf(question->arena, "nightly-%d", number);
    }
    return *name ? true : error_no_memory(error);
}

/* A job that takes the place of a configured one runs as often, and on the same streams. */
static void add_schedule(const struct subject *subject, const char *name, cJSON *job)
{
    static const char *const keys[] = {"build", "package"};
    const cJSON *old = find_scheduled_job(subject->question->scheduled, name);

    json_text(job, "name", name);
    json_text(job, "every", old ? json_member_text(old, "every") : "24h");
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *glob = json_member_text(old, keys[i]);
        const char *value = json_member_text(subject->start.document, keys[i]);
        if (glob && value && pattern_matches(glob, value)) {
            json_text(job, keys[i], glob);
        }
    }
}

static bool write_job(const struct subject *subject, cJSON *warnings, struct error *error)
{
    const struct merge_options *options = subject->options;
    struct invocation invocation = {.subject = subject, .is_job = true};
    cJSON *answer = subject->question->answer;
    const char *name;

    if (!name_job(subject, &name, error)) {
        return false;
    }
    cJSON *job = json_object(answer, "job");
    add_schedule(subject, name, job);
    add_merge(&invocation, subject->start.document, job);
    if (invocation.missing) {
        cJSON_DeleteItemFromObjectCaseSensitive(answer, "job");
        json_text(answer, "job", NULL);
        json_printf(warnings, NULL,
                    "there is no job for the configuration, as it would lack the file %s; store "
                    "that with `fleetprof file put`, and name it as stored:NAME",
                    invocation.missing);
        return true;
    }
    bool has_same_baseline =
        options->from_result == NOT_SET && strcmp(name, inputs_baseline_job(&subject->inputs)) == 0;
    if (subject->inputs.seeks_baseline && !has_same_baseline) {
        json_printf(warnings, NULL,
                    "on a schedule, the margins compare with the last result of the job %s, so its "
                    "figures can differ from these",
                    name);
    }
    return true;
}

bool subject_write_invocation(const struct subject *subject, struct error *error)
{
    cJSON *warnings = cJSON_GetObjectItemCaseSensitive(subject->question->answer, "warnings");

    if (!warnings) {
        warnings = json_array(subject->question->answer, "warnings");
    }
    if (!write_command(subject, warnings, error)) {
        return false;
    }
    return write_job(subject, warnings, error);
}
