/* Uploads the history's backlog part by part, each building on the mark of the one before. */
#include "round_steps.h"

#include "parts.h"

static bool save_history(struct round *round)
{
    struct error error;

    if (!history_save(&round->history, round->folder, &error)) {
        round_note_trouble(round, AGENT_OK,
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
        /* The other parts may be sound, so this one counts as refused. */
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
            round_note_trouble(round, AGENT_FAILED, "the daemon refuses this phone's uploads",
                               error);
            return true;
        }
        if (error->code != ERROR_BAD_FILE) {
            return false;
        }
        /* One app's profile must not hold up all that comes after it. */
        round_note_trouble(round, AGENT_FAILED, "the daemon refuses a part of the profiles", error);
        part_withdraw(part);
        if (is_saved) {
            is_saved = save_history(round);
        }
    }
    return true;
}

bool round_send_backlog(struct round *round, const struct agent_plan *plan, struct error *error)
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
