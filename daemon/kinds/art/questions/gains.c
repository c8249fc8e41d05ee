/*
 * The counts have each package's votes, so every package is scored in full. They do not have a
 * label's, so labels are scored on a few of their devices, whose samples are read once.
 */
#include "kinds/art/questions/gains.h"

#include <assert.h>
#include <math.h>

#include "base/budget.h"
#include "query/label_panels.h"

enum {
    IN_FROM = 1,
    IN_TO = 2,
    MEMBERSHIPS = 4
};

/* Someone's votes, by which of the two profiles have what they went to. */
struct split {
    int64_t votes[MEMBERSHIPS];
};

struct gainer {
    const char *name;
    int64_t devices;
    int64_t scored_devices;
    struct covered from;
    struct covered to;
};

struct gainers {
    VEC_FIELDS(struct gainer);
};

/* Which of the two profiles have each of a dex file's items, by its index. */
struct memberships {
    uint8_t *of_index;
    size_t count;
};

struct gains {
    struct catalog *catalog;
    enum item_kind kind;
    struct memberships *memberships; /* by unit */
    size_t *unit_of_place;           /* NOWHERE if it is out of scope */

    struct label_panels panels;
    struct split *device_splits; /* beside the panels' devices */
};

/* Returns false if memory runs out. */
static bool find_memberships(struct gains *gains, const struct marks *from, const struct marks *to)
{
    struct catalog *catalog = gains->catalog;
    const struct dex_totals *totals = &catalog->totals;

    gains->memberships =
        arena_array(&catalog->arena, totals->units.count, sizeof(struct memberships));
    gains->unit_of_place = arena_array(&catalog->arena, totals->code->count, sizeof(size_t));
    if (!gains->memberships || !gains->unit_of_place) {
        return false;
    }
    for (size_t place = 0; place < totals->code->count; place++) {
        gains->unit_of_place[place] = NOWHERE;
    }
    for (size_t i = 0; i < totals->units.count; i++) {
        const struct dex_total *unit = &totals->units.at[i];
        gains->unit_of_place[unit->dex - totals->code->at] = i;
        struct memberships *memberships = &gains->memberships[i];
        memberships->count =
            gains->kind == ITEM_METHOD ? unit->dex->dex.id.method_ids : unit->dex->dex.id.type_ids;
        memberships->of_index = arena_array(&catalog->arena, memberships->count, 1);
        if (!memberships->of_index) {
            return false;
        }
    }
    for (size_t i = 0; i < catalog->lines.count; i++) {
        const struct named_line *line = &catalog->lines.at[i];
        uint8_t membership = (marks_have(from, line, gains->kind) ? IN_FROM : 0) |
                             (marks_have(to, line, gains->kind) ? IN_TO : 0);
        for (size_t j = 0; membership && j < line->count; j++) {
            const struct listed_item *listed = &line->items[j];
            struct memberships *memberships = &gains->memberships[listed->unit];
            if (listed->item.index < memberships->count) {
                memberships->of_index[listed->item.index] = membership;
            }
        }
    }
    return true;
}

/* Adds the votes that the catalog's `decoded` has for a unit: a tally's, or else one sample's. */
static void add_decoded(const struct gains *gains, size_t unit, bool is_tally, struct split *split)
{
    const struct tally *decoded = &gains->catalog->decoded;
    struct memberships memberships = gains->memberships[unit];
    enum item_kind kind = gains->kind;
    size_t count = items_of_kind(&decoded->items, kind);

    for (size_t at = 0; at < count; at++) {
        uint32_t index = index_at(&decoded->items, kind, at);
        /* This passes over classes that go by name, which each term numbers in its own way. */
        if (index < memberships.count) {
            split->votes[memberships.of_index[index]] +=
                is_tally ? tally_votes(decoded, kind, at) : 1;
        }
    }
}

static void add_split(struct gainer *gainer, const struct split *split)
{
    for (int membership = 0; membership < MEMBERSHIPS; membership++) {
        int64_t votes = split->votes[membership];
        gainer->from.whole += votes;
        gainer->to.whole += votes;
        gainer->from.part += membership & IN_FROM ? votes : 0;
        gainer->to.part += membership & IN_TO ? votes : 0;
    }
}

static bool score_packages(struct gains *gains, struct gainers *gainers, struct error *error)
{
    struct catalog *catalog = gains->catalog;
    const struct merge_counts *counts = catalog->totals.counts;
    struct split *splits = arena_array(&catalog->arena, counts->packages.count, sizeof *splits);

    if (!splits) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < counts->columns.count; i++) {
        const struct column *column = &counts->columns.at[i];
        size_t unit = gains->unit_of_place[column->place];
        if (unit == NOWHERE) {
            continue;
        }
        if (!tally_decode(buffer_span(&column->tally), &catalog->decoded, error)) {
            return false;
        }
        add_decoded(gains, unit, true, &splits[column->package]);
    }
    for (size_t i = 0; i < counts->packages.count; i++) {
        const struct package *package = &counts->packages.at[i];
        struct gainer gainer = {
            .name = package->name, .devices = package->devices, .scored_devices = package->devices};
        if (!*package->name || subject_hides(catalog->subject, package)) {
            continue;
        }
        add_split(&gainer, &splits[i]);
        if (!arena_push(&catalog->arena, gainers, gainer)) {
            return error_no_memory(error);
        }
    }
    return true;
}

