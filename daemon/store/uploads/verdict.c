/*
 * Accepts or refuses each upload of a batch, in their order. One that is accepted adds to the
 * batch's totals, so the next is judged as if that one were stored already.
 *
 * A device's totals are exact, since it is locked. A token's and a build's are not, as other
 * writers add to them at the same time. That only matters near a limit, where batches take turns.
 */
#include "store/uploads/batch.h"

/* A limit is near if this many batches like this one would reach it. No cluster has more lanes. */
enum {
    NEAR_BATCHES = 64
};

/* What an upload would add. */
struct upload_cost {
    struct stored_labels labels;
    struct sample_totals gain; /* without a digest, which needs the slots */
    int64_t total_gain;
    struct quota made;
};

static bool check_agent(const struct batch_upload *upload, struct error *error)
{
    const struct upload_record *record = upload->record;
    const struct agent_upload *agent = &record->agent;
    struct device_standing standing = upload->visit->standing;

    /* The credential held when the upload began, but the device may have been removed since. */
    if (!upload->agent_is_active) {
        return error_set(error, ERROR_FORBIDDEN, "this device was removed");
    }
    standing.devices += upload->visit->build->newcomers;
    const char *refusal = standing_refusal(&standing, agent->policy, record->build);
    if (refusal) {
        return error_set(error, ERROR_FORBIDDEN, "%s", refusal);
    }
    /* It would only take one of the build's places. */
    if (record->changes.count == 0 && !record->is_repeat) {
        return error_set(error, ERROR_FORBIDDEN, "the upload has no sample that is wanted");
    }
    if (*record->package && !strings_contain(&agent->policy->apps, record->package)) {
        return error_set(error, ERROR_FORBIDDEN, "this app is not among agents.apps");
    }
    bool is_repeat = agent->mark && strcmp(agent->mark, standing.mark) == 0;
    if (agent->base && strcmp(agent->base, standing.mark) != 0 && !is_repeat) {
        return error_set(error, ERROR_NOT_FOUND,
                         "the daemon lacks the upload that this difference builds on");
    }
    return true;
}

static bool follows_twin(const struct upload_batch *batch, const struct batch_upload *upload)
{
    for (const struct batch_upload *other = batch->uploads.at; other != upload; other++) {
        if (other->is_accepted && other->visit == upload->visit &&
            other->stream == upload->stream) {
            return true;
        }
    }
    return false;
}

static bool check_member(const struct upload_batch *batch, const struct batch_upload *upload,
                         struct error *error)
{
    const struct upload_record *record = upload->record;
    /* A repeat has read no samples, so it needs only its member to be there still. */
    bool is_current = record->is_repeat || upload->member.revision == record->revision;

    if (upload->member.id != record->member || !is_current || follows_twin(batch, upload)) {
        return error_set(error, ERROR_CONFLICT, "the device's samples changed meanwhile");
    }
    return true;
}

static void work_out_cost(const struct batch_upload *upload, struct upload_cost *cost)
{
    const struct batch_visit *visit = upload->visit;

    cost->made.builds = !visit->build->id && !visit->build->is_used;
    cost->made.devices = !visit->device->id && !visit->device->is_used;
    if (upload->stream && !upload->member.id) {
        cost->gain.items = ITEMS_PER_ROW;
    }
    for (size_t i = 0; i < upload->change_count; i++) {
        const struct batch_change *change = &upload->changes[i];
        totals_add_change(&cost->gain, change->change);
        cost->made.keys += change->key && !change->key->is_used;
    }
    cost->total_gain = cost->gain.items + (visit->standing.has_build ? 0 : ITEMS_PER_BUILD);
}

static bool refuse_growth(const char *where, int64_t limit, const char *setting,
                          struct error *error)
{
    return error_set(error, ERROR_TOO_LARGE,
                     "the device would have over %lld items stored %s, which is limits.%s; remove "
                     "the device or its old builds, or raise that limit",
                     (long long)limit, where, setting);
}

/* What is past a limit already may still do all that adds nothing. */
static bool would_pass(int64_t used, int64_t more, int64_t most)
{
    return more > 0 && most != 0 && used + more > most;
}

static bool is_near(int64_t used, int64_t more, int64_t most)
{
    return would_pass(used, NEAR_BATCHES * more, most);
}

static bool check_device_limits(const struct batch_upload *upload, const struct upload_cost *cost,
                                struct error *error)
{
    struct device_limits most = upload->record->device_limits;

    if (would_pass(upload->visit->standing.items, cost->gain.items, most.build_items)) {
        return refuse_growth("for this build", most.build_items, "device_items", error);
    }
    if (would_pass(upload->visit->device->total_items, cost->total_gain, most.total_items)) {
        return refuse_growth("in all", most.total_items, "device_total_items", error);
    }
    return true;
}

