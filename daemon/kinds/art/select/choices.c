#include "kinds/art/select/choices.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "text/denylist.h"

/* Among the kept files: the event, a NUL and the tally; empty if there were no recordings. */
#define KEPT_WEIGHTS "/weights"

static void choices_fini(struct choices *choices)
{
    for (size_t i = 0; i < choices->rules.count; i++) {
        rules_free(choices->rules.at[i].rules);
    }
    for (size_t i = 0; i < choices->lists.count; i++) {
        vec_free(&choices->lists.at[i]);
    }
    vec_free(&choices->rules);
    vec_free(&choices->lists);
    measurement_fini(&choices->measurement);
    vec_free(choices);
    arena_fini(&choices->arena);
}

void choices_free(void *prepared)
{
    choices_fini(prepared);
    free(prepared);
}

bool choices_check_pace(const struct inputs *inputs, struct error *error)
{
    const struct choices *choices = choices_of(inputs);

    for (size_t i = 0; i < choices->rules.count; i++) {
        if (!rules_check_pace(choices->rules.at[i].rules, error)) {
            return error_wrap(error, "%s", choices->rules.at[i].name);
        }
    }
    return true;
}

static bool parse_rules(struct choices *choices, const char *name, struct span text,
                        struct rules **rules, struct error *error)
{
    if (!vec_push(&choices->rules, (struct rule_file){.name = name})) {
        return error_no_memory(error);
    }
    struct rule_file *file = vec_last(&choices->rules);
    if (!rules_parse(text, &file->rules, error)) {
        return error_wrap(error, "%s", name);
    }
    *rules = file->rules;
    return true;
}

static bool parse_list(struct choices *choices, const char *name, struct span text,
                       struct strings *list, struct error *error)
{
    if (!vec_push(&choices->lists, (struct strings){0})) {
        return error_no_memory(error);
    }
    if (!denylist_parse(text, &choices->arena, vec_last(&choices->lists), error)) {
        return error_wrap(error, "%s", name);
    }
    *list = *vec_last(&choices->lists);
    return true;
}

static bool parse_preloaded_baseline(struct choices *choices, const char *name, struct span text,
                                     struct criteria *criteria, struct error *error)
{
    struct strings *list = arena_array(&choices->arena, 1, sizeof *list);

    if (!list) {
        return error_no_memory(error);
    }
    criteria->preloaded_baseline = list;
    return parse_list(choices, name, text, list, error);
}

static bool parse_rule_sets(struct choices *choices, struct option_files files,
                            struct rule_sets *sets, struct error *error)
{
    sets->at = arena_array(&choices->arena, files.count, sizeof(struct rules *));
    sets->count = files.count;
    if (!sets->at) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < files.count; i++) {
        if (!parse_rules(choices, files.at[i].name, files.at[i].content, &sets->at[i], error)) {
            return false;
        }
    }
    return true;
}

static bool parse_files(struct choices *choices, const struct output_options *output,
                        struct criteria *criteria, struct error *error)
{
    const struct option_file *denylist = &output->denylist;
    const struct option_file *baseline = &output->baseline;
    const struct option_file *preloaded = &output->preloaded_baseline;

    *criteria = (struct criteria){.options = *output, .timing = &choices->measurement.timing};
    if (!parse_rule_sets(choices, output->include, &criteria->include, error)) {
        return false;
    }
    if (!parse_rule_sets(choices, output->exclude, &criteria->exclude, error)) {
        return false;
    }
    if (!parse_rule_sets(choices, output->restrictions, &criteria->restrictions, error)) {
        return false;
    }
    if (denylist->source != FILE_ABSENT &&
        !parse_list(choices, denylist->name, denylist->content, &criteria->denylist, error)) {
        return false;
    }
    if (baseline->source != FILE_ABSENT &&
        !parse_rules(choices, baseline->name, baseline->content, &criteria->baseline, error)) {
        return false;
    }
    if (preloaded->source == FILE_ABSENT) {
        return true;
    }
    return parse_preloaded_baseline(choices, preloaded->name, preloaded->content, criteria, error);
}

