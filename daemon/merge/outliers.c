/*
 * Devices are compared in several contests, such as who has the most packages. In each, a device is
 * held against the one in third place. That catches two faulty devices as well as one, and spares
 * any kind of device of which the fleet has three. Against the median, heavy users would stand out.
 *
 * Only the first three of a contest are kept, so one pass over the rosters decides it, in memory
 * that does not grow with the fleet. No verdict depends on the order of that pass.
 *
 * docs/merging.md states the limits below, and their reasons.
 */
#include "merge/outliers.h"

#include "base/intern_table.h"
#include "store/sizes.h"

enum {
    PLACES = 3,

    /* A fleet of ten may have just one honest phone with ten times the others' apps. */
    FACTOR = 15,
    /* But no phone has this many packages or dex files more than the others. */
    MAX_EXTRA_NAMES = 1000,
    /* A heavy user has more packages, and hardly a larger one. */
    PACKAGE_FACTOR = 4,
    /* A lab phone may well record for minutes where the others do for seconds. */
    WEIGHT_FACTOR = 100,

    /* Any process that runs at all has more votes than this in the boot jars. */
    THIN_PACKAGE_VOTES = 20,

    /* So much is always allowed on top, so that a device may be alone in using something small. */
    SPARE_NAMES = 10,
    SPARE_ITEMS = 2000,
    SPARE_DEX_VOTES = 1000,
};

struct score {
    int64_t value;
    int64_t device;
    int64_t shown; /* in a reason, if it is not 0 and the value would mean nothing to people */
};

/* The highest scores, of different devices. */
struct contest {
    struct score places[PLACES];
};

/* A device that is entered again keeps its higher score. */
static void contest_enter(struct contest *contest, struct score score)
{
    struct score *places = contest->places;
    size_t at = 0;

    if (score.value <= places[PLACES - 1].value) {
        return;
    }
    while (at < PLACES - 1 && places[at].device != score.device) {
        at++;
    }
    if (score.value <= places[at].value) {
        return;
    }
    for (; at > 0 && places[at - 1].value < score.value; at--) {
        places[at] = places[at - 1];
    }
    places[at] = score;
}

/* A package, a dex file or a jar, with what the walk has seen of it. */
struct subject_total {
    int64_t last_device;
    int64_t last_member;
    int64_t sum; /* of that member */
    struct contest contest;

    /* Only for a jar. */
    int64_t device_sum;
    struct contest over_builds;

    /* Only for a dex file. */
    const char *public_name; /* or NULL */
    struct contest excess;   /* by how many more of its ids a device has than lacks */
    struct contest weights;
};

struct subject_totals {
    struct intern_table names;
    VEC(struct subject_total) totals; /* beside them */
};

/* Returns the member's sum so far. */
static int64_t total_add(struct subject_total *total, int64_t member, int64_t amount)
{
    total->sum = amount + (total->last_member == member ? total->sum : 0);
    total->last_member = member;
    return total->sum;
}

/* Whether the device has not been seen with it before. */
static bool total_meet(struct subject_total *total, int64_t device)
{
    bool is_new = total->last_device != device;

    total->last_device = device;
    return is_new;
}

/* What a slot belongs to. */
struct slot_subjects {
    bool can_count;
    bool is_in_boot_selection;
    uint32_t package;
    uint32_t dex_file;
    uint32_t checksum;
    uint32_t jar;
    int64_t capacity;
};

struct comparison {
    const struct counting *counting;
    VEC(VEC(struct slot_subjects)) slots; /* by source and number */
    struct subject_totals packages;
    struct subject_totals dex_files; /* by name; each has a contest for votes */
    struct subject_totals checksums;
    struct subject_totals jars; /* each has one for all items; "" is the main selection */

    struct headcount devices;
    struct score package_count; /* of the current device */
    struct score thin_package_count;
    struct score dex_file_count;
    struct contest most_packages;
    struct contest most_thin_packages;
    struct contest most_dex_files;
    struct contest largest_package;
};

static bool find_subject(struct subject_totals *subjects, struct span name, uint32_t *number,
                         struct error *error)
{
    size_t found;

    if (!intern_table_add(&subjects->names, name, &found, error)) {
        return false;
    }
    if (found == subjects->totals.count &&
        !vec_push(&subjects->totals, (struct subject_total){0})) {
        return error_no_memory(error);
    }
    *number = (uint32_t)found;
    return true;
}

static bool place_slot(struct comparison *comparison, const struct counted_slot *slot,
                       struct slot_subjects *subjects, struct error *error)
{
    struct span dex_file = {(const uint8_t *)slot->key, key_base_size(slot->key)};
    bool has_packages = comparison->counting->inputs->kind->spans_packages;

