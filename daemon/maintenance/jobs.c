/*
 * Two chores, the schedule and the upkeep, each have a thread. The loop's tick queues one when its
 * time has come and it is not running; it then sets its next time. A failure is logged, and the
 * chore is tried again later. Merges, whoever asks for them, take turns so that memory is bounded.
 */
#include "maintenance/jobs.h"

#include <assert.h>
#include <malloc.h>
#include <pthread.h>

#include "base/clock.h"
#include "base/work_queue.h"
#include "maintenance/schedule.h"
#include "maintenance/targets.h"
#include "maintenance/upkeep.h"
#include "merge/merge.h"
#include "merge/start.h"

/* The schedule goes by dates, which a wrong clock can put a year ahead. */
#define LONGEST_WAIT MINUTE

struct chore {
    struct task task;
    struct work_queue *queue;
    bool running;
    int64_t next; /* by the steady clock */
};

struct jobs {
    struct store *store;
    atomic_bool stopping;
    int64_t runner;
    struct turns merging;
    struct upkeep upkeep;

    pthread_mutex_t mutex; /* for the rest */
    cJSON *scheduled;
    struct scheduled_jobs timetable; /* the same jobs, and borrows their names */
    struct retention retention;
    int64_t min_package_devices;
    struct chore schedule_chore;
    struct chore upkeep_chore;
};

static bool check_job(const cJSON *job, struct merge_options **options, struct error *error)
{
    if (!options_read_job(options, job, error)) {
        return false;
    }
    const struct stream_kind *kind = options_kind(*options);
    if (kind->check_option_files && !kind->check_option_files(*options, error)) {
        return false;
    }
    for (const cJSON *other = job->next; other; other = other->next) {
        const char *name = json_member_text(other, "name");
        if (name && strcmp(name, (*options)->job) == 0) {
            return error_set(error, ERROR_INVALID, "another job has this name too");
        }
    }
    return true;
}

bool jobs_check(const cJSON *scheduled, struct error *error)
{
    const cJSON *job;
    int number = 0;

    if (scheduled && !cJSON_IsArray(scheduled)) {
        return error_set(error, ERROR_INVALID, "must be an array, in [ and ]");
    }
    cJSON_ArrayForEach (job, scheduled) {
        const char *name = json_member_text(job, "name");
        struct merge_options *options;
        bool ok = check_job(job, &options, error);

        options_free(options);
        number++;
        if (!ok) {
            return name ? error_wrap(error, "job \"%s\"", name)
                        : error_wrap(error, "job %d", number);
        }
    }
    return true;
}

static void finish_chore(struct jobs *jobs, struct chore *chore, int64_t wait)
{
    pthread_mutex_lock(&jobs->mutex);
    chore->running = false;
    chore->next = MIN(chore->next, clock_steady() + MIN(wait, LONGEST_WAIT));
    pthread_mutex_unlock(&jobs->mutex);
}

static void run_schedule(struct task *task, size_t thread)
{
    struct jobs *jobs = CONTAINER_OF(task, struct jobs, schedule_chore.task);

    (void)thread;
    pthread_mutex_lock(&jobs->mutex);
    cJSON *copy = cJSON_Duplicate(jobs->scheduled, true);
    struct schedule schedule = {.store = jobs->store,
                                .jobs = copy,
                                .min_package_devices = jobs->min_package_devices,
                                .runner = jobs->runner,
                                .merging = &jobs->merging,
                                .stopping = &jobs->stopping};
    bool copied = copy || !jobs->scheduled;
    pthread_mutex_unlock(&jobs->mutex);

    int64_t next = copied ? schedule_run_due(&schedule) : 0;
    malloc_trim(0); /* a merge needs far more memory than the daemon otherwise does */
    cJSON_Delete(copy);
    finish_chore(jobs, &jobs->schedule_chore, next - clock_now());
}

