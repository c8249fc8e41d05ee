/*
 * Each round runs in a child process. So the service itself stays small between rounds, and lives
 * to report a round that crashed or was killed for its memory.
 */
#include "service.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "phone.h"
#include "schedule.h"
#include "state.h"

/* Between two looks at the charger and the network. */
#define NAP (5 * MINUTE)

struct agent_service {
    const struct agent_settings *settings;
    int folder;
    struct round_schedule schedule;
    struct round_outcome *outcome; /* shared with the child */
    bool has_met_build;
    bool must_enable_profiling;
    const char *obstacle; /* the last that was logged */
};

/* The schedule in memory still holds if the disk is full. */
static void save_schedule(const struct agent_service *service)
{
    struct error error;

    if (!schedule_save(&service->schedule, service->folder, &error)) {
        log_warning("cannot save the schedule: %s", error.message);
    }
}

static void log_next_round(const struct agent_service *service)
{
    int64_t now = clock_now();
    int64_t wait = schedule_is_due(&service->schedule, now) ? 0 : service->schedule.due - now;

    log_info("the next round is due in %lld minutes", (long long)(wait / MINUTE));
}

/* Returns false if the child did not live to the round's end. */
static bool run_in_child(struct agent_service *service, const struct error *trouble)
{
    int status;

    *service->outcome = (struct round_outcome){.status = AGENT_TRY_LATER};
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        *service->outcome = round_run(service->settings, trouble);
        _exit(0);
    }
    if (child < 0) {
        log_error("cannot start a round: %s", strerror(errno));
        return true;
    }
    return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

static void run_round(struct agent_service *service, const struct error *trouble)
{
    static const struct error crash = {ERROR_BUSY, "a round of the agent crashed or was killed"};
    struct round_schedule before = service->schedule;

    /* The round counts as failed until it has ended, or a reboot in it would repeat it at once. */
    schedule_next(&service->schedule, (struct round_outcome){.status = AGENT_TRY_LATER},
                  clock_now());
    save_schedule(service);
    if (!run_in_child(service, trouble)) {
        run_in_child(service, &crash);
    } else {
        service->schedule = before;
        schedule_next(&service->schedule, *service->outcome, clock_now());
        save_schedule(service);
    }
    log_next_round(service);
}

static void meet_build(struct agent_service *service)
{
    struct arena arena = {0};
    const char *build;
    struct error error;

    if (phone_build(&arena, &build, &error)) {
        schedule_meet_build(&service->schedule, build, clock_now());
        save_schedule(service);
        log_next_round(service);
        service->has_met_build = true;
    } else {
        log_warning("%s", error.message);
    }
    arena_fini(&arena);
}

/* It does not wait for a round, since profiling only starts with the next boot. */
static void enable_profiling(struct agent_service *service)
{
    struct error error;

    if (phone_enable_profiling(&error)) {
        service->must_enable_profiling = false;
    } else if (error.code != ERROR_BUSY) {
        log_error("%s", error.message);
        service->must_enable_profiling = false;
    }
}

static void wake(struct agent_service *service)
{
    const char *obstacle;
    struct error error;

    if (service->must_enable_profiling) {
        enable_profiling(service);
    }
    if (!service->has_met_build) {
        meet_build(service);
    }
    if (!service->has_met_build || !schedule_is_due(&service->schedule, clock_now())) {
        return;
    }
    /* A phone that cannot tell would stay unseen, so it sends the few bytes that say so. */
    if (!phone_find_obstacle(&obstacle, &error)) {
        run_round(service, &error);
        return;
    }
    if (!obstacle) {
        run_round(service, NULL);
    } else if (obstacle != service->obstacle) {
        log_info("a round is due, and waits for %s", obstacle);
    }
    service->obstacle = obstacle;
}

/* This clock runs while the phone is suspended, but never wakes it. */
static void nap(const struct agent_service *service)
{
    int64_t left = service->schedule.due - clock_now();
    int64_t time = left > 0 ? MIN(left, NAP) : NAP;

    clock_nanosleep(CLOCK_BOOTTIME, 0, &(struct timespec){.tv_sec = time / SECOND + 1}, NULL);
}

enum agent_status service_run(const struct agent_settings *settings)
{
    struct agent_service service = {.settings = settings,
                                    .must_enable_profiling = settings->enable_profiling};
    struct error error;

    if (!state_open_folder(settings->state, &service.folder, &error)) {
        log_error("%s", error.message);
        return AGENT_FAILED;
    }
    service.outcome = mmap(NULL, sizeof *service.outcome, PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (service.outcome == MAP_FAILED) {
        log_error("out of memory");
        return AGENT_FAILED;
    }
    schedule_load(&service.schedule, service.folder);
    for (;;) {
        wake(&service);
        nap(&service);
    }
}