    subjects->can_count = true;
    subjects->capacity = slot->capacity;
    subjects->is_in_boot_selection = has_packages && slot->capacity > 0 && !slot->own_jar;
    if (!find_subject(&comparison->packages, span_of_text(package_of_key(slot->key)),
                      &subjects->package, error)) {
        return false;
    }
    if (!find_subject(&comparison->dex_files, dex_file, &subjects->dex_file, error)) {
        return false;
    }
    if (slot->public_name) {
        comparison->dex_files.totals.at[subjects->dex_file].public_name = slot->public_name;
    }
    if (!find_subject(&comparison->checksums, SPAN_OF(slot->checksum), &subjects->checksum,
                      error)) {
        return false;
    }
    return find_subject(&comparison->jars, span_of_text(slot->own_jar ? slot->own_jar : ""),
                        &subjects->jar, error);
}

static bool place_slots(struct comparison *comparison, struct error *error)
{
    const struct counting *counting = comparison->counting;

    if (!vec_zeroed(&comparison->slots, counting->slots.count)) {
        return error_no_memory(error);
    }
    for (size_t source = 0; source < counting->slots.count; source++) {
        const struct slot_map *map = &counting->slots.at[source];
        if (!vec_zeroed(&comparison->slots.at[source], map->count)) {
            return error_no_memory(error);
        }
        for (size_t i = 0; i < map->count; i++) {
            if (map->at[i].key && !map->at[i].cannot_count &&
                !place_slot(comparison, &map->at[i], &comparison->slots.at[source].at[i], error)) {
                return false;
            }
        }
    }
    return true;
}

/* The excess is ranked apart, or a sample that claims more ids could hide a full one. */
static void enter_dex_votes(struct subject_total *dex_file, int64_t device, int64_t votes,
                            int64_t capacity)
{
    contest_enter(&dex_file->contest, (struct score){votes, device, 0});
    contest_enter(&dex_file->excess, (struct score){2 * votes - capacity, device, votes});
}

/* A device votes once, however many builds it has run. But it may split a jar among them. */
static void enter_items(struct subject_total *jar, const struct voter *voter, int64_t items)
{
    jar->device_sum = items + (total_meet(jar, voter->device) ? 0 : jar->device_sum);
    contest_enter(&jar->over_builds, (struct score){jar->device_sum, voter->device, 0});
    contest_enter(&jar->contest,
                  (struct score){total_add(jar, voter->member, items), voter->device, 0});
}

/* Such packages raise the top vote and little else, so far fewer of them than of others do harm. */
static bool is_thin(int64_t package_votes)
{
    return package_votes > 0 && package_votes < THIN_PACKAGE_VOTES;
}

static void enter_sample(struct comparison *comparison, const struct voter *voter,
                         const struct slot_subjects *slot, struct sample_size size)
{
    struct subject_total *package = &comparison->packages.totals.at[slot->package];
    struct subject_total *dex_file = &comparison->dex_files.totals.at[slot->dex_file];
    int64_t device = voter->device;

    comparison->package_count.value += total_meet(package, device);
    comparison->dex_file_count.value += total_meet(dex_file, device);

    enter_items(&comparison->jars.totals.at[slot->jar], voter, size.items);
    if (size.weight > 0) {
        /* Such a key starts with its event, and only weights of one event compare. */
        contest_enter(&dex_file->weights, (struct score){size.weight, device, 0});
    }
    if (slot->is_in_boot_selection) {
        int64_t votes = total_add(package, voter->member, size.votes);
        comparison->thin_package_count.value += is_thin(votes) - is_thin(votes - size.votes);
        contest_enter(&comparison->largest_package, (struct score){votes, device, 0});
        enter_dex_votes(dex_file, device, size.votes, slot->capacity);
    } else if (slot->capacity > 0) {
        /* Only one process runs this code, so samples under other keys are parts of the same. */
        struct subject_total *checksum = &comparison->checksums.totals.at[slot->checksum];
        int64_t votes = total_add(checksum, voter->member, size.votes);
        enter_dex_votes(dex_file, device, votes, slot->capacity);
    }
}

static bool enter_member(void *context, size_t number, struct roster roster, struct error *error)
{
    struct comparison *comparison = context;
    const struct voter *voter = &comparison->counting->voters.at[number];
    const struct slot_subjects *slots = comparison->slots.at[voter->source].at;
    size_t slot_count = comparison->slots.at[voter->source].count;
    struct cursor sizes = cursor_over(roster.sizes);

    (void)error;
    if (comparison->package_count.device != voter->device) {
        comparison->package_count = (struct score){.device = voter->device};
        comparison->thin_package_count = (struct score){.device = voter->device};
        comparison->dex_file_count = (struct score){.device = voter->device};
    }
    for (struct roster_reader in = roster_open(roster.slots); roster_next(&in);) {
        struct sample_size size = sizes_next(&sizes);
        if ((size_t)in.slot < slot_count && slots[in.slot].can_count) {
            headcount_add(&comparison->devices, voter->device);
            enter_sample(comparison, voter, &slots[in.slot], size);
        }
    }
    contest_enter(&comparison->most_packages, comparison->package_count);
    contest_enter(&comparison->most_thin_packages, comparison->thin_package_count);
    contest_enter(&comparison->most_dex_files, comparison->dex_file_count);
    return true;
}

struct verdicts {
    struct aside_rows *found;
    struct arena *arena;
    bool out_of_memory;
};

