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
#include "phone.h"
#include "round_steps.h"
#include "state.h"

enum {
    /* The daemon may change its mind between a plan and an upload, but not for ever. */
    MAX_PLANS = 3
};

enum agent_status round_status_of(const struct error *error)
{
    return error->code == ERROR_BUSY ? AGENT_TRY_LATER : AGENT_FAILED;
}

void round_note_trouble(struct round *round, enum agent_status status, const char *sentence,
                        const struct error *cause)
{
    log_write(status == AGENT_OK ? LOG_LEVEL_WARNING : LOG_LEVEL_ERROR, "%s%s%s", sentence,
              cause ? ": " : "", cause ? cause->message : "");
    if (!*round->trouble || (round->status == AGENT_OK && status != AGENT_OK)) {
        snprintf(round->trouble, sizeof round->trouble, "%.*s", AGENT_TROUBLE_BYTES, sentence);
        round->status = status;
    }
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
        if (!round_send_backlog(round, &plan, error)) {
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
        round_note_trouble(round, AGENT_OK, "the agent's state was damaged", error);
        history_remove(round->folder);
    } else if (!is_there && error->code != ERROR_NOT_FOUND) {
        round_note_trouble(round, AGENT_OK, "the agent cannot read its state", error);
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
    round_read_profiles(round);
    return round_send_backlog(round, &round->plan, error);
}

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
        round_note_trouble(round, AGENT_OK, "the token in this phone's image is of no use",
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
        round_note_trouble(round, AGENT_OK, "the agent's state was damaged", NULL);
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
        round_note_trouble(&round, round_status_of(trouble), trouble->message, NULL);
    }
    if (!run(&round, trouble != NULL, &error)) {
        log_error("%s", error.message);
        round.status = round_status_of(&error);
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
