#include "kinds/art/select/choices.h"

#include "text/denylist.h"

/* Among the baselines: the event, a NUL and the tally; empty if there were no recordings. */
#define KEPT_WEIGHTS "/weights"

void choices_fini(struct choices *choices)
{
    for (size_t i = 0; i < choices->rules.count; i++) {
        rules_free(choices->rules.at[i].rules);
    }
    for (size_t i = 0; i < choices->lists.count; i++) {
        vec_free(&choices->lists.at[i]);
    }
    vec_free(&choices->rules);
    vec_free(&choices->lists);
    vec_free(&choices->baselines);
    measurement_fini(&choices->measurement);
    vec_free(choices);
    arena_fini(&choices->arena);
}

bool choices_check_pace(const struct choices *choices, struct error *error)
{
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
    bool ok = rules_parse(text, rules, error) || error_wrap(error, "%s", name);
    vec_last(&choices->rules)->rules = *rules;
    return ok;
}

static bool parse_list(struct choices *choices, const char *name, struct span text,
                       struct strings *list, struct error *error)
{
    if (!vec_push(&choices->lists, (struct strings){0})) {
        return error_no_memory(error);
    }
    bool ok = denylist_parse(text, &choices->arena, vec_last(&choices->lists), error) ||
              error_wrap(error, "%s", name);
    *list = *vec_last(&choices->lists);
    return ok;
}

static bool parse_preloaded_baseline(struct choices *choices, const char *name, struct span text,
                                     struct criteria *criteria, struct error *error)
{
    struct strings *list = arena_array(&choices->arena, 1, sizeof *list);

    criteria->preloaded_baseline = list;
    return (list || error_no_memory(error)) && parse_list(choices, name, text, list, error);
}

static bool parse_rule_sets(struct choices *choices, struct option_files files,
                            struct rule_sets *sets, struct error *error)
{
    sets->at = arena_array(&choices->arena, files.count, sizeof(struct rules *));
    sets->count = files.count;
    bool ok = sets->at || error_no_memory(error);
    for (size_t i = 0; ok && i < files.count; i++) {
        ok = parse_rules(choices, files.at[i].name, files.at[i].content, &sets->at[i], error);
    }
    return ok;
}

static bool parse_files(struct choices *choices, const struct output_options *output,
                        struct criteria *criteria, struct error *error)
{
    const struct option_file *denylist = &output->denylist;
    const struct option_file *baseline = &output->baseline;
    const struct option_file *preloaded = &output->preloaded_baseline;

    *criteria = output->criteria;
    criteria->timing = &choices->measurement.timing;
    return parse_rule_sets(choices, output->include, &criteria->include, error) &&
           parse_rule_sets(choices, output->exclude, &criteria->exclude, error) &&
           (denylist->source == FILE_ABSENT ||
            parse_list(choices, denylist->name, denylist->content, &criteria->denylist, error)) &&
           (baseline->source == FILE_ABSENT ||
            parse_rules(choices, baseline->name, baseline->content, &criteria->baseline, error)) &&
           (preloaded->source == FILE_ABSENT ||
            parse_preloaded_baseline(choices, preloaded->name, preloaded->content, criteria,
                                     error));
}

bool choices_check_files(const struct merge_options *options, struct error *error)
{
    struct choices choices = {0};
    struct criteria criteria;
    bool ok = true;

    for (size_t i = 0; ok && i < options->output_count; i++) {
        ok = parse_files(&choices, &options->outputs[i], &criteria, error);
    }
    choices_fini(&choices);
    return ok;
}

/* Inputs from a result's figures have the content at hand, and no last result. */
static bool read_last_file(struct choices *choices, struct tx *tx, const struct inputs *inputs,
                           const char *name, struct span *content, struct error *error)
{
    struct buffer text = {0};
    bool ok = true;

    *content = inputs_last_file(inputs, name)->stored;
    if (inputs->last.id) {
        ok = store_read_result_file(tx, inputs->last.id, name, &text, error);
        *content = buffer_span(&text);
        ok = ok && arena_keep(&choices->arena, content, error);
    }
    buffer_fini(&text);
    struct option_file file = {.name = name, .content = *content};
    return ok && (vec_push(&choices->baselines, file) || error_no_memory(error));
}

static bool read_last_baselines(struct choices *choices, struct tx *tx, const struct inputs *inputs,
                                struct choice *choice, struct error *error)
{
    struct criteria *criteria = &choice->criteria;
    struct span text;
    bool ok = true;

    if (!criteria->baseline && inputs_last_file(inputs, choice->text_file)) {
        ok = read_last_file(choices, tx, inputs, choice->text_file, &text, error) &&
             parse_rules(choices, choice->text_file, text, &criteria->baseline, error);
    }
    if (ok && !criteria->preloaded_baseline && choice->preloaded_file &&
        inputs_last_file(inputs, choice->preloaded_file)) {
        ok = read_last_file(choices, tx, inputs, choice->preloaded_file, &text, error) &&
             parse_preloaded_baseline(choices, choice->preloaded_file, text, criteria, error);
    }
    return ok;
}

