/* Reads the boot snapshot and the listed apps' profiles into the history. */
#include "round_steps.h"

#include "base/log.h"
#include "base/pattern.h"
#include "phone.h"

enum {
    MAX_SNAPSHOT_BYTES = 128 << 20,
    HELD_BYTES = 4 << 20,
    /* An app can write its own profile, and must not use up the agent's memory or the disk. */
    MAX_APP_FILE_BYTES = 4 << 20,
    MAX_HISTORY_BYTES_FOR_APPS = 32 << 20,
};

static const struct profile_limits snapshot_limits = {
    .inflated_bytes = 1 << 30, .groups = 65535, .items = 1 << 30, .held_bytes = HELD_BYTES};
static const struct profile_limits app_limits = {
    .inflated_bytes = 8 << 20, .groups = 255, .items = 1 << 20, .held_bytes = HELD_BYTES};

static void read_snapshot(struct round *round)
{
    /* A build that collects only apps' profiles has boot profiling off on purpose. */
    bool is_optional = round->plan.apps.count > 0 && !round->settings->enable_profiling;
    struct buffer snapshot = {0};
    struct error error;

    if (round->settings->enable_profiling && !phone_enable_profiling(&error)) {
        round_note_trouble(round, round_status_of(&error), error.message, NULL);
    }
    if (phone_take_snapshot(MAX_SNAPSHOT_BYTES, &snapshot, &error)) {
        if (!history_add(&round->history, buffer_span(&snapshot), NULL, &snapshot_limits,
                         &round->plan, &error)) {
            round_note_trouble(round, AGENT_FAILED, "the agent cannot read Android's snapshot",
                               &error);
        } else if (snapshot.size == 0) {
            round_note_trouble(round, AGENT_OK, "Android's snapshot is empty", NULL);
        }
    } else if (is_optional && error.code == ERROR_FORBIDDEN) {
        log_info("%s", error.message);
    } else {
        round_note_trouble(round, round_status_of(&error), error.message, NULL);
    }
    buffer_fini(&snapshot);
}

/* Takes the app's file at `path`, or for NULL its snapshot. */
static void read_app_profile(struct round *round, const char *app, const char *path)
{
    struct buffer file = {0};
    struct error error;

    if (history_bytes(&round->history) > MAX_HISTORY_BYTES_FOR_APPS) {
        round_note_trouble(round, AGENT_OK,
                           "the history has no room for more of the apps' profiles", NULL);
        return;
    }
    bool has_read = path ? phone_read_app_profile(path, MAX_APP_FILE_BYTES, &file, &error)
                         : phone_take_app_snapshot(app, MAX_APP_FILE_BYTES, &file, &error);
    if (!has_read) {
        round_note_trouble(round, AGENT_OK, error.message, NULL);
    } else if (!history_add(&round->history, buffer_span(&file), app, &app_limits, &round->plan,
                            &error)) {
        (void)error_wrap(&error, "%s", app);
        round_note_trouble(round, AGENT_OK, "an app's profile is damaged or too large", &error);
    }
    buffer_fini(&file);
}

/* The app's own files are best, since they have nothing that was shipped. Only root gets them. */
static void read_app(struct round *round, const char *app)
{
    struct strings paths;
    struct error error;

    if (phone_list_app_profiles(app, &round->arena, &paths, &error)) {
        for (size_t i = 0; i < paths.count; i++) {
            read_app_profile(round, app, paths.at[i]);
        }
    } else if (error.code == ERROR_FORBIDDEN) {
        read_app_profile(round, app, NULL);
    } else {
        round_note_trouble(round, AGENT_OK, error.message, NULL);
    }
}

void round_read_profiles(struct round *round)
{
    const struct agent_plan *plan = &round->plan;

    read_snapshot(round);
    for (size_t i = 0; i < plan->apps.count; i++) {
        /* Even trouble with a denied app would tell that the phone has it. */
        if (patterns_admit(&plan->allowed_packages, &plan->denied_packages, plan->apps.at[i])) {
            read_app(round, plan->apps.at[i]);
        }
    }
    round->has_read = true;
}