static void run_upkeep(struct task *task, size_t thread)
{
    struct jobs *jobs = CONTAINER_OF(task, struct jobs, upkeep_chore.task);
    int64_t wait;

    (void)thread;
    pthread_mutex_lock(&jobs->mutex);
    struct retention retention = jobs->retention;
    pthread_mutex_unlock(&jobs->mutex);
    do {
        wait = upkeep_step(&jobs->upkeep, &retention);
    } while (wait == 0 && !atomic_load(&jobs->stopping));
    finish_chore(jobs, &jobs->upkeep_chore, wait);
}

static void start_if_due(struct chore *chore, int64_t now)
{
    /* The second test is for a steady clock that breaks its promise, and goes back. */
    bool is_due = now >= chore->next || chore->next - now > LONGEST_WAIT;

    if (!chore->running && is_due) {
        chore->running = true;
        chore->next = INT64_MAX;
        work_queue_push(chore->queue, &chore->task);
    }
}

void jobs_tick(struct jobs *jobs)
{
    pthread_mutex_lock(&jobs->mutex);
    int64_t now = clock_steady();
    start_if_due(&jobs->schedule_chore, now);
    start_if_due(&jobs->upkeep_chore, now);
    pthread_mutex_unlock(&jobs->mutex);
}

/* It borrows the names, and the caller frees `at` even after a failure. */
static bool make_timetable(const cJSON *scheduled, struct scheduled_jobs *timetable,
                           struct error *error)
{
    const cJSON *job;

    timetable->at = calloc((size_t)cJSON_GetArraySize(scheduled) + 1, sizeof *timetable->at);
    if (!timetable->at) {
        return error_no_memory(error);
    }
    cJSON_ArrayForEach (job, scheduled) {
        struct scheduled_job *entry = &timetable->at[timetable->count++];
        const cJSON *every = cJSON_GetObjectItemCaseSensitive(job, "every");

        entry->name = json_member_text(job, "name");
        assert(entry->name); /* jobs_check() has seen to it */
        entry->since = clock_steady();
        if (!field_duration.read(NULL, every, NULL, &entry->every, error)) {
            return false;
        }
    }
    return true;
}

static void keep_since(struct scheduled_job *job, struct scheduled_jobs earlier)
{
    for (size_t i = 0; i < earlier.count; i++) {
        if (strcmp(earlier.at[i].name, job->name) == 0) {
            job->since = earlier.at[i].since;
        }
    }
}

bool jobs_configure(struct jobs *jobs, const struct jobs_settings *settings, struct error *error)
{
    cJSON *scheduled = cJSON_Duplicate(settings->scheduled, true);
    struct scheduled_jobs timetable = {0};

    if (settings->scheduled && !scheduled) {
        return error_no_memory(error);
    }
    if (!make_timetable(scheduled, &timetable, error)) {
        free(timetable.at);
        cJSON_Delete(scheduled);
        return false;
    }
    pthread_mutex_lock(&jobs->mutex);
    for (size_t i = 0; i < timetable.count; i++) {
        keep_since(&timetable.at[i], jobs->timetable);
    }
    free(jobs->timetable.at);
    jobs->timetable = timetable;
    cJSON_Delete(jobs->scheduled);
    jobs->scheduled = scheduled;
    jobs->retention = settings->retention;
    jobs->min_package_devices = settings->min_package_devices;
    jobs->schedule_chore.next = 0;
    pthread_mutex_unlock(&jobs->mutex);
    return true;
}

static int64_t min_package_devices(struct jobs *jobs)
{
    pthread_mutex_lock(&jobs->mutex);
    int64_t least = jobs->min_package_devices;
    pthread_mutex_unlock(&jobs->mutex);
    return least;
}

/* A run settles its options' defaults, so each reads its own. `package` replaces theirs. */
static bool merge_one(struct jobs *jobs, const struct start *start, const char *package,
                      struct requester requester, struct buffer *report, struct error *error)
{
    struct merge_request request = {.result = requester.result,
                                    .actor = requester.actor,
                                    .by_publisher = requester.is_publisher};
    bool ok = options_read(&request.options, start->document, start->asked, error);

