#include "query/label_panels.h"

#include "store/listings.h"

enum {
    MAX_PANELS = 100,
    /* Each panel grows to the first size, and on until all together have the second. */
    LEAST_PANEL = 4,
    ENOUGH_DEVICES = 32
};

struct label_reader {
    struct label_panels *panels;
    struct id_rows devices;
    size_t least;
    struct arena *arena;
    struct buffer text; /* of the label in hand */
    struct buffer next;
    struct ids holders; /* of the label in hand */
};

/* Returns false if memory runs out. */
static bool end_label(struct label_reader *reader)
{
    size_t count = reader->holders.count;
    struct label_panel panel = {0};

    reader->holders.count = 0;
    if (count < MAX(reader->least, 2) || count == reader->devices.count) {
        return true;
    }
    panel.label = arena_copy(reader->arena, reader->text.data, reader->text.size);
    panel.devices.at = arena_copy(reader->arena, reader->holders.at, count * sizeof(int64_t));
    panel.devices.count = count;
    return panel.label && panel.devices.at && arena_push(reader->arena, reader->panels, panel);
}

static bool read_label(void *context, const struct device_label *row, struct error *error)
{
    struct label_reader *reader = context;

    if (!vec_find(&reader->devices, &row->device, ids_compare)) {
        return true;
    }
    reader->next.size = 0;
    buffer_printf(&reader->next, "%s=%s", row->label.name, row->label.value);
    if (!buffer_check(&reader->next, error)) {
        return false;
    }
    if (!span_equal(buffer_span(&reader->next), buffer_span(&reader->text))) {
        if (!end_label(reader)) {
            return error_no_memory(error);
        }
        struct buffer spare = reader->text;
        reader->text = reader->next;
        reader->next = spare;
    }
    return vec_push(&reader->holders, row->device) ? true : error_no_memory(error);
}

static int compare_panels(const void *left, const void *right)
{
    const struct label_panel *a = left;
    const struct label_panel *b = right;
    int order = COMPARE(b->devices.count, a->devices.count);
    return order ? order : strcmp(a->label, b->label);
}

/* Devices that arrived together are often alike, so Fibonacci hashing spreads the numbers. */
static int compare_spread(const void *left, const void *right)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t a = (uint64_t)(*(const int64_t *)left);
    uint64_t b = (uint64_t)(*(const int64_t *)right);

    return COMPARE(a * golden, b * golden);
}

/* Gives each panel one more device, where it has one. Returns false if memory runs out. */
static bool grow_panels(struct label_panels *panels, struct arena *arena)
{
    for (size_t i = 0; i < panels->count; i++) {
        struct label_panel *panel = &panels->at[i];
        if (panel->chosen == panel->devices.count) {
            continue;
        }
        int64_t device = panel->devices.at[panel->chosen++];
        if (vec_find(&panels->devices, &device, ids_compare)) {
            continue;
        }
        if (!arena_push(arena, &panels->devices, device)) {
            return false;
        }
        vec_sort(&panels->devices, ids_compare);
    }
    return true;
}

static bool read_labels(struct label_reader *reader, struct tx *tx, struct error *error)
{
    bool ok = store_each_label(tx, read_label, reader, error);

    if (ok && !end_label(reader)) {
        ok = error_no_memory(error);
    }
    buffer_fini(&reader->text);
    buffer_fini(&reader->next);
    vec_free(&reader->holders);
    return ok;
}

bool label_panels_choose(struct label_panels *panels, struct tx *tx, struct id_rows devices,
                         size_t least, struct arena *arena, struct error *error)
{
    struct label_reader reader = {
        .panels = panels, .devices = devices, .least = least, .arena = arena};

    if (!read_labels(&reader, tx, error)) {
        return false;
    }
    vec_sort(panels, compare_panels);
    panels->count = MIN(panels->count, MAX_PANELS);

    /* All have the same order, so that one device often serves several. */
    for (size_t i = 0; i < panels->count; i++) {
        vec_sort(&panels->at[i].devices, compare_spread);
    }
    for (size_t size = 0; size < MAX(least, ENOUGH_DEVICES); size++) {
        if (size >= MAX(least, LEAST_PANEL) && panels->devices.count >= ENOUGH_DEVICES) {
            break;
        }
        if (!grow_panels(panels, arena)) {
            return error_no_memory(error);
        }
    }
    return true;
}
