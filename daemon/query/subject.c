#include "query/subject.h"

#include "base/budget.h"
#include "base/nearest.h"
#include "base/shell.h"
#include "merge/kept_result.h"

static void set_text(cJSON *document, const char *key, const char *text)
{
    cJSON_DeleteItemFromObjectCaseSensitive(document, key);
    json_text(document, key, text);
}

/* Fills in what the options leave open. Any fault in them is for their reader to explain. */
static bool guess_options(struct subject *subject, struct error *error)
{
    const struct question *question = subject->question;
    cJSON *document = subject->start.document;
    const char *build = json_member_text(document, "build");
    const char *format = json_member_text(document, "format");
    const char *given = json_member_text(document, "package");
    bool has_switch = cJSON_GetObjectItemCaseSensitive(document, "boot_image_merge") != NULL;
    const struct stream_kind *kind = stream_kind_for(false, format);

    if (!build) {
        return true;
    }
    if (!has_switch && !format) {
        if (!guess_app_kind(question, build, given, &kind, error)) {
            return false;
        }
        if (kind->format) {
            set_text(document, "format", kind->format);
        }
    }
    bool names_packages = fields_find(kind->option_fields, "also_package") &&
                          cJSON_HasObjectItem(document, "also_package");
    if (has_switch || kind->spans_packages || names_packages) {
        return true;
    }
    const char *package = given;
    bool whole_build = false;
    if (!guess_stream(question, build, kind, &package, &whole_build, error)) {
        return false;
    }
    if (whole_build && kind->whole_build) {
        json_bool(document, "boot_image_merge", true);
    }
    if (package != given) {
        set_text(document, "package", package);
    }
    return true;
}

static bool find_answerer(const struct stream_kind *kind, const char *topic,
                          const struct answerer **found, struct error *error)
{
    for (*found = kind->answerers; *found && (*found)->topic; (*found)++) {
        if (strcmp((*found)->topic, topic) == 0) {
            return true;
        }
    }
    return question_decline(kind, topic, error);
}

/* Always fails. */
static bool explain_no_samples(const struct subject *subject, struct error *error)
{
    const struct job_key *key = &subject->inputs.key;
    const char *why = merge_counts_why_empty(&subject->counts, subject->options);
    const char *job = json_member_text(subject->start.asked, "job");
    bool inherits = start_inherits(&subject->start);

    if (why) {
        return error_set(error, ERROR_NOT_FOUND,
                         "build \"%s\" has no %s samples to select from. %s%s", key->build,
                         key->kind, why,
                         inherits ? " The job's or the result's own options count too." : "");
    }
    if (job && !inherits) {
        return error_set(
            error, ERROR_NOT_FOUND,
            "build \"%s\" has no %s samples to select from, and there is no job \"%s\" "
            "whose options could pool some",
            key->build, key->kind, job);
    }
    return error_set(
        error, ERROR_NOT_FOUND,
        "build \"%s\" has no %s samples to select from; `fleetprof submit` sends some, "
        "and --also-build pools those of other builds",
        key->build, key->kind);
}

bool subject_check_devices(const struct subject *subject, int64_t devices, struct error *error)
{
    long long least = subject->question->min_seen_devices;

    if (devices < least) {
        return error_set(error, ERROR_FORBIDDEN,
                         "a publish token may not look at fewer than the %lld devices that "
                         "packages.min_devices demands",
                         least);
    }
    return true;
}

static bool check_samples(const struct subject *subject, struct error *error)
{
    const struct job_key *key = &subject->inputs.key;
    const struct merge_counts *counts = &subject->counts;
    struct shell_words build = shell_option("--build", key->build);
    bool spans_packages = subject->inputs.kind->spans_packages;
    bool is_empty = counts->columns.count == 0;

    /* A rare package gets the same answer as one that is not there. */
    if (*key->package && (is_empty || counts->devices < subject->question->min_package_devices)) {
        return error_set(error, ERROR_NOT_FOUND,
                         "build \"%s\" has no %s samples of the package \"%s\" that count; "
                         "`fleetprof %s%s` lists those that do",
                         key->build, key->kind, key->package,
                         spans_packages ? "packages" : "builds", spans_packages ? build.text : "");
    }
    if (is_empty && counts->devices_seen) {
        return error_set(error, ERROR_NOT_FOUND,
                         "build \"%s\" has no %s samples that match its jars; `fleetprof devices "
                         "--unmatched%s` says why",
                         key->build, key->kind, build.text);
    }
    if (is_empty) {
        return explain_no_samples(subject, error);
    }
    return subject_check_devices(subject, counts->devices, error);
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
    if (*advice) {
        return error_set(error, ERROR_NOT_FOUND, "build \"%s\" has no such %s samples.%s",
                         key->build, key->kind, advice);
    }
    return true;
}

static bool read_live_options(struct subject *subject, struct error *error)
{
    struct start *start = &subject->start;

    budget_begin_exempt();
    bool ok = start_question(start, subject->question->tx, error);
    budget_end_exempt();
    if (!ok) {
        return false;
    }
    /* Inherited options leave nothing open. */
    if (!start_inherits(start) && !guess_options(subject, error)) {
        return false;
    }
    if (!options_read(&subject->options, start->document, start->asked, error)) {
        return false;
    }
    subject->inputs = inputs_for(subject->options);
    return true;
}

static bool read_and_count(struct subject *subject, struct error *error)
{
    const struct question *question = subject->question;

    if (!inputs_read(&subject->inputs, question->tx, question->min_package_devices, error)) {
        return false;
    }
    if (!inputs_prepare(&subject->inputs, question->tx, error)) {
        return false;
    }
    if (!subject_recount(subject, (struct id_rows){0}, &subject->counts, error)) {
        return false;
    }
    if (!check_stream(subject, error)) {
        return false;
    }
    return check_samples(subject, error);
}

