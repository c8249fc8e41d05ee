/* Turns a question's options into the merge that would publish its selection. */
#include "query/subject.h"

#include "base/shell.h"

/* A file that was sent along is known by its name. */
static void add_value(const cJSON *value, cJSON *parent, const char *key)
{
    const cJSON *name = cJSON_GetObjectItemCaseSensitive(value, "name");

    if (cJSON_IsObject(value) && cJSON_HasObjectItem(value, "version")) {
        json_printf(parent, key, "stored:%s", cJSON_IsString(name) ? name->valuestring : "");
    } else {
        json_add(parent, key, cJSON_Duplicate(name ? name : value, true));
    }
}

static bool is_needless(const struct stream_kind *kind, const cJSON *option, bool of_output)
{
    const struct field table[] = {
        FIELDS_OF(request_option_fields), FIELDS_OF(kind->option_fields), {0}};
    const struct field *field = fields_find(table, option->string);

    if (cJSON_IsNull(option)) {
        return true;
    }
    /* That is an output's name, or else another kind's option, which can only ask for nothing. */
    if (!field) {
        return !of_output;
    }
    /* An output inherits from the job, so it must spell out even a default. */
    if (field_is_default(field, option)) {
        return !of_output;
    }
    /* A result may have kept an option that had no effect on it, and that a merge would refuse. */
    return field->only_for && strcmp(field->only_for, kind->name) != 0;
}

static void add_options(const struct stream_kind *kind, const cJSON *options, bool of_output,
                        cJSON *job)
{
    const cJSON *option;
    const cJSON *element;

    cJSON_ArrayForEach (option, options) {
        const char *key = option->string;
        bool comes_last = strcmp(key, "outputs") == 0 || strcmp(key, "job") == 0;
        if (comes_last || cJSON_HasObjectItem(job, key) || is_needless(kind, option, of_output)) {
            continue;
        }
        if (!cJSON_IsArray(option)) {
            add_value(option, job, key);
            continue;
        }
        cJSON *list = json_array(job, key);
        cJSON_ArrayForEach (element, option) {
            add_value(element, list, NULL);
        }
    }
}

/* What names the stream comes first, wherever it was given. */
static void add_leading_options(const cJSON *options, cJSON *job)
{
    static const char *const keys[] = {"build", "package", "boot_image_merge"};

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const cJSON *value = cJSON_GetObjectItemCaseSensitive(options, keys[i]);
        if (cJSON_IsString(value) || cJSON_IsTrue(value)) {
            add_value(value, job, keys[i]);
        }
    }
}

static void append_option(struct buffer *command, const char *key, const cJSON *value)
{
    buffer_printf(command, " %s", option_name_of(key).text);
    if (cJSON_IsFalse(value)) {
        buffer_text(command, "=false");
    } else if (cJSON_IsNumber(value)) {
        buffer_printf(command, " %.10g", value->valuedouble);
    } else if (cJSON_IsString(value)) {
        buffer_u8(command, value->valuestring[0] == '-' ? '=' : ' ');
        shell_append(command, span_of_text(value->valuestring));
    }
}

static void write_command(const cJSON *first_option, struct buffer *command)
{
    const cJSON *element;

    buffer_text(command, "fleetprof merge");
    for (const cJSON *option = first_option; option; option = option->next) {
        if (!cJSON_IsArray(option)) {
            append_option(command, option->string, option);
        }
        cJSON_ArrayForEach (element, option) {
            append_option(command, option->string, element);
        }
    }
}

bool subject_write_invocation(const struct subject *subject, struct error *error)
{
    const struct stream_kind *kind = subject->inputs.kind;
    const cJSON *options = subject->document;
    cJSON *answer = subject->question->answer;
    const cJSON *name = cJSON_GetObjectItemCaseSensitive(options, "job");
    const cJSON *outputs = cJSON_GetObjectItemCaseSensitive(options, "outputs");
    const cJSON *output;
    cJSON *job = json_object(answer, "job");
    struct buffer command = {0};

    json_text(job, "name", cJSON_IsString(name) ? name->valuestring : "nightly");
    const cJSON *every = json_add(job, "every", cJSON_CreateString("24h"));
    add_leading_options(options, job);
    add_options(kind, options, false, job);
    write_command(every ? every->next : NULL, &command);
    if (cJSON_IsString(name)) {
        append_option(&command, "job", name);
    }
    if (cJSON_IsArray(outputs)) {
        cJSON *list = json_array(job, "outputs");
        buffer_text(&command, " --outputs outputs.json");
        cJSON_ArrayForEach (output, outputs) {
            add_options(kind, output, true, json_object(list, NULL));
        }
    }
    json_text(answer, "command", buffer_string(&command));
    bool ok = buffer_check(&command, error);
    buffer_fini(&command);
    return ok;
}
