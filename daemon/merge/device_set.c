#include "merge/device_set.h"

#include "base/clock.h"
#include "tally/named_counts.h"

/* The devices that have one label. */
struct labelled {
    const char *name; /* first, for strings_compare() */
    struct id_rows devices;
};

struct roll_call {
    struct device_set *device_set;
    VEC(struct labelled) labels; /* by name */
    struct id_rows subset;
    struct id_rows empty_members; /* of the current source */
    int64_t since;
    uint32_t source;
    struct arena arena;
};

static int compare_voters(const void *left, const void *right)
{
    const struct voter *a = left;
    const struct voter *b = right;
    return a->device != b->device ? COMPARE(a->device, b->device) : COMPARE(a->source, b->source);
}

static bool read_label(struct roll_call *call, struct tx *tx, const char *text, struct error *error)
{
    size_t name_size = strcspn(text, "=");
    struct label label = {arena_copy(&call->arena, text, name_size), text + name_size + 1};
    struct labelled labelled = {.name = label.name};

    if (!label.name) {
        return error_no_memory(error);
    }
    return store_list_labelled_devices(tx, label, &call->arena, &labelled.devices, error) &&
           (labelled.devices.count > 0 ||
            error_set(error, ERROR_NOT_FOUND, "no device has the label %s", text)) &&
           (vec_push(&call->labels, labelled) || error_no_memory(error));
}

/* The device needs each name, with any of its values. */
static bool has_labels(const struct roll_call *call, int64_t device)
{
    for (size_t i = 0; i < call->labels.count;) {
        const char *name = call->labels.at[i].name;
        bool found = false;
        for (; i < call->labels.count && strcmp(call->labels.at[i].name, name) == 0; i++) {
            found = found || vec_find(&call->labels.at[i].devices, &device, ids_compare);
        }
        if (!found) {
            return false;
        }
    }
    return true;
}

static bool admit(void *context, const struct member_row *member, struct error *error)
{
    struct roll_call *call = context;
    struct voter voter = {member->device, member->id, call->source, (int)member->version, true};

    /* It adds nothing to the tallies, so they still answer without it. */
    if (vec_find(&call->empty_members, &member->id, ids_compare)) {
        return true;
    }
    if (member->last_upload < call->since ||
        (call->subset.at && !vec_find(&call->subset, &member->device, ids_compare)) ||
        !has_labels(call, member->device)) {
        call->device_set->filtered = true;
        return true;
    }
    return vec_push(call->device_set, voter) || error_no_memory(error);
}

static bool admit_members(struct roll_call *call, struct tx *tx, const struct inputs *inputs,
                          struct error *error)
{
    int64_t stream = inputs->sources.at[call->source].stream.id;

    /* An earlier version made a member of a device whose Mono profile was only a header. */
    if (inputs->options->kind == &kind_mono &&
        !store_list_small_members(tx, stream, NAMED_EMPTY_BYTES, &call->arena, &call->empty_members,
                                  error)) {
        return false;
    }
    return store_each_member(tx, stream, admit, call, error);
}

static void mark_overlaps(struct device_set *voters)
{
    for (size_t i = 1; i < voters->count; i++) {
        if (voters->at[i].device == voters->at[i - 1].device) {
            voters->at[i].is_alone = voters->at[i - 1].is_alone = false;
            voters->overlaps = true;
        }
    }
}

bool device_set_read(struct device_set *device_set, struct tx *tx, const struct inputs *inputs,
                     int64_t now, struct error *error)
{
    const struct merge_options *options = inputs->options;
    struct roll_call call = {
        .device_set = device_set, .subset = inputs->subset, .since = INT64_MIN};
    bool ok = !options->since || moment_parse(options->since, now, &call.since, error);

    for (size_t i = 0; ok && i < options->labels.count; i++) {
        ok = read_label(&call, tx, options->labels.at[i], error);
    }
    vec_sort(&call.labels, strings_compare);
    for (; ok && call.source < inputs->sources.count; call.source++) {
        ok = admit_members(&call, tx, inputs, error);
    }
    vec_sort(device_set, compare_voters);
    mark_overlaps(device_set);
    vec_free(&call.labels);
    arena_fini(&call.arena);
    return ok;
}