/* Covers the output's jars of one `role`, or else the one `jar`, or else all. */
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
        choice.in_scope[i] = selected_as && (!role || strcmp(selected_as, role) == 0) &&
                             (!jar || strcmp(file->jar, jar) == 0);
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

static bool add_boot_choices(struct choices *choices, const struct inputs *inputs,
                             struct choice boot)
{
    struct choice server = boot;
    bool ok = true;

    if (output_covers_role(inputs, boot.output, ROLE_BOOT)) {
        boot.text_file = arena_printf(&choices->arena, "%sboot-image-profile.txt", boot.folder);
        boot.preloaded_file = arena_printf(&choices->arena, "%spreloaded-classes", boot.folder);
        ok = boot.preloaded_file && add_choice(choices, inputs, boot, ROLE_BOOT, NULL);
        /* The options were meant for the boot jars, so system server's get the platform's own. */
        server.criteria = default_criteria;
        server.criteria.method_threshold = server.criteria.class_threshold = 0;
        server.criteria.include = boot.criteria.include;
        server.criteria.exclude = boot.criteria.exclude;
        server.criteria.costly_share = boot.criteria.costly_share;
        server.criteria.timing = boot.criteria.timing;
    }
    for (size_t i = 0; ok && i < inputs->own_files; i++) {
        const struct dex_file_row *file = &inputs->code.files.at[i];
        if (file->position == 0 && strcmp(file->role, ROLE_SYSTEM_SERVER) == 0 &&
            output_role_of(server.output, file)) {
            server.text_file = name_server_file(&choices->arena, server.folder, file->jar);
            ok = add_choice(choices, inputs, server, NULL, file->jar);
        }
    }
    return ok;
}

static bool add_output(struct choices *choices, const struct inputs *inputs,
                       const struct output_options *output, struct error *error)
{
    struct choice choice = {
        .output = output,
        .folder = output->name ? arena_printf(&choices->arena, "%s/", output->name) : "",
    };

    if (!(choice.folder || error_no_memory(error)) ||
        !parse_files(choices, output, &choice.criteria, error)) {
        return false;
    }
    if (inputs->options->boot_image_merge) {
        return add_boot_choices(choices, inputs, choice) || error_no_memory(error);
    }
    choice.criteria.for_app = true;
    choice.text_file = arena_printf(&choices->arena, "%sbaseline-prof.txt", choice.folder);
    return add_choice(choices, inputs, choice, NULL, NULL) || error_no_memory(error);
}

bool choices_measure(struct choices *choices, struct tx *tx, const struct inputs *inputs,
                     struct error *error)
{
    const struct result_file_row *kept = inputs_last_file(inputs, KEPT_WEIGHTS);
    struct measure_request request = measure_request_beside(inputs->options);

    if (choices->measured) {
        return true;
    }
    choices->measured = true;
    if (kept) {
        struct cursor in = cursor_over(kept->stored);
        const char *event = cursor_string(&in);
        if (!*event) {
            return true;
        }
        if (!request.event || strcmp(request.event, event) == 0) {
            const char *key = arena_printf(&choices->arena, "%s:", event);
            return (key || error_no_memory(error)) &&
                   timing_take(&choices->measurement.timing, key,
                               cursor_take(&in, cursor_left(&in)), error);
        }
    }
    return measure(&choices->measurement, tx, &request, error);
}

static bool keep_weights(struct choices *choices, struct error *error)
{
    const struct measurement *measurement = &choices->measurement;
    struct buffer blob = {0};

    if (measurement->timing.event) {
        buffer_printf(&blob, "%s%c", measurement->timing.event, '\0');
        buffer_append(&blob, measurement->tally.data, measurement->tally.size);
    }
    struct option_file file = {.name = KEPT_WEIGHTS, .content = buffer_span(&blob)};
    bool ok = buffer_check(&blob, error) && arena_keep(&choices->arena, &file.content, error) &&
              (vec_push(&choices->baselines, file) || error_no_memory(error));
    buffer_fini(&blob);
    return ok;
}

bool choices_make(struct choices *choices, struct tx *tx, const struct inputs *inputs,
                  struct error *error)
{
    bool ok = !options_admit_costly(inputs->options) ||
              (choices_measure(choices, tx, inputs, error) && keep_weights(choices, error));

    for (size_t i = 0; ok && i < inputs->options->output_count; i++) {
        ok = add_output(choices, inputs, &inputs->options->outputs[i], error);
    }
    for (size_t i = 0; ok && i < choices->count; i++) {
        const struct criteria *criteria = &choices->at[i].criteria;
        ok = (criteria->margin == 0 && criteria->entry_margin == 0) ||
             read_last_baselines(choices, tx, inputs, &choices->at[i], error);
    }
    return ok;
}