static bool count_live(struct subject *subject, struct error *error)
{
    if (read_and_count(subject, error)) {
        return true;
    }
    bool may_learn_names = subject->question->min_package_devices <= 1;
    return may_learn_names ? false : start_withhold_package(&subject->start, error);
}

static bool read_kept_options(struct subject *subject, struct kept_result *result,
                              struct error *error)
{
    const struct question *question = subject->question;
    struct start *start = &subject->start;
    cJSON *kept = NULL;

    budget_begin_exempt();
    bool ok =
        kept_result_read(result, question->tx, question->result, question->arena, &kept, error);
    budget_end_exempt();
    if (!ok) {
        return false;
    }
    if (!start_within_result(start, question->result, kept, error)) {
        return false;
    }
    if (!options_read(&subject->options, start->document, start->asked, error)) {
        return false;
    }
    subject->inputs = inputs_for(subject->options);
    return true;
}

static bool count_kept(struct subject *subject, const struct kept_result *result,
                       struct error *error)
{
    subject->inputs.key = result->listed.key;
    return kept_result_count(result, subject->question->tx, &subject->inputs, &subject->counts,
                             error);
}

static bool text_file_at(const struct subject *subject, size_t number, struct text_file *file)
{
    const struct stream_kind *kind = subject->inputs.kind;

    return kind->text_file && kind->text_file(&subject->inputs, number, file);
}

/* A name without a folder stands for that file of the first output that has one. */
static bool is_called(const char *file, const char *name)
{
    return file && (strcmp(file, name) == 0 || strcmp(file_base_name(file), name) == 0);
}

static bool choose_file(struct subject *subject, struct error *error)
{
    const char *wanted = subject->question->file;
    struct nearest nearest;
    struct text_file file;

    nearest_init(&nearest, wanted ? wanted : "");
    for (size_t i = 0; text_file_at(subject, i, &file); i++) {
        if (!wanted || is_called(file.name, wanted) || is_called(file.other_name, wanted)) {
            subject->file = i;
            return true;
        }
        nearest_offer(&nearest, file.name);
    }
    if (!wanted) {
        return true;
    }
    error_format(error, ERROR_NOT_FOUND, "these options select no file \"%.255s\"", wanted);
    return nearest_suggest(&nearest, error);
}

/* Says whose options these are, unless they are the defaults or the result's own, as asked. */
static void describe_start(const struct subject *subject, cJSON *answer)
{
    const struct start *start = &subject->start;
    const struct merge_options *options = subject->options;
    long long result = start->result;

    if (start->job) {
        json_printf(answer, "options_from", "the configured job %s", options->from_job);
    } else if (options->from_job) {
        json_printf(answer, "options_from", "result %lld, the last of the job %s", result,
                    options->from_job);
    } else if (result && !subject->question->result) {
        json_printf(answer, "options_from", "result %lld", result);
    } else if (!result && json_member_text(start->asked, "job")) {
        json_printf(answer, "options_from", "the defaults, as there is no such job %s yet",
                    options->job);
    } else {
        json_text(answer, "options_from", NULL);
    }
}

static void describe(const struct subject *subject, cJSON *answer)
{
    struct text_file file;

    json_text(answer, "build", subject->options->build);
    json_text(answer, "kind", subject->inputs.kind->name);
    json_text(answer, "package", subject->options->package);
    json_id(answer, "result", subject->question->result);
    describe_start(subject, answer);
    json_integer(answer, "devices", subject->counts.devices);
    json_text(answer, "file", text_file_at(subject, subject->file, &file) ? file.name : NULL);

    cJSON *files = json_array(answer, "files");
    for (size_t i = 0; text_file_at(subject, i, &file); i++) {
        json_text(files, NULL, file.name);
    }
}

static bool read_and_answer(struct subject *subject, const char *topic, struct error *error)
{
    struct question *question = subject->question;
    const struct answerer *answerer;
    struct kept_result result = {0};
    bool is_live = !question->result;

    if (!(is_live ? read_live_options(subject, error)
                  : read_kept_options(subject, &result, error))) {
        return false;
    }
    /* Before the counting, which is most of the work. */
    if (!find_answerer(subject->inputs.kind, topic, &answerer, error)) {
        return false;
    }
    if (!(is_live ? count_live(subject, error) : count_kept(subject, &result, error))) {
        return false;
    }
    if (!choose_file(subject, error)) {
        return false;
    }
    describe(subject, question->answer);
    if (!answerer->answer(subject, error)) {
        return false;
    }
    return inputs_check_verdicts(&subject->inputs, error);
}

bool subject_ask(struct question *question, const char *topic, struct error *error)
{
    struct subject subject = {
        .question = question,
        .start = {.asked = question->options, .scheduled = question->scheduled},
        .file = NOWHERE};
    bool ok = read_and_answer(&subject, topic, error);

    merge_counts_fini(&subject.counts);
    inputs_fini(&subject.inputs);
    options_free(subject.options);
    start_fini(&subject.start);
    return ok;
}

bool subject_hides(const struct subject *subject, const struct package *package)
{
    return package_is_rare(package, subject->question->min_package_devices);
}

const char *subject_package_name(const struct subject *subject, const struct package *package)
{
    if (subject_hides(subject, package)) {
        return "(hidden)";
    }
    return *package->name ? package->name : subject->options->package;
}

bool subject_lists(const struct subject *subject, const struct package *package)
{
    const char *name = subject_package_name(subject, package);

    return package->devices > 0 && !subject_hides(subject, package) &&
           name_contains(name ? name : "", subject->question->text);
}