static struct quota add_quotas(struct quota a, struct quota b)
{
    return (struct quota){a.builds + b.builds, a.devices + b.devices, a.keys + b.keys};
}

static bool check_quota(const struct batch_upload *upload, struct quota more, struct error *error)
{
    struct quota used = add_quotas(upload->token->made_before, upload->token->made);
    struct quota most = upload->record->quota;
    const struct {
        const char *what;
        int64_t used, more, most;
    } counts[] = {{"builds", used.builds, more.builds, most.builds},
                  {"devices", used.devices, more.devices, most.devices},
                  {"keys", used.keys, more.keys, most.keys}};

    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (would_pass(counts[i].used, counts[i].more, counts[i].most)) {
            return error_set(error, ERROR_QUOTA,
                             "this token may create %lld %s at most (token_quota.%s)",
                             (long long)counts[i].most, counts[i].what, counts[i].what);
        }
    }
    return true;
}

static bool check_upload(struct upload_batch *batch, const struct batch_upload *upload,
                         struct upload_cost *cost, struct error *error)
{
    const struct upload_record *record = upload->record;

    if (record->agent.id && !check_agent(upload, error)) {
        return false;
    }
    if (!labels_apply(upload->visit->device->labels, record->labels, LABEL_FROM_UPLOAD,
                      &batch->arena, &cost->labels, error)) {
        return false;
    }
    if (upload->stream && !check_member(batch, upload, error)) {
        return false;
    }
    work_out_cost(upload, cost);
    if (!check_device_limits(upload, cost, error)) {
        return false;
    }
    return !upload->token || check_quota(upload, cost->made, error);
}

static void accept_in_stream(struct batch_upload *upload)
{
    struct batch_stream *stream = upload->stream;
    bool is_newer = upload->record->version > upload->member.version;

    upload->changes_input = !upload->member.id || upload->change_count > 0 || is_newer;
    stream->is_used = true;
    stream->gain.revision += upload->changes_input;
    stream->gain.devices += !upload->member.id;
    stream->gain.last_upload = upload->record->time;
    for (size_t i = 0; i < upload->change_count; i++) {
        struct batch_key *key = upload->changes[i].key;
        if (key && !key->is_used) {
            key->is_used = true;
            key->payer = upload->token;
        }
    }
}

/* Even an upload without samples gives the device a build. */
static void accept_visit(struct upload_batch *batch, const struct batch_upload *upload,
                         const struct upload_cost *cost)
{
    const struct upload_record *record = upload->record;
    struct batch_visit *visit = upload->visit;

    if (!visit->standing.has_build) {
        visit->build->newcomers++;
        batch->nears_limit |=
            is_near(visit->standing.devices, visit->build->newcomers, visit->most_devices);
    }
    visit->has_gained |= !visit->standing.has_build || upload->changes_input;
    visit->standing.has_build = true;
    visit->standing.items += cost->gain.items;
    visit->gain.votes += cost->gain.votes;
    visit->gain.items += cost->gain.items;

    /* A mark promises that all which the agent has sent so far is stored. */
    if (record->agent.mark) {
        visit->standing.mark = record->is_incomplete ? "" : record->agent.mark;
        visit->has_new_mark = true;
    }
}

static void charge_token(struct upload_batch *batch, const struct batch_upload *upload,
                         struct quota more)
{
    struct batch_token *token = upload->token;
    struct quota most = upload->record->quota;

    token->made = add_quotas(token->made, more);
    batch->nears_limit |= is_near(token->made_before.builds, token->made.builds, most.builds);
    batch->nears_limit |= is_near(token->made_before.devices, token->made.devices, most.devices);
    batch->nears_limit |= is_near(token->made_before.keys, token->made.keys, most.keys);
}

static void accept(struct upload_batch *batch, struct batch_upload *upload,
                   const struct upload_cost *cost)
{
    struct batch_device *device = upload->visit->device;
    struct batch_build *build = upload->visit->build;

    upload->is_accepted = true;
    build->is_used = true;
    build->last_upload = upload->record->time;
    device->is_used = true;
    device->last_upload = upload->record->time;
    device->labels = cost->labels;
    device->total_items += cost->total_gain;
    if (upload->stream) {
        accept_in_stream(upload);
    }
    accept_visit(batch, upload, cost);
    if (upload->token) {
        charge_token(batch, upload, cost->made);
    }
}

void batch_judge(struct upload_batch *batch)
{
    for (size_t i = 0; i < batch->uploads.count; i++) {
        struct batch_upload *upload = &batch->uploads.at[i];
        struct upload_cost cost = {0};

        upload->write->ok = check_upload(batch, upload, &cost, &upload->write->error);
        if (upload->write->ok) {
            accept(batch, upload, &cost);
        }
    }
}