    if (ok) {
        request.options->package = package;
        request.min_package_devices = min_package_devices(jobs);
        request.bypasses_job =
            find_scheduled_job(start->scheduled, request.options->job) && !start_inherits(start);

        turns_wait(&jobs->merging);
        if (atomic_load(&jobs->stopping)) {
            ok = error_set(error, ERROR_BUSY, "the daemon is stopping");
        } else {
            ok = merge_run(jobs->store, &request, report, error);
        }
        malloc_trim(0);
        turns_end(&jobs->merging);
    }
    if (ok && requester.is_publisher) {
        ok = report_withhold_devices(report, error);
    }
    options_free(request.options);
    return ok;
}

/* In place of a report. */
static bool render_failure(const char *package, struct buffer *out, struct error *error)
{
    json_forget();
    cJSON *entry = json_new();
    json_text(entry, "outcome", "failed");
    json_text(entry, "reason", error->message);
    json_text(entry, "package", package);
    bool ok = json_render(entry, true, out, error);
    cJSON_Delete(entry);
    return ok;
}

/* One app's fault does not keep the others from their results. The daemon's own ends them all. */
static bool merge_each(struct jobs *jobs, const struct start *start, const struct targets *apps,
                       struct requester requester, struct buffer *answer, struct error *error)
{
    int64_t least = requester.is_publisher ? min_package_devices(jobs) : 0;
    struct buffer report = {0};
    size_t listed = 0;
    bool ok = true;

    buffer_text(answer, "{\"merges\": [\n");
    for (size_t i = 0; ok && i < apps->count; i++) {
        const char *package = apps->at[i].package;
        report.size = 0;
        ok = merge_one(jobs, start, package, requester, &report, error);
        if (!ok && merge_blames_request(error)) {
            /* The merge of a rare app always fails for a publisher, who must not hear of it. */
            if (least > 1 && apps->at[i].devices < least) {
                ok = true;
                continue;
            }
            report.size = 0;
            ok = render_failure(package, &report, error);
        }
        buffer_text(answer, listed > 0 ? ",\n" : "");
        listed++;
        buffer_append(answer, report.data, report.size);
    }
    buffer_text(answer, "]}\n");
    buffer_fini(&report);
    if (!ok) {
        return false;
    }
    return listed > 0 ? buffer_check(answer, error) : targets_explain_none(apps, error);
}

static bool has_app_named(const struct targets *apps, const char *name)
{
    for (size_t i = 0; i < apps->count; i++) {
        if (strcmp(apps->at[i].package, name) == 0) {
            return true;
        }
    }
    return false;
}

static bool merge_apps(struct jobs *jobs, const struct start *start, struct targets *apps,
                       struct requester requester, struct buffer *report, struct error *error)
{
    const char *package = apps->options->package;

    if (requester.result || !options_take_many_apps(apps->options)) {
        return merge_one(jobs, start, package, requester, report, error);
    }
    if (!store_read(jobs->store, targets_list_apps, apps, error)) {
        return false;
    }
    /* A package's own name stands for it alone, whatever characters it has. */
    if (has_app_named(apps, package)) {
        return merge_one(jobs, start, package, requester, report, error);
    }
    return merge_each(jobs, start, apps, requester, report, error);
}

/* Its results are what others fetch, and what its next run is compared with. */
static bool check_unscheduled(const cJSON *scheduled, const char *name, struct error *error)
{
    if (find_scheduled_job(scheduled, name)) {
        return error_set(error, ERROR_FORBIDDEN,
                         "the job \"%s\" runs on a schedule, so only an admin may merge into it; "
                         "give another --job",
                         name);
    }
    return true;
}

struct start_reader {
    struct start *start;
    int64_t result;
};

static bool read_start(struct tx *tx, void *context, struct error *error)
{
    const struct start_reader *reader = context;

    if (reader->result) {
        return start_merge_of_result(reader->start, reader->result, tx, error);
    }
    return start_merge(reader->start, tx, error);
}

static bool start_and_merge(struct jobs *jobs, struct start *start, struct requester requester,
                            struct buffer *report, struct error *error)
{
    struct start_reader reader = {start, requester.result};
    struct merge_options *read;