static int64_t third_of(const struct contest *contest)
{
    return contest->places[PLACES - 1].value;
}

/* The reason's words for what is counted are `what` and then `name`. */
static void find_above(struct verdicts *verdicts, const struct contest *contest, int64_t allowed,
                       int64_t third, const char *what, const char *name)
{
    for (size_t i = 0; i < PLACES - 1 && contest->places[i].value > allowed; i++) {
        struct score score = contest->places[i];
        struct aside_row row = {
            .device = score.device,
            .reason = arena_printf(verdicts->arena,
                                   "It has %lld %s%.200s, and the device with the third most has "
                                   "%lld.",
                                   (long long)(score.shown ? score.shown : score.value), what, name,
                                   (long long)third),
        };
        verdicts->out_of_memory |= !row.reason || !vec_push(verdicts->found, row);
    }
}

static void judge_names(struct verdicts *verdicts, const struct contest *contest, const char *what)
{
    int64_t third = third_of(contest);
    int64_t allowed = MIN(FACTOR * third, third + MAX_EXTRA_NAMES) + SPARE_NAMES;

    find_above(verdicts, contest, allowed, third, what, "");
}

static void judge_amount(struct verdicts *verdicts, const struct contest *contest, int64_t factor,
                         const char *what, const char *name)
{
    int64_t third = third_of(contest);

    find_above(verdicts, contest, factor * third + SPARE_ITEMS, third, what, name);
}

/*
 * Real phones may use a third of a dex file, so no factor would catch one that lists all of it.
 * Votes are past halfway from the third's to the whole just when the excess is above the third's
 * votes.
 */
static void judge_dex_file(struct verdicts *verdicts, const struct subject_total *dex_file)
{
    int64_t third = third_of(&dex_file->contest);

    find_above(verdicts, &dex_file->excess, third + 2 * (int64_t)SPARE_DEX_VOTES, third,
               "methods and classes of ",
               dex_file->public_name ? dex_file->public_name : "one dex file");
}

static void judge_weights(struct verdicts *verdicts, const struct contest *contest,
                          const char *event)
{
    int64_t third = third_of(contest);

    /* An event that only one or two devices record has nothing to be compared with. */
    if (third > 0 && third < INT64_MAX / WEIGHT_FACTOR) {
        find_above(verdicts, contest, WEIGHT_FACTOR * third, third, "as its weight of ", event);
    }
}

static bool judge_all(const struct comparison *comparison, struct aside_rows *found,
                      struct error *error)
{
    const struct subject_totals *dex_files = &comparison->dex_files;
    struct verdicts verdicts = {found, &comparison->counting->counts->arena, false};

    judge_names(&verdicts, &comparison->most_packages, "packages");
    judge_names(&verdicts, &comparison->most_thin_packages, "nearly empty packages");
    judge_names(&verdicts, &comparison->most_dex_files, "dex files");
    for (size_t i = 0; i < dex_files->totals.count; i++) {
        judge_dex_file(&verdicts, &dex_files->totals.at[i]);
        judge_weights(&verdicts, &dex_files->totals.at[i].weights,
                      intern_table_text(&dex_files->names, i));
    }
    judge_amount(&verdicts, &comparison->largest_package, PACKAGE_FACTOR,
                 "methods and classes in one package", "");
    for (size_t i = 0; i < comparison->jars.totals.count; i++) {
        const char *name = intern_table_text(&comparison->jars.names, i);
        const char *what = *name ? "items of " : "items in all";
        judge_amount(&verdicts, &comparison->jars.totals.at[i].contest, FACTOR, what, name);
        judge_amount(&verdicts, &comparison->jars.totals.at[i].over_builds, FACTOR, what, name);
    }
    return verdicts.out_of_memory ? error_no_memory(error) : true;
}

static bool compare_and_judge(struct comparison *comparison, struct aside_rows *found,
                              struct error *error)
{
    const struct counting *counting = comparison->counting;

    if (!place_slots(comparison, error)) {
        return false;
    }
    if (!device_set_each_roster(&counting->voters, counting->tx, true, enter_member, comparison,
                                error)) {
        return false;
    }
    return comparison->devices.devices < MIN_COMPARED_DEVICES ? true
                                                              : judge_all(comparison, found, error);
}

static void subject_totals_fini(struct subject_totals *subjects)
{
    intern_table_fini(&subjects->names);
    vec_free(&subjects->totals);
}

bool outliers_find(const struct counting *counting, struct aside_rows *found, struct error *error)
{
    struct comparison comparison = {.counting = counting};

    if (counting->voters.count < MIN_COMPARED_DEVICES) {
        return true;
    }
    bool ok = compare_and_judge(&comparison, found, error);
    for (size_t i = 0; i < comparison.slots.count; i++) {
        vec_free(&comparison.slots.at[i]);
    }
    vec_free(&comparison.slots);
    subject_totals_fini(&comparison.packages);
    subject_totals_fini(&comparison.dex_files);
    subject_totals_fini(&comparison.checksums);
    subject_totals_fini(&comparison.jars);
    return ok;
}
