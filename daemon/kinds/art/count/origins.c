/* Lists the slots that a merge reads, and finds the registered dex file behind each. */
#include "art/layout.h"
#include "dex/minified.h"
#include "kinds/art/count/app_code.h"
#include "kinds/art/count/count.h"

static bool bears_boot_name(struct dex_file_rows files, const char *key)
{
    struct span name = key_container(key);

    for (size_t i = 0; i < files.count; i++) {
        if (files.at[i].position == 0 && !files.at[i].is_update &&
            span_equal(span_of_text(files.at[i].jar), name) &&
            strcmp(files.at[i].role, ROLE_BOOT) == 0) {
            return true;
        }
    }
    return false;
}

static bool reads_slot(const struct merge_options *options, const struct source *source,
                       const struct slot_row *slot)
{
    const char *package = key_package(slot->key);

    /* Uploads with such a group are refused, but an earlier version stored them. */
    if (slot->type_ids > TYPE_INDEX_LIMIT) {
        return false;
    }
    if (source->is_boot_format) {
        return app_owns_boot_slot(options->package, source->files, slot);
    }
    if (options->kind->spans_packages && options->package) {
        return package && strcmp(package, options->package) == 0;
    }
    return true;
}

/* Takes the slots in rising order. */
static bool add_to_runs(struct slot_runs *runs, int64_t slot)
{
    if (runs->count > 0 && vec_last(runs)->end == slot) {
        vec_last(runs)->end++;
        return true;
    }
    return vec_push(runs, (struct slot_run){slot, slot + 1});
}

/* False if memory runs out. */
static bool add_origin(struct gathering *gathering, size_t number, const struct slot_row *slot)
{
    struct inputs *inputs = gathering->inputs;
    const struct source *source = &inputs->sources.at[number];

    if (!reads_slot(inputs->options, source, slot)) {
        return true;
    }
    struct origin origin = {
        .source = number,
        .slot = slot->number,
        .key = slot->key,
        .dex = {(uint32_t)slot->checksum, slot->method_ids, slot->type_ids},
        .bears_boot_name = bears_boot_name(source->files, slot->key),
        .needs_match = source->is_boot_format,
    };
    if (code_has_checksum(source->files, slot->checksum)) {
        origin.match = dex_set_find(&inputs->code.own, origin.dex);
        origin.carried = !origin.match && dex_set_find(&inputs->code.updates, origin.dex);
        origin.match =
            origin.carried ? dex_set_find(&inputs->code.updates, origin.dex) : origin.match;
    }
    /* The installer takes one group for each dex file, whichever processes ran it. */
    if (inputs->options->kind == &kind_regular && (origin.match || source->is_boot_format)) {
        origin.key = arena_copy(&inputs->arena, slot->key, key_base_size(slot->key));
    }
    if (!origin.key || !vec_push(&gathering->plan.origins, origin)) {
        return false;
    }
    return add_to_runs(&gathering->origins.at[number].runs, slot->number);
}

/* Files added without a package are the unnamed app's, unless they are plainly a platform's. */
static bool code_is_beside_the_point(const struct gathering *gathering)
{
    const struct inputs *inputs = gathering->inputs;
    const struct dex_set *own = &inputs->code.own;
    bool beside = inputs->options->kind == &kind_regular && !inputs->options->package &&
                  inputs->sources.count == 1 && !option_needing_code(&inputs->options->outputs[0]);

    for (size_t i = 0; beside && i < own->count; i++) {
        const char *extension = strrchr(own->at[i].jar, '.');
        beside = extension && strcmp(extension, ".jar") == 0;
    }
    for (size_t i = 0; beside && i < gathering->plan.origins.count; i++) {
        const struct origin *origin = &gathering->plan.origins.at[i];
        beside = !origin->match && !origin->bears_boot_name;
    }
    return beside;
}

/* Carrying goes by name, so it needs the source's names on both sides. False if memory runs out. */
static bool mark_minified(struct gathering *gathering)
{
    struct inputs *inputs = gathering->inputs;
    const struct dex_set *updates = &inputs->code.updates;

    if (inputs->options->kind != &kind_regular || updates->count == 0) {
        return true;
    }
    bool *unmapped = arena_array(&inputs->arena, updates->count, sizeof *unmapped);
    if (!unmapped) {
        return false;
    }
    minified_find_unmapped(updates, unmapped);
    bool own_is_unmapped = minified_find_unmapped(&inputs->code.own, NULL);
    for (size_t i = 0; i < gathering->plan.origins.count; i++) {
        struct origin *origin = &gathering->plan.origins.at[i];
        if (origin->carried) {
            origin->lacks_names = own_is_unmapped || unmapped[origin->match - updates->at];
        }
    }
    return true;
}

bool read_origins(struct gathering *gathering, struct error *error)
{
    struct inputs *inputs = gathering->inputs;
    bool ok = vec_zeroed(&gathering->origins, inputs->sources.count);

    for (size_t source = 0; ok && source < inputs->sources.count; source++) {
        struct slot_map *map = &gathering->origins.at[source];
        struct slot_rows slots;
        if (!store_list_slots(gathering->tx, inputs->sources.at[source].stream.id, &inputs->arena,
                              &slots, error)) {
            return false;
        }
        for (size_t i = 0; ok && i < slots.count; i++) {
            ok = add_origin(gathering, source, &slots.at[i]);
            while (ok && map->count <= (size_t)slots.at[i].number) {
                ok = vec_push(map, NOWHERE);
            }
        }
    }
    ok = ok && mark_minified(gathering);
    if (ok && code_is_beside_the_point(gathering)) {
        code_fini(&inputs->code);
        inputs->own_files = 0;
    }
    if (!(ok || error_no_memory(error)) || !slot_plan_variants(&gathering->plan, error)) {
        return false;
    }
    for (size_t i = 0; i < gathering->plan.origins.count; i++) {
        const struct origin *origin = &gathering->plan.origins.at[i];
        gathering->origins.at[origin->source].at[origin->slot] = i;
    }
    return true;
}
