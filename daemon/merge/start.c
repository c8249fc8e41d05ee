#include "merge/start.h"

#include "base/nearest.h"
#include "base/pattern.h"
#include "merge/inherited_files.h"
#include "merge/result_snapshot.h"
#include "store/listings.h"

enum {
    MAX_KEYS = 256 /* far more than there are options */
};

void start_fini(struct start *start)
{
    cJSON_Delete(start->document);
}

const cJSON *find_scheduled_job(const cJSON *scheduled, const char *name)
{
    const cJSON *job;

    cJSON_ArrayForEach (job, scheduled) {
        if (strcmp(json_member_text(job, "name"), name) == 0) {
            return job;
        }
    }
    return NULL;
}

static bool is_set(const cJSON *value)
{
    return value && !cJSON_IsNull(value);
}

/* Whether the options have a budget in place of the threshold, apart from those in `overruling`. */
static bool has_budget(const cJSON *options, const char *threshold, const cJSON *overruling)
{
    const cJSON *option;

    cJSON_ArrayForEach (option, options) {
        const struct field *field = option_find(option->string);
        bool replaces = field && field->replaces && strcmp(field->replaces, threshold) == 0;
        if (replaces && is_set(option) && !json_member(overruling, option->string)) {
            return true;
        }
    }
    return false;
}

/*
 * A threshold that was meant for a selection without a budget does not suit one with it, nor the
 * reverse. The selection is one of the inherited outputs, or else `inherited` itself.
 */
static void drop_replaced(cJSON *selection, const cJSON *inherited, const cJSON *asked)
{
    const cJSON *given;

    cJSON_ArrayForEach (given, asked) {
        const struct field *field = option_find(given->string);
        const char *threshold = field ? field->replaces : NULL;
        if (!threshold) {
            continue;
        }
        bool had = has_budget(selection, threshold, NULL) || has_budget(inherited, threshold, NULL);
        bool keeps =
            has_budget(selection, threshold, asked) || has_budget(inherited, threshold, asked);
        bool has = keeps || has_budget(asked, threshold, NULL);
        if (had != has) {
            cJSON_DeleteItemFromObjectCaseSensitive(selection, threshold);
        }
    }
}

static void override_output(cJSON *output, const cJSON *asked)
{
    const cJSON *given;

    cJSON_ArrayForEach (given, asked) {
        bool had_its_own = json_member(output, given->string) != NULL;
        cJSON_DeleteItemFromObjectCaseSensitive(output, given->string);
        /*
         * An output with a budget of its own inherits no threshold, so it needs its own numbers,
         * and a size may be text. It inherits the rest, which spares it a copy of each file.
         */
        if (had_its_own && json_is_number(given)) {
            json_add(output, given->string, cJSON_Duplicate(given, false));
        } else if (had_its_own && cJSON_IsString(given)) {
            json_add(output, given->string, cJSON_CreateStringReference(given->valuestring));
        }
    }
}

/*
 * Puts the given options over the inherited ones. Each replaces its namesake, also in every
 * inherited output, and null leaves the default in its place.
 */
static void override_options(cJSON *inherited, const cJSON *asked)
{
    const cJSON *given;
    cJSON *output;

    cJSON_ArrayForEach (output, json_member(inherited, "outputs")) {
        drop_replaced(output, inherited, asked);
        override_output(output, asked);
    }
    drop_replaced(inherited, inherited, asked);
    cJSON_ArrayForEach (given, asked) {
        cJSON_DeleteItemFromObjectCaseSensitive(inherited, given->string);
    }
    /* Only now, so that given outputs keep their own values, and a repeated key is refused. */
    cJSON_ArrayForEach (given, asked) {
        json_add(inherited, given->string, cJSON_Duplicate(given, true));
    }
}

/* Whether the given options leave an inherited merge of this kind one of this kind. */
static bool keeps_kind(const cJSON *asked, const struct stream_kind *kind)
{
    const cJSON *boot = json_member(asked, "boot_image_merge");
    const cJSON *format = json_member(asked, "format");

    return kind == stream_kind_for(boot ? cJSON_IsTrue(boot) : kind->boot_image_merge,
                                   format ? cJSON_GetStringValue(format) : kind->format);
}