bool choices_check_files(struct merge_options *merge, struct error *error)
{
    struct art_options *options = (struct art_options *)merge;
    struct choices choices = {0};
    struct criteria criteria;
    bool ok = outputs_load_files(options, NULL, error);

    for (size_t i = 0; ok && i < options->output_count; i++) {
        ok = parse_files(&choices, &options->outputs[i], &criteria, error);
    }
    choices_fini(&choices);
    return ok;
}

/* Points `*content` at a copy, which the result will keep. */
static bool keep_file(struct inputs *inputs, const char *name, struct span *content,
                      struct error *error)
{
    if (!arena_keep(&inputs->arena, content, error)) {
        return false;
    }
    if (!vec_push(&inputs->kept_files, (struct kept_file){.name = name, .content = *content})) {
        return error_no_memory(error);
    }
    return true;
}

/* Where no baseline is given, the margins compare with the job's earlier result. */
static bool read_earlier_baselines(struct inputs *inputs, struct tx *tx, struct choice *choice,
                                   struct error *error)
{
    struct choices *choices = choices_of(inputs);
    struct criteria *criteria = &choice->criteria;
    const char *preloaded = choice->preloaded_file;
    struct span text;
    bool found = false;

    if (criteria->options.margin == 0 && criteria->options.entry_margin == 0) {
        return true;
    }
    if (!criteria->baseline &&
        !inputs_read_baseline(inputs, tx, choice->text_file, &text, &found, error)) {
        return false;
    }
    if (found && !parse_rules(choices, choice->text_file, text, &criteria->baseline, error)) {
        return false;
    }
    if (criteria->preloaded_baseline || !preloaded) {
        return true;
    }
    if (!inputs_read_baseline(inputs, tx, preloaded, &text, &found, error)) {
        return false;
    }
    return !found || parse_preloaded_baseline(choices, preloaded, text, criteria, error);
}

/* Covers the output's jars of one `role`, or else the one `jar`, or else all. False if
 * memory runs out. */
static bool add_choice(struct choices *choices, const struct inputs *inputs, struct choice choice,
                       const char *role, const char *jar)
{
    choice.in_scope = arena_array(&choices->arena, inputs->own_files, sizeof(bool));
    if (!choice.in_scope || !choice.text_file) {
        return false;
    }
    for (size_t i = 0; i < inputs->own_files; i++) {
        const struct dex_file_row *file = &inputs->code.files.at[i];
        const char *selected_as = output_role_of(choice.output, file);
        bool has_role = selected_as && (!role || strcmp(selected_as, role) == 0);
        choice.in_scope[i] = has_role && (!jar || strcmp(file->jar, jar) == 0);
    }
    return vec_push(choices, choice);
}

static const char *name_server_file(struct arena *arena, const char *folder, const char *jar)
{
    const char *extension = strrchr(jar, '.');
    bool is_jar = extension && strcmp(extension, ".jar") == 0;

    if (strcmp(jar, "services.jar") == 0) {
        return arena_printf(arena, "%sart-profile", folder);
    }
    return arena_printf(arena, "%s%.*s.art-profile", folder,
                        (int)(is_jar ? (size_t)(extension - jar) : strlen(jar)), jar);
}

/* The options were meant for the boot jars, so system server's get the platform's own. */
static struct criteria server_criteria(const struct criteria *boot)
{
    struct criteria server = {.include = boot->include,
                              .exclude = boot->exclude,
                              .restrictions = boot->restrictions,
                              .timing = boot->timing};

    fields_set_defaults(selection_option_fields, &server.options);
    server.options.method_threshold = 0;
    server.options.class_threshold = 0;
    server.options.preloaded_class_threshold = PROFMAN_THRESHOLD;
    server.options.costly_share = boot->options.costly_share;
    return server;
}

/* False if memory runs out. */
static bool add_boot_choices(struct choices *choices, const struct inputs *inputs,
                             struct choice boot)
{
    struct choice server = boot;

    if (output_covers_role(inputs, boot.output, ROLE_BOOT)) {
        boot.text_file = arena_printf(&choices->arena, "%sboot-image-profile.txt", boot.folder);
        boot.preloaded_file = arena_printf(&choices->arena, "%spreloaded-classes", boot.folder);
        if (!boot.preloaded_file || !add_choice(choices, inputs, boot, ROLE_BOOT, NULL)) {
            return false;
        }
        server.criteria = server_criteria(&boot.criteria);
    }
    for (size_t i = 0; i < inputs->own_files; i++) {
        const struct dex_file_row *file = &inputs->code.files.at[i];
        bool starts_server_jar = file->position == 0 && strcmp(file->role, ROLE_SYSTEM_SERVER) == 0;
        if (!starts_server_jar || !output_role_of(server.output, file)) {
            continue;
        }
        server.text_file = name_server_file(&choices->arena, server.folder, file->jar);
        if (!add_choice(choices, inputs, server, NULL, file->jar)) {
            return false;
        }
    }
    return true;
}

