#include "query/subject.h"

#include "base/clock.h"
#include "base/nearest.h"
#include "kinds/art/count/count.h"
#include "merge/other_streams.h"
#include "merge/result_snapshot.h"
#include "query/expert.h"

static void set_member(cJSON *object, const char *key, const cJSON *value)
{
    cJSON *copy = cJSON_Duplicate(value, true);

    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    json_add(object, key, copy);
}

/* Whether a rare package was there at all must not show, not even through --special-package. */
static void withhold_packages(struct merge_counts *counts, int64_t min_devices)
{
    for (size_t i = 0; i < counts->packages.count; i++) {
        struct package *package = &counts->packages.at[i];
        package->name = package_is_rare(package, min_devices) ? PACKAGE_WITHHELD : package->name;
    }
}

static const char *member_text(const cJSON *document, const char *key)
{
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(document, key));
}

static void set_text(cJSON *document, const char *key, const char *text)
{
    cJSON_DeleteItemFromObjectCaseSensitive(document, key);
    json_text(document, key, text);
}

/* What is missing or malformed is for options_read() to explain. */
static bool settle_stream(struct subject *subject, struct error *error)
{
    const struct question *question = subject->question;
    cJSON *document = subject->document;
    const char *build = member_text(document, "build");
    const char *format = member_text(document, "format");
    const char *given = member_text(document, "package");
    const char *package = given;
    const struct stream_kind *apps = recipe_for(false, format)->kind;
    bool settled = cJSON_GetObjectItemCaseSensitive(document, "boot_image_merge") != NULL;

    if (!build) {
        return true;
    }
    if (!settled && !format && !guess_apps(question, build, package, &apps, error)) {
        return false;
    }
    if (!format && recipe_of(apps)->format) {
        set_text(document, "format", recipe_of(apps)->format);
    }
    settled = settled || apps->spans_packages ||
              (apps->bears_names && cJSON_HasObjectItem(document, "also_package"));
    bool boot = settled;
    if (!guess_stream(question, build, apps, &package, &boot, error)) {
        return false;
    }
    if (!settled && boot && !apps->bears_names) {
        json_bool(document, "boot_image_merge", true);
    }
    if (package != given) {
        set_text(document, "package", package);
    }
    return true;
}

static bool read_options(struct subject *subject, struct error *error)
{
    return options_read(&subject->options, subject->document, false, error) &&
           expert_for_topic(subject->options.kind->name, subject->topic, &subject->expert, error);
}

static bool check_samples(const struct subject *subject, struct error *error)
{
    const struct merge_options *options = &subject->options;
    const struct merge_counts *counts = &subject->counts;

    if (options->package &&
        (counts->columns.count == 0 || counts->devices < subject->question->min_package_devices)) {
        return error_set(error, ERROR_NOT_FOUND,
                         "build \"%s\" has no %s samples of the package \"%s\" that count; "
                         "`fleetprof %s` lists those that do",
                         options->build, options->kind->name, options->package,
                         options->kind->spans_packages ? "packages" : "builds");
    }
    return counts->columns.count > 0 ||
           error_set(error, ERROR_NOT_FOUND, "build \"%s\" has no %s samples %s", options->build,
                     options->kind->name,
                     counts->devices_seen
                         ? "that match its jars; `fleetprof devices --unmatched` says why"
                         : "to select from; `fleetprof submit` sends some");
}

/* Where the question is about a stream that the build lacks, names those that it has. */
static bool check_stream(const struct subject *subject, struct error *error)
{
    const struct question *question = subject->question;
    const struct job_key *key = &subject->inputs.key;
    const char *advice;

    if (subject->counts.columns.count > 0 || subject->inputs.sources.count > 1) {
        return true;
    }
    if (!advise_on_other_streams(question->tx, key, question->min_package_devices, question->arena,
                                 &advice, error)) {
        return false;
    }
    return !*advice || error_set(error, ERROR_NOT_FOUND, "build \"%s\" has no such %s samples.%s",
                                 key->build, key->kind, advice);
}

static bool read_live(struct subject *subject, struct error *error)
{
    const struct question *question = subject->question;

    subject->document = cJSON_Duplicate(question->options, true);
    bool ok = (subject->document || error_no_memory(error)) && settle_stream(subject, error) &&
              read_options(subject, error) &&
              inputs_read(&subject->inputs, question->tx, question->min_package_devices, error) &&
              choices_make(&subject->choices, question->tx, &subject->inputs, error) &&
              count_merge(&subject->counts, question->tx, &subject->inputs, clock_now(), error);

    withhold_packages(&subject->counts, question->min_package_devices);
    return ok && check_stream(subject, error) && check_samples(subject, error);
}

/* An option that is given replaces the result's, also in each of its named outputs. */
static bool override_options(struct subject *subject, struct error *error)
{
    static const char *fixed[] = {
        "build", "package", "boot_image_merge", "also_build", "also_package", "label", "since"};
    const struct strings fixed_keys = {fixed, COUNT_OF(fixed), 0};
    const cJSON *given;

    cJSON_ArrayForEach (given, subject->question->options) {
        const cJSON *kept = cJSON_GetObjectItemCaseSensitive(subject->document, given->string);
        cJSON *output;
        if (strings_contain(&fixed_keys, given->string) && !cJSON_Compare(given, kept, true)) {
            return error_set(error, ERROR_INVALID,
                             "a result's samples are fixed, so its \"%s\" cannot change; leave out "
                             "that option, or the result",
                             given->string);
        }
        cJSON_ArrayForEach (output,
                            cJSON_GetObjectItemCaseSensitive(subject->document, "outputs")) {
            if (cJSON_GetObjectItemCaseSensitive(output, given->string)) {
                set_member(output, given->string, given);
            }
        }
        set_member(subject->document, given->string, given);
    }
    return true;
}