static const struct stream_kind *kind_of(const cJSON *options)
{
    return stream_kind_for(cJSON_IsTrue(json_member(options, "boot_image_merge")),
                           json_member_text(options, "format"));
}

/* A job's glob of builds stands for the one that it matches. */
static bool choose_build(cJSON *document, struct tx *tx, struct arena *arena, struct error *error)
{
    const char *glob = json_member_text(document, "build");
    const char *chosen = NULL;
    struct build_rows builds;
    size_t count = 0;

    if (!store_list_builds(tx, arena, &builds, error)) {
        return false;
    }
    for (size_t i = 0; i < builds.count; i++) {
        if (pattern_matches(glob, builds.at[i].name)) {
            chosen = builds.at[i].name;
            count++;
        }
    }
    if (count != 1) {
        return error_set(error, ERROR_INVALID,
                         "the job runs on the builds that match \"%s\", and %zu do; choose one "
                         "with --build",
                         glob, count);
    }
    cJSON_DeleteItemFromObjectCaseSensitive(document, "build");
    json_text(document, "build", chosen);
    return true;
}

static bool inherit_job(struct start *start, const cJSON *job, struct tx *tx, struct arena *arena,
                        struct error *error)
{
    start->job = job;
    start->document = cJSON_Duplicate(job, true);
    if (!start->document) {
        return error_no_memory(error);
    }
    cJSON_DeleteItemFromObjectCaseSensitive(start->document, "name");
    cJSON_DeleteItemFromObjectCaseSensitive(start->document, "every");
    bool needs_build =
        !json_member(start->asked, "build") && pattern_is_glob(json_member_text(job, "build"));
    if (needs_build && !choose_build(start->document, tx, arena, error)) {
        return false;
    }
    return inherit_job_files(start->document, start->asked, error);
}

static bool inherit_result(struct start *start, int64_t result, struct tx *tx, struct arena *arena,
                           struct error *error)
{
    struct result_file_rows files;

    start->result = result;
    if (!result_snapshot_load_setting(tx, result, arena, &start->document, &files, error)) {
        return false;
    }
    const struct stream_kind *kind = kind_of(start->document);
    if (!keeps_kind(start->asked, kind)) {
        return error_set(error, ERROR_INVALID,
                         "result %lld is a %s one, so its options fit no other kind of merge",
                         (long long)result, kind->name);
    }
    return inherit_result_files(start->document, start->asked, tx, error);
}

/* How near a result of the job is to what was asked for; 0 if it is of another kind. */
static int nearness(const struct listed_result *result, const cJSON *asked)
{
    const struct stream_kind *kind = stream_kind_find(result->key.kind);
    const char *package = json_member_text(asked, "package");
    const char *build = json_member_text(asked, "build");

    if (!kind || !keeps_kind(asked, kind)) {
        return 0;
    }
    bool same_package = strcmp(result->key.package, package ? package : "") == 0;
    bool same_build = build && strcmp(result->key.build, build) == 0;
    return 1 + (result->held ? 0 : 1) + (same_build ? 2 : 0) + (same_package ? 4 : 0);
}

static bool refuse_many_apps(const char *job, struct error *error)
{
    return error_set(error, ERROR_INVALID,
                     "the job \"%s\" runs on several apps; choose one with --package", job);
}

/* `*found` is 0 if the job has no result of the kind that was asked for. */
static bool find_last_result(const cJSON *asked, const char *job, struct tx *tx,
                             struct arena *arena, int64_t *found, struct error *error)
{
    struct result_filter filter = {.key = {job, "", "", ""}};
    const struct listed_result *best = NULL;
    struct listed_results results;
    bool has_rival = false;
    int most = 0;