static bool add_output(struct inputs *inputs, const struct output_options *output,
                       struct error *error)
{
    struct choices *choices = choices_of(inputs);
    struct choice choice = {
        .output = output,
        .folder = output->name ? arena_printf(&choices->arena, "%s/", output->name) : "",
    };
    bool added;

    if (!choice.folder) {
        return error_no_memory(error);
    }
    if (!parse_files(choices, output, &choice.criteria, error)) {
        return false;
    }
    if (inputs->options->boot_image_merge) {
        added = add_boot_choices(choices, inputs, choice);
    } else {
        choice.criteria.for_app = true;
        choice.text_file = arena_printf(&choices->arena, "%sbaseline-prof.txt", choice.folder);
        added = add_choice(choices, inputs, choice, NULL, NULL);
    }
    return added ? true : error_no_memory(error);
}

struct measure_request weights_request(const struct inputs *inputs)
{
    const struct merge_options *options = inputs->options;

    return (struct measure_request){
        .build = options->build,
        .package = options->package,
        .event = art_options_of(inputs)->event,
        .pooled_as = inputs->options,
        .labels = options->labels,
        .skip_labels = options->skip_labels,
        .since = options->since,
        .admit_outliers = options->admit_outliers,
        .now = clock_now(),
    };
}

bool choices_measure(const struct inputs *inputs, struct tx *tx, struct error *error)
{
    struct choices *choices = choices_of(inputs);
    const struct result_file_row *kept = inputs_kept_file(inputs, KEPT_WEIGHTS);
    struct measure_request request = weights_request(inputs);

    if (choices->measured) {
        return true;
    }
    choices->measured = true;
    if (!kept) {
        return measure(&choices->measurement, tx, &request, error);
    }
    /* A result is judged by the weights that it was made with, unless another event is asked for.
     */
    struct cursor in = cursor_over(kept->stored);
    const char *event = cursor_string(&in);
    if (!*event) {
        return true;
    }
    if (request.event && strcmp(request.event, event) != 0) {
        return measure(&choices->measurement, tx, &request, error);
    }
    const char *key = arena_printf(&choices->arena, "%s:", event);
    if (!key) {
        return error_no_memory(error);
    }
    choices->measurement.tally = cursor_take(&in, cursor_left(&in));
    return timing_take(&choices->measurement.timing, key, choices->measurement.tally, error);
}

static bool measure_and_keep(struct inputs *inputs, struct tx *tx, struct error *error)
{
    const struct measurement *measurement = &choices_of(inputs)->measurement;
    struct buffer blob = {0};

    if (!choices_measure(inputs, tx, error)) {
        return false;
    }
    if (measurement->timing.event) {
        buffer_printf(&blob, "%s%c", measurement->timing.event, '\0');
        buffer_append(&blob, measurement->tally.data, measurement->tally.size);
    }
    struct span content = buffer_span(&blob);
    bool ok =
        blob.failed ? error_no_memory(error) : keep_file(inputs, KEPT_WEIGHTS, &content, error);
    buffer_fini(&blob);
    return ok;
}

bool choices_make(struct inputs *inputs, struct tx *tx, struct error *error)
{
    const struct art_options *options = art_options_of(inputs);
    struct choices *choices = calloc(1, sizeof *choices);

    if (!choices) {
        return error_no_memory(error);
    }
    inputs->prepared = choices;
    if (outputs_admit_costly(options) && !measure_and_keep(inputs, tx, error)) {
        return false;
    }
    for (size_t i = 0; i < options->output_count; i++) {
        if (!add_output(inputs, &options->outputs[i], error)) {
            return false;
        }
    }
    for (size_t i = 0; i < choices->count; i++) {
        if (!read_earlier_baselines(inputs, tx, &choices->at[i], error)) {
            return false;
        }
    }
    return true;
}