static bool read_kept(struct subject *subject, struct error *error)
{
    const struct question *question = subject->question;
    struct inputs *inputs = &subject->inputs;
    struct tx *tx = question->tx;
    struct listed_result result;
    struct snapshot_row snapshot;

    if (!store_get_result(tx, question->result, &inputs->arena, &result, error) ||
        !store_read_snapshot(tx, result.id, &inputs->arena, &snapshot, error) ||
        !store_list_result_code(tx, result.id, &inputs->arena, &inputs->code.files, error) ||
        !result_snapshot_read_setting(&snapshot, &inputs->arena, &subject->document,
                                      &inputs->last_files, error)) {
        return false;
    }
    inputs->key = result.key;
    inputs->own_files = inputs->code.files.count;
    return override_options(subject, error) && read_options(subject, error) &&
           (strcmp(subject->options.kind->name, result.key.kind) == 0 ||
            error_set(error, ERROR_INVALID, "format: the result is a %s one", result.key.kind)) &&
           inputs_settle(inputs, tx, error) && choices_make(&subject->choices, tx, inputs, error) &&
           code_open(tx, &inputs->code, error) &&
           result_snapshot_read_counts(&snapshot, inputs->own_files, &subject->counts, error);
}

static bool choose_file(struct subject *subject, struct error *error)
{
    const char *wanted = subject->question->file;
    struct nearest nearest;

    nearest_init(&nearest, wanted ? wanted : "");
    for (size_t i = 0; subject->inputs.own_files > 0 && i < subject->choices.count; i++) {
        const struct choice *choice = &subject->choices.at[i];
        if (!wanted || strcmp(wanted, choice->text_file) == 0 ||
            (choice->preloaded_file && strcmp(wanted, choice->preloaded_file) == 0)) {
            subject->choice = choice;
            return true;
        }
        nearest_offer(&nearest, choice->text_file);
    }
    const char *listing = subject->expert->listing;
    if (!wanted || (listing && strcmp(wanted, listing) == 0)) {
        return true;
    }
    nearest_offer(&nearest, listing ? listing : "");
    error_format(error, ERROR_NOT_FOUND, "these options select no file \"%.255s\"", wanted);
    return nearest_suggest(&nearest, error);
}

static void describe(const struct subject *subject, cJSON *answer)
{
    json_text(answer, "build", subject->options.build);
    json_text(answer, "kind", subject->options.kind->name);
    json_text(answer, "package", subject->options.package);
    json_id(answer, "result", subject->question->result);
    json_integer(answer, "devices", subject->counts.devices);
    json_text(answer, "file",
              subject->choice ? subject->choice->text_file : subject->expert->listing);
    cJSON *files = json_array(answer, "files");
    if (subject->expert->listing) {
        json_text(files, NULL, subject->expert->listing);
    }
    for (size_t i = 0; subject->choice && i < subject->choices.count; i++) {
        json_text(files, NULL, subject->choices.at[i].text_file);
    }
}

bool subject_ask(struct question *question, enum topic topic, struct error *error)
{
    struct subject subject = {
        .question = question, .topic = topic, .inputs.options = &subject.options};

    bool ok = (cJSON_IsObject(question->options) ||
               error_set(error, ERROR_INVALID, "the options must be an object, in { and }")) &&
              (question->result ? read_kept : read_live)(&subject, error) &&
              choose_file(&subject, error);
    if (ok) {
        describe(&subject, question->answer);
        ok = subject.expert->answerers[topic](&subject, error) &&
             choices_check_pace(&subject.choices, error);
    }
    merge_counts_fini(&subject.counts);
    choices_fini(&subject.choices);
    inputs_fini(&subject.inputs);
    options_fini(&subject.options);
    cJSON_Delete(subject.document);
    return ok;
}

bool subject_needs_code(const struct subject *subject, struct error *error)
{
    if (subject->choice) {
        return true;
    }
    if (subject->options.kind->bears_names) {
        return error_set(error, ERROR_INVALID, "this question is for ART profiles, not %s ones",
                         subject->options.kind->name);
    }
    if (subject->question->result) {
        return error_set(error, ERROR_INVALID,
                         "the result was made without registered code, so its items have no names");
    }
    return inputs_lack_code(&subject->inputs, subject->options.build, "this question", error);
}

bool subject_looks_in(const struct subject *subject, const struct choice *choice)
{
    return subject->question->file ? choice == subject->choice
                                   : choice->output == subject->choice->output;
}

bool subject_recount(struct subject *subject, struct id_rows devices, struct merge_counts *counts,
                     struct error *error)
{
    subject->inputs.subset = devices;
    bool ok = count_merge(counts, subject->question->tx, &subject->inputs, clock_now(), error);
    subject->inputs.subset = (struct id_rows){0};
    withhold_packages(counts, subject->question->min_package_devices);
    return ok;
}

bool subject_hides(const struct subject *subject, const struct package *package)
{
    return strcmp(package->name, PACKAGE_WITHHELD) == 0 ||
           package_is_rare(package, subject->question->min_package_devices);
}

const char *subject_package_name(const struct subject *subject, const struct package *package)
{
    if (subject_hides(subject, package)) {
        return "(hidden)";
    }
    return *package->name ? package->name : subject->options.package;
}

bool subject_lists(const struct subject *subject, const struct package *package)
{
    const char *name = subject_package_name(subject, package);

    return package->devices > 0 && !subject_hides(subject, package) &&
           name_contains(name ? name : "", subject->question->text);
}