static struct split *split_of_device(const struct gains *gains, int64_t device)
{
    const int64_t *found = vec_find(&gains->panels.devices, &device, ids_compare);

    assert(found);
    return &gains->device_splits[found - gains->panels.devices.at];
}

static bool score_sample(void *context, int64_t device, const struct column *column,
                         struct span sample, struct error *error)
{
    const struct gains *gains = context;
    size_t unit = gains->unit_of_place[column->place];

    if (unit == NOWHERE) {
        return true;
    }
    if (!sample_decode_votes(sample, &gains->catalog->decoded.items, error)) {
        return false;
    }
    add_decoded(gains, unit, false, split_of_device(gains, device));
    return true;
}

static bool score_labels(struct gains *gains, struct gainers *gainers, struct error *error)
{
    struct catalog *catalog = gains->catalog;
    const struct label_panels *panels = &gains->panels;
    struct sample_watcher watcher = {score_sample, gains};

    if (panels->count == 0) {
        return true;
    }
    gains->device_splits =
        arena_array(&catalog->arena, panels->devices.count, sizeof(struct split));
    if (!gains->device_splits) {
        return error_no_memory(error);
    }
    struct id_rows devices = {panels->devices.at, panels->devices.count};
    if (!subject_watch_samples(catalog->subject, devices, &watcher, error)) {
        return false;
    }
    for (size_t i = 0; i < panels->count; i++) {
        const struct label_panel *panel = &panels->at[i];
        struct gainer gainer = {.name = panel->label,
                                .devices = (int64_t)panel->devices.count,
                                .scored_devices = (int64_t)panel->chosen};
        for (size_t j = 0; j < panel->chosen; j++) {
            add_split(&gainer, split_of_device(gains, panel->devices.at[j]));
        }
        if (!arena_push(&catalog->arena, gainers, gainer)) {
            return error_no_memory(error);
        }
    }
    return true;
}

static double gain_of(const struct gainer *gainer)
{
    return covered_percent((struct covered){gainer->to.part - gainer->from.part, gainer->to.whole});
}

/* The largest change first, whichever way it goes. */
static int compare_gainers(const void *left, const void *right)
{
    int order = COMPARE(fabs(gain_of(right)), fabs(gain_of(left)));
    return order ? order : strings_compare(left, right);
}

static void list_gainers(struct gainers *gainers, int64_t limit, cJSON *object)
{
    cJSON *lists[] = {json_array(object, "gain"), json_array(object, "lose")};
    int64_t counts[] = {0, 0};

    vec_sort(gainers, compare_gainers);
    for (size_t i = 0; i < gainers->count && gain_of(&gainers->at[i]) != 0; i++) {
        const struct gainer *gainer = &gainers->at[i];
        bool loses = gain_of(gainer) < 0;
        if (counts[loses]++ >= limit) {
            continue;
        }
        cJSON *row = json_object(lists[loses], NULL);
        json_text(row, "name", gainer->name);
        json_integer(row, "devices", gainer->devices);
        json_integer(row, "scored_devices", gainer->scored_devices);
        json_number(row, "from_percent", covered_percent(gainer->from));
        json_number(row, "to_percent", covered_percent(gainer->to));
    }
    json_integer(object, "total", (int64_t)gainers->count);
    json_integer(object, "gaining", counts[false]);
    json_integer(object, "losing", counts[true]);
}

bool gains_describe(struct catalog *catalog, const struct marks *from, const struct marks *to,
                    enum item_kind kind, cJSON *object, struct error *error)
{
    const struct question *question = catalog->subject->question;
    const struct merge_counts *counts = catalog->totals.counts;
    struct id_rows voters = {counts->voters.at, counts->voters.count};
    struct gains gains = {.catalog = catalog, .kind = kind};
    struct gainers packages = {0};
    struct gainers labels = {0};

    if (!find_memberships(&gains, from, to)) {
        return error_no_memory(error);
    }
    /* This work depends on the stored data alone. */
    budget_begin_exempt();
    bool ok = score_packages(&gains, &packages, error);
    if (ok) {
        ok = label_panels_choose(&gains.panels, question->tx, voters,
                                 (size_t)question->min_seen_devices, &catalog->arena, error);
    }
    budget_end_exempt();
    if (ok) {
        ok = score_labels(&gains, &labels, error);
    }
    list_gainers(&packages, question->page.limit, json_object(object, "packages"));
    list_gainers(&labels, question->page.limit, json_object(object, "labels"));
    return ok;
}