    if (!store_page_results(tx, &filter, &(struct page){.limit = INT32_MAX}, arena, &results,
                            error)) {
        return false;
    }
    /* They come newest first, so the newest wins a tie. */
    for (size_t i = 0; i < results.count; i++) {
        int near = nearness(&results.at[i], asked);
        if (near > most) {
            best = &results.at[i];
            most = near;
            has_rival = false;
        } else if (best && near == most) {
            has_rival |= strcmp(results.at[i].key.package, best->key.package) != 0;
        }
    }
    *found = best ? best->id : 0;
    return has_rival && !json_member(asked, "package") ? refuse_many_apps(job, error) : true;
}

/* Inherits nothing if there is no such job, of the kind that was asked for. */
static bool inherit_named(struct start *start, const char *name, struct tx *tx, struct arena *arena,
                          struct error *error)
{
    const cJSON *job = find_scheduled_job(start->scheduled, name);
    int64_t result;

    if (job && keeps_kind(start->asked, kind_of(job))) {
        return inherit_job(start, job, tx, arena, error);
    }
    if (!find_last_result(start->asked, name, tx, arena, &result, error)) {
        return false;
    }
    return result ? inherit_result(start, result, tx, arena, error) : true;
}

/* Always fails. */
static bool explain_no_job(const struct start *start, const char *name, struct tx *tx,
                           struct arena *arena, struct error *error)
{
    bool is_known = find_scheduled_job(start->scheduled, name) != NULL;
    struct nearest nearest;
    struct job_rows jobs;
    const cJSON *job;

    if (!store_list_jobs(tx, arena, &jobs, error)) {
        return false;
    }
    nearest_init(&nearest, name);
    cJSON_ArrayForEach (job, start->scheduled) {
        nearest_offer(&nearest, json_member_text(job, "name"));
    }
    for (size_t i = 0; i < jobs.count; i++) {
        if (jobs.at[i].newest_result) {
            is_known |= strcmp(jobs.at[i].key.name, name) == 0;
            nearest_offer(&nearest, jobs.at[i].key.name);
        }
    }
    if (is_known) {
        return error_set(error, ERROR_INVALID,
                         "the job \"%s\" is of another kind than --boot-image-merge or --format "
                         "asks for",
                         name);
    }
    error_format(error, ERROR_NOT_FOUND, "no job \"%s\" is configured, or has a result", name);
    return nearest_suggest(&nearest, error);
}

static bool inherit(struct start *start, struct merge_options *request, bool is_question,
                    struct tx *tx, struct error *error)
{
    struct arena *arena = &request->arena;
    struct listed_result listed;

    if (request->from_job && request->from_result != NOT_SET) {
        return error_set(error, ERROR_INVALID, "--from-job does not go with --from-result");
    }
    if (request->from_result != NOT_SET) {
        if (!store_get_result(tx, request->from_result, arena, &listed, error)) {
            return false;
        }
        return inherit_result(start, listed.id, tx, arena, error);
    }
    if (request->from_job) {
        if (!inherit_named(start, request->from_job, tx, arena, error)) {
            return false;
        }
        return start->document ? true : explain_no_job(start, request->from_job, tx, arena, error);
    }
    if (!is_question || !request->job) {
        return true;
    }
    return inherit_named(start, request->job, tx, arena, error);
}

/* Reads the options that all requests have, and passes over those of the kinds. */
static bool read_request(const cJSON *asked, struct merge_options *request, struct error *error)
{
    const cJSON *value;

    if (!cJSON_IsObject(asked)) {
        return error_set(error, ERROR_INVALID, "the options must be an object, in { and }");
    }
    /* cJSON finds a key by trying them all. */
    if (cJSON_GetArraySize(asked) > MAX_KEYS) {
        return error_set(error, ERROR_INVALID, "the options have more than %d keys", MAX_KEYS);
    }
    fields_set_defaults(request_option_fields, request);
    cJSON_ArrayForEach (value, asked) {
        if (fields_find(request_option_fields, value->string) &&
            !fields_read_member(request_option_fields, asked, value, &request->arena, request,
                                error)) {
            return false;
        }
    }
    return true;
}