    /* That would take a held result past the gates that looked at its samples. */
    if (requester.result && requester.is_publisher) {
        return error_set(
            error, ERROR_FORBIDDEN,
            "only an admin may merge from a result's votes; --from-result takes just its options");
    }
    if (!store_read(jobs->store, read_start, &reader, error)) {
        return false;
    }
    bool ok = options_read(&read, start->document, start->asked, error);
    struct targets apps = {.options = read};

    if (ok && requester.is_publisher) {
        ok = check_unscheduled(start->scheduled, read->job, error);
    }
    if (ok && !merge_apps(jobs, start, &apps, requester, report, error)) {
        bool may_learn_names = !requester.is_publisher || min_package_devices(jobs) <= 1;
        ok = may_learn_names ? false : start_withhold_package(start, error);
    }
    targets_fini(&apps);
    options_free(read);
    return ok;
}

bool jobs_merge(struct jobs *jobs, const cJSON *options, struct requester requester,
                struct buffer *report, struct error *error)
{
    pthread_mutex_lock(&jobs->mutex);
    cJSON *scheduled = cJSON_Duplicate(jobs->scheduled, true);
    bool copied = scheduled || !jobs->scheduled;
    pthread_mutex_unlock(&jobs->mutex);
    if (!copied) {
        return error_no_memory(error);
    }
    struct start start = {.asked = options, .scheduled = scheduled};
    bool ok = start_and_merge(jobs, &start, requester, report, error);

    start_fini(&start);
    cJSON_Delete(scheduled);
    return ok;
}

static bool copy_timetable(struct scheduled_jobs timetable, struct arena *arena,
                           struct scheduled_jobs *copy, struct error *error)
{
    copy->count = timetable.count;
    copy->at = arena_copy(arena, timetable.at, timetable.count * sizeof *timetable.at);
    if (!copy->at) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < copy->count; i++) {
        copy->at[i].name = arena_text(arena, timetable.at[i].name);
        if (!copy->at[i].name) {
            return error_no_memory(error);
        }
    }
    return true;
}

bool jobs_list_scheduled(struct jobs *jobs, struct arena *arena, struct scheduled_jobs *scheduled,
                         struct error *error)
{
    pthread_mutex_lock(&jobs->mutex);
    bool ok = copy_timetable(jobs->timetable, arena, scheduled, error);
    pthread_mutex_unlock(&jobs->mutex);
    return ok;
}

/* A process id would not do: in a container, every daemon has the same. */
static int64_t name_this_process(void)
{
    int64_t number;

    arc4random_buf(&number, sizeof number);
    return number | 1;
}

bool jobs_start(struct store *store, struct jobs **jobs, struct error *error)
{
    struct jobs *made = calloc(1, sizeof *made);

    *jobs = NULL;
    if (!made) {
        return error_no_memory(error);
    }
    made->store = made->upkeep.store = store;
    made->runner = name_this_process();
    made->schedule_chore.task.run = run_schedule;
    made->upkeep_chore.task.run = run_upkeep;
    turns_init(&made->merging);
    pthread_mutex_init(&made->mutex, NULL);
    if (!work_queue_start(&made->schedule_chore.queue, "schedule", 1, error) ||
        !work_queue_start(&made->upkeep_chore.queue, "upkeep", 1, error)) {
        jobs_stop(made);
        return false;
    }
    *jobs = made;
    return true;
}

void jobs_wind_down(struct jobs *jobs)
{
    atomic_store(&jobs->stopping, true);
}

void jobs_stop(struct jobs *jobs)
{
    if (!jobs) {
        return;
    }
    jobs_wind_down(jobs);
    work_queue_stop(jobs->schedule_chore.queue);
    work_queue_stop(jobs->upkeep_chore.queue);
    cJSON_Delete(jobs->scheduled);
    free(jobs->timetable.at);
    pthread_mutex_destroy(&jobs->mutex);
    turns_fini(&jobs->merging);
    free(jobs);
}
