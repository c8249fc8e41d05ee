/*
 * The normal path: get the plan, load the history, add the phone's profiles to it, save it, send
 * its backlog in parts, and report.
 *
 * Two sorts of thing go wrong. A failure to talk to the daemon ends the round. Trouble on the phone
 * does not: the round does what it still can, and reports the first trouble. That report is a fixed
 * sentence, because an error's message can quote a denied package. Messages go only to the log.
 */
#include "round.h"

#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/pattern.h"
#include "enrolment.h"
#include "parts.h"
#include "phone.h"
#include "state.h"

enum {
    /* The daemon may change its mind between a plan and an upload, but not for ever. */
    MAX_PLANS = 3,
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

struct round {
    const struct agent_settings *settings;
    int folder;
    struct arena arena;
    struct link link;
    struct enrolment enrolment;
    const char *build;
    struct agent_plan plan;
    struct history history;

    char trouble[AGENT_TROUBLE_BYTES + 1];
    enum agent_status status; /* as far as the trouble decides it */
    bool has_read;            /* it has looked at the phone's profiles */
    size_t sent_bytes;
};

static enum agent_status status_of(const struct error *error)
{
    return error->code == ERROR_BUSY ? AGENT_TRY_LATER : AGENT_FAILED;
}

/* Trouble that fails the round comes before trouble that does not. `cause` may be NULL. */
static void note_trouble(struct round *round, enum agent_status status, const char *sentence,
                         const struct error *cause)
{
    log_write(status == AGENT_OK ? LOG_LEVEL_WARNING : LOG_LEVEL_ERROR, "%s%s%s", sentence,
              cause ? ": " : "", cause ? cause->message : "");
    if (!*round->trouble || (round->status == AGENT_OK && status != AGENT_OK)) {
        snprintf(round->trouble, sizeof round->trouble, "%.*s", AGENT_TROUBLE_BYTES, sentence);
        round->status = status;
    }
}

/* Reading the phone's profiles */

static void read_snapshot(struct round *round)
{
    /* A build that collects only apps' profiles has boot profiling off on purpose. */
    bool is_optional = round->plan.apps.count > 0 && !round->settings->enable_profiling;
    struct buffer snapshot = {0};
    struct error error;

    if (round->settings->enable_profiling && !phone_enable_profiling(&error)) {
        note_trouble(round, status_of(&error), error.message, NULL);
    }
    if (phone_take_snapshot(MAX_SNAPSHOT_BYTES, &snapshot, &error)) {
        if (!history_add(&round->history, buffer_span(&snapshot), NULL, &snapshot_limits,
                         &round->plan, &error)) {
            note_trouble(round, AGENT_FAILED, "the agent cannot read Android's snapshot", &error);
        } else if (snapshot.size == 0) {
            note_trouble(round, AGENT_OK, "Android's snapshot is empty", NULL);
        }
    } else if (is_optional && error.code == ERROR_FORBIDDEN) {
        log_info("%s", error.message);
    } else {
        note_trouble(round, status_of(&error), error.message, NULL);
    }
    buffer_fini(&snapshot);
}

/* Takes the app's file at `path`, or for NULL its snapshot. */
static void read_app_profile(struct round *round, const char *app, const char *path)
{
    struct buffer file = {0};
    struct error error;

    if (history_bytes(&round->history) > MAX_HISTORY_BYTES_FOR_APPS) {
        note_trouble(round, AGENT_OK, "the history has no room for more of the apps' profiles",
                     NULL);
        return;
    }
    bool has_read = path ? phone_read_app_profile(path, MAX_APP_FILE_BYTES, &file, &error)
                         : phone_take_app_snapshot(app, MAX_APP_FILE_BYTES, &file, &error);
    if (!has_read) {
        note_trouble(round, AGENT_OK, error.message, NULL);
    } else if (!history_add(&round->history, buffer_span(&file), app, &app_limits, &round->plan,
                            &error)) {
        (void)error_wrap(&error, "%s", app);
        note_trouble(round, AGENT_OK, "an app's profile is damaged or too large", &error);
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
        note_trouble(round, AGENT_OK, error.message, NULL);
    }
}

static void read_profiles(struct round *round)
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

/* Sending the backlog */

static bool save_history(struct round *round)
{
    struct error error;

    if (!history_save(&round->history, round->folder, &error)) {
        note_trouble(round, AGENT_OK,
                     error.code == ERROR_NO_SPACE ? "the phone's disk is full"
                                                  : "the agent cannot save its state",
                     &error);
        return false;
    }
    round->history.changed = false;
    return true;
}

static bool send_part(struct round *round, const struct upload_part *part, const char *base,
                      const char *mark, struct error *error)
{
    struct link *link = &round->link;
    struct buffer profile = {0};

    if (!part_write(part, &round->history, &profile, error)) {
        buffer_fini(&profile);
        /* It is as good as refused. */
        error->code = ERROR_BAD_FILE;
        return false;
    }
    struct span body = buffer_span(&profile);
    link_begin(link, "/v1/uploads");
    link_add(link, "build", round->history.build);
    link_add(link, "device", round->plan.device);
    link_add(link, "package", part->entries.at[0].sample->app);
    link_add(link, "base", base);
    link_add(link, "mark", mark);
    bool ok = link_send(link, round->enrolment.account.credential, &body, error);
    round->sent_bytes += ok ? body.size : 0;
    buffer_fini(&profile);
    return ok;
}

/*
 * A mark may only stand for what the saved history says. So once a save has failed, the parts go
 * without marks. The daemon then has their items all the same, and gets them again next time.
 */
static bool send_parts(struct round *round, const struct upload_parts *parts, struct error *error)
{
    struct upload_mark base = round->history.base;
    bool is_saved = save_history(round);

    for (size_t i = 0; i < parts->count; i++) {
        const struct upload_part *part = &parts->at[i];
        struct upload_mark mark = history_mark(&round->history, part->number);

        if (send_part(round, part, base.text, is_saved ? mark.text : "", error)) {
            base = is_saved ? mark : base;
            continue;
        }
        /* Such as a quota. It will not pass, and must hold up neither the report nor an update. */
        if (error->code == ERROR_INVALID) {
            note_trouble(round, AGENT_FAILED, "the daemon refuses this phone's uploads", error);
            return true;
        }
        if (error->code != ERROR_BAD_FILE) {
            return false;
        }
        /* One app's profile must not hold up all that comes after it. */
        note_trouble(round, AGENT_FAILED, "the daemon refuses a part of the profiles", error);
        part_withdraw(part);
        is_saved = is_saved && save_history(round);
    }
    return true;
}

static bool send_backlog(struct round *round, const struct agent_plan *plan, struct error *error)
{
    struct upload_parts parts = {0};

    history_begin_series(&round->history);
    bool ok = parts_divide(&parts, &round->history, plan, error);
    /* A round that brings nothing new writes nothing to the phone's flash. */
    if (ok && (parts.count > 0 || round->history.changed)) {
        ok = send_parts(round, &parts, error);
    }
    parts_fini(&parts);
    return ok;
}

/* The daemon no longer has the base, no longer wants the build, or no longer knows the phone. */
static bool plan_is_outdated(const struct error *error)
{
    return error->code == ERROR_NOT_FOUND || error->code == ERROR_FORBIDDEN ||
           error->code == ERROR_UNAUTHENTICATED;
}

/* After an update, what the last rounds could not send still belongs to the earlier build. */
static bool finish_earlier_build(struct round *round, struct error *error)
{
    struct agent_plan plan;

    if (!enrolment_get_plan(&round->enrolment, round->history.build, &plan, error)) {
        return false;
    }
    if (plan.order == PLAN_SEND) {
        history_follow_plan(&round->history, &plan);
        if (!send_backlog(round, &plan, error)) {
            return false;
        }
    }
    history_remove(round->folder);
    history_fini(&round->history);
    return true;
}

static bool load_history(struct round *round, struct error *error)
{
    struct history *history = &round->history;
    bool is_there = history_load(history, round->folder, error);

    if (!is_there && error->code == ERROR_CORRUPT) {
        note_trouble(round, AGENT_OK, "the agent's state was damaged", error);
        history_remove(round->folder);
    } else if (!is_there && error->code != ERROR_NOT_FOUND) {
        note_trouble(round, AGENT_OK, "the agent cannot read its state", error);
    }
    if (is_there && strcmp(history->build, round->build) != 0 &&
        !finish_earlier_build(round, error)) {
        return false;
    }
    snprintf(history->build, sizeof history->build, "%s", round->build);
    return true;
}

static bool carry_out_plan(struct round *round, struct error *error)
{
    if (!load_history(round, error)) {
        return false;
    }
    /* The build may have been removed, and what it had must not come back from here. */
    if (round->plan.order != PLAN_SEND) {
        history_remove(round->folder);
        return true;
    }
    history_follow_plan(&round->history, &round->plan);
    read_profiles(round);
    return send_backlog(round, &round->plan, error);
}

/* The round as a whole */

static bool report(struct round *round, struct error *error)
{
    const struct strings *labels = &round->settings->labels;
    struct link *link = &round->link;

    link_begin(link, "/v1/agent/report");
    link_add(link, "build", round->build);
    link_add(link, "current", round->has_read && round->status == AGENT_OK ? "1" : "");
    link_add(link, "trouble", round->trouble);
    for (size_t i = 0; i < labels->count; i++) {
        link_add(link, "label", labels->at[i]);
    }
    if (!link_send(link, round->enrolment.account.credential, &(struct span){0}, error)) {
        return error_wrap(error, "cannot report");
    }
    return true;
}

static bool stop_for_good(struct round *round, struct error *error)
{
    struct account *account = &round->enrolment.account;

    log_info("the agent stops for good: %s", round->plan.reason);
    history_remove(round->folder);
    account->credential[0] = '\0';
    account->stopped = true;
    return account_save(round->folder, account, error);
}

static bool visit(struct round *round, bool only_reports, struct error *error)
{
    if (!enrolment_get_plan(&round->enrolment, round->build, &round->plan, error)) {
        return false;
    }
    if (round->plan.order == PLAN_STOP) {
        return stop_for_good(round, error);
    }
    if (round->plan.order == PLAN_WAIT) {
        log_info("the daemon wants nothing now: %s", round->plan.reason);
    }
    if (!*round->enrolment.account.credential) {
        return true;
    }
    if (round->enrolment.token_failure.code != ERROR_NONE) {
        note_trouble(round, AGENT_OK, "the token in this phone's image is of no use",
                     &round->enrolment.token_failure);
    }
    if (!only_reports && !carry_out_plan(round, error)) {
        return false;
    }
    if (round->sent_bytes > 0) {
        log_info("sent %zu bytes of profiles as %s", round->sent_bytes, round->plan.device);
    } else if (round->has_read && round->status == AGENT_OK) {
        log_info("nothing is new");
    }
    return report(round, error);
}

static bool prepare(struct round *round, struct error *error)
{
    const struct agent_settings *settings = round->settings;
    bool was_damaged;

    if (!state_open_folder(settings->state, &round->folder, error)) {
        return false;
    }
    if (!state_lock(round->folder, error)) {
        return false;
    }
    round->enrolment = (struct enrolment){.link = &round->link,
                                          .folder = round->folder,
                                          .token_file = settings->token_file,
                                          .arena = &round->arena};
    if (!account_load(round->folder, &round->enrolment.account, &was_damaged, error)) {
        return false;
    }
    if (was_damaged) {
        note_trouble(round, AGENT_OK, "the agent's state was damaged", NULL);
    }
    if (!phone_build(&round->arena, &round->build, error)) {
        return false;
    }
    if (!label_check("the build's fingerprint", round->build, error)) {
        return false;
    }
    return link_open(&round->link, settings->server, settings->ca_file, error);
}

static bool run(struct round *round, bool only_reports, struct error *error)
{
    if (!prepare(round, error)) {
        return false;
    }
    if (round->enrolment.account.stopped) {
        log_info("the agent has stopped for good, since this device was removed");
        return true;
    }
    for (int plans = 1; !visit(round, only_reports, error); plans++) {
        bool had_plan = round->plan.every > 0;
        if (!had_plan || !plan_is_outdated(error) || plans == MAX_PLANS) {
            return false;
        }
        log_info("asking again: %s", error->message);
        history_fini(&round->history);
        round->plan = (struct agent_plan){0};
    }
    return true;
}

struct round_outcome round_run(const struct agent_settings *settings, const struct error *trouble)
{
    struct round round = {.settings = settings, .folder = -1};
    struct error error;

    if (trouble) {
        note_trouble(&round, status_of(trouble), trouble->message, NULL);
    }
    if (!run(&round, trouble != NULL, &error)) {
        log_error("%s", error.message);
        round.status = status_of(&error);
    }
    struct round_outcome outcome = {round.status, round.plan.every, round.link.retry_after};
    history_fini(&round.history);
    link_close(&round.link);
    arena_fini(&round.arena);
    if (round.folder >= 0) {
        close(round.folder);
    }
    return outcome;
}