static bool start_live(struct start *start, bool is_question, struct tx *tx, struct error *error)
{
    struct merge_options request = {0};
    bool ok = read_request(start->asked, &request, error);

    if (ok) {
        ok = inherit(start, &request, is_question, tx, error);
    }
    if (ok && !start->document) {
        start->document = json_new();
        ok = start->document ? true : error_no_memory(error);
    }
    if (ok) {
        override_options(start->document, start->asked);
    }
    /* A question that has inherited by its `job` is from now on the same as one that says so. */
    if (ok && start_inherits(start) && !request.from_job && request.from_result == NOT_SET) {
        cJSON_DeleteItemFromObjectCaseSensitive(start->document, "from_job");
        json_text(start->document, "from_job", request.job);
    }
    arena_fini(&request.arena);
    /* A merge must not go ahead without an option that there was no memory for. */
    return ok ? json_check(error) : false;
}

bool start_merge(struct start *start, struct tx *tx, struct error *error)
{
    return start_live(start, false, tx, error);
}

bool start_question(struct start *start, struct tx *tx, struct error *error)
{
    if (!start_live(start, true, tx, error)) {
        return false;
    }
    bool has_many_apps = start->job && !json_member(start->asked, "package") &&
                         pattern_is_glob(json_member_text(start->job, "package"));
    if (has_many_apps && !kind_of(start->job)->spans_packages) {
        return refuse_many_apps(json_member_text(start->job, "name"), error);
    }
    return true;
}

/* Whether the option decides which samples are counted. */
static bool chooses_samples(const struct stream_kind *kind, const char *key)
{
    const struct field *field = fields_find(kind->option_fields, key);

    /* A format only says how they are written, and an event is about the recordings. */
    if (!field || strcmp(key, "format") == 0 || strcmp(key, "event") == 0) {
        return false;
    }
    return field->group &&
           (strcmp(field->group, GROUP_STREAM) == 0 || strcmp(field->group, GROUP_SAMPLES) == 0);
}

bool start_within_result(struct start *start, int64_t result, cJSON *kept, struct error *error)
{
    struct merge_options request = {0};
    const cJSON *given;

    start->result = result;
    start->document = kept;
    bool ok = read_request(start->asked, &request, error);
    bool has_other_start = request.from_job || request.from_result != NOT_SET;
    arena_fini(&request.arena);
    if (!ok) {
        return false;
    }
    if (has_other_start) {
        return error_set(error, ERROR_INVALID,
                         "--result has its own options, so --from-job and --from-result do not go "
                         "with it");
    }
    cJSON_ArrayForEach (given, start->asked) {
        if (chooses_samples(kind_of(kept), given->string) &&
            !cJSON_Compare(given, json_member(kept, given->string), true)) {
            return error_set(error, ERROR_INVALID,
                             "a result's samples are fixed, so its \"%s\" cannot change; leave out "
                             "that option, or give --from-result in place of --result",
                             given->string);
        }
    }
    override_options(kept, start->asked);
    cJSON_DeleteItemFromObjectCaseSensitive(kept, "from_result");
    json_integer(kept, "from_result", result);
    return true;
}

bool start_merge_of_result(struct start *start, int64_t result, struct tx *tx, struct error *error)
{
    struct arena arena = {0};
    struct listed_result listed;
    struct result_file_rows files;
    cJSON *kept = NULL;
    bool ok = store_get_result(tx, result, &arena, &listed, error);

    if (ok) {
        ok = result_snapshot_load_setting(tx, result, &arena, &kept, &files, error);
    }
    if (ok) {
        ok = start_within_result(start, result, kept, error);
    }
    arena_fini(&arena);
    return ok ? json_check(error) : false;
}

bool start_withhold_package(const struct start *start, struct error *error)
{
    bool is_secret =
        json_member_text(start->job, "package") && !json_member(start->asked, "package");

    if (!is_secret || !merge_blames_request(error)) {
        return false;
    }
    return error_set(error, ERROR_NOT_FOUND,
                     "the job's package has no samples that count on this build, or the options do "
                     "not fit them; name it with --package to learn which");
}
