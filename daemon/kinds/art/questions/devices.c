/* Lists the devices whose samples match no dex file, and writes one device's profile. */
#include "art/layout.h"
#include "art/options.h"
#include "art/profile_write.h"
#include "base/budget.h"
#include "base/nearest.h"
#include "kinds/art/count/app_code.h"
#include "kinds/art/count/count.h"
#include "kinds/art/questions/questions.h"

enum {
    MAX_PROFILE_BYTES = 256 << 20
};

struct stream_view {
    struct question *question;
    struct stream_row stream;
    struct slot_rows slots;
    struct code code;
    cJSON *unmatched; /* the list in the answer, for art_unmatched() */
};

/* An app may have no stream of its own: its samples can be in boot format, or on other builds. */
bool art_knows_app(const struct question *question, int64_t build, const char *package,
                   bool has_boot, bool *known, struct error *error)
{
    struct app_code code = {0};
    bool ok;

    /* Where rare packages are hidden, the answer must not turn on whether one has samples. */
    if (question->min_package_devices > 1) {
        ok =
            store_list_dex_files(question->tx, build, package, question->arena, &code.files, error);
    } else {
        ok = app_code_find(question->tx, build, package, question->arena, &code, error);
    }
    *known = code.files.count > 0 && (code.in_boot_profiles || !has_boot);
    return ok;
}

static bool open_stream(struct stream_view *view, struct stream_choice choice, struct error *error)
{
    const struct question *question = view->question;
    struct tx *tx = question->tx;
    int64_t build;

    if (!guess_stream(question, choice.build, stream_kind_find(KIND_REGULAR), &choice.package,
                      &choice.boot, error)) {
        return false;
    }
    const char *package = choice.package && !choice.boot ? choice.package : "";
    if (!store_find_build(tx, choice.build, &build, error)) {
        return false;
    }
    if (!store_find_stream(tx, build, choice.boot ? KIND_BOOT : KIND_REGULAR, package,
                           question->arena, &view->stream, error)) {
        return false;
    }
    if (!store_list_slots(tx, view->stream.id, question->arena, &view->slots, error)) {
        return false;
    }
    if (!code_list(tx, build, choice.boot ? NULL : package, &view->code, error)) {
        return false;
    }
    return code_open(tx, &view->code, error);
}

/* Returns NULL if the stream has no slot of that number. */
static const struct slot_row *slot_at(const struct stream_view *view, int64_t number)
{
    return vec_find(&view->slots, &number, ids_compare);
}

static struct dex_id dex_of(const struct slot_row *slot)
{
    return (struct dex_id){(uint32_t)slot->checksum, slot->method_ids, slot->type_ids};
}

static void describe_example(const struct stream_view *view, const struct slot_row *slot,
                             cJSON *example)
{
    struct span jar = key_container(slot->key);
    bool known = false;

    for (size_t i = 0; i < view->code.files.count; i++) {
        known |= span_equal(span_of_text(view->code.files.at[i].jar), jar);
    }
    /* An app's own dex file can give the app away as well as its name does. */
    if (!known && view->question->min_package_devices > 1) {
        json_text(example, "key", NULL);
    } else {
        json_printf(example, "key", "%.*s", (int)key_base_size(slot->key), slot->key);
    }
    json_printf(example, "checksum", "%08x", (uint32_t)slot->checksum);
    json_text(example, "reason",
              known ? "another version of a registered jar" : "no jar of this name is registered");
}

static bool list_if_unmatched(void *context, const struct named_member *member, struct error *error)
{
    const struct stream_view *view = context;
    const struct slot_row *example = NULL;
    int64_t samples = 0;
    int64_t unmatched = 0;

    (void)error;
    if (!name_contains(member->device, view->question->text)) {
        return true;
    }
    for (struct roster_reader in = roster_open(member->roster); roster_next(&in); samples++) {
        const struct slot_row *slot = slot_at(view, in.slot);
        if (slot && !dex_set_find(&view->code.own, dex_of(slot)) &&
            !dex_set_find(&view->code.updates, dex_of(slot))) {
            example = example ? example : slot;
            unmatched++;
        }
    }
    if (example && page_takes(&view->question->page)) {
        cJSON *device = json_object(view->unmatched, NULL);
        json_text(device, "name", member->device);
        json_integer(device, "samples", samples);
        json_integer(device, "unmatched", unmatched);
        describe_example(view, example, json_object(device, "example"));
    }
    return true;
}

bool art_unmatched(struct question *question, struct stream_choice choice, struct error *error)
{
    struct stream_view view = {question, .unmatched = json_array(question->answer, "devices")};

    budget_begin_exempt();
    bool ok = open_stream(&view, choice, error);
    if (ok) {
        ok = store_each_named_member(question->tx, view.stream.id, list_if_unmatched, &view, error);
    }
    budget_end_exempt();
    page_describe(&question->page, question->answer);
    code_fini(&view.code);
    return ok;
}

struct device_export {
    struct stream_view view;
    const char *package; /* of a boot stream; NULL for all */
    struct nearest nearest;
    int64_t member;
    struct merge_counts counts; /* a column for each sample; a tally's blob starts with one too */
};

static bool find_member(void *context, const struct named_member *member, struct error *error)
{
    struct device_export *device = context;

    (void)error;
    nearest_offer(&device->nearest, member->device);
    if (strcmp(member->device, device->view.question->text) == 0) {
        device->member = member->id;
        device->counts.version = (int)member->version;
    }
    return true;
}

static bool take_sample(void *context, const struct blob_row *sample, struct error *error)
{
    struct device_export *device = context;
    const struct slot_row *slot = slot_at(&device->view, sample->slot);
    const char *package = slot ? key_package(slot->key) : NULL;
    bool is_wanted = !device->package || (package && strcmp(package, device->package) == 0);

    if (!slot || !is_wanted) {
        return true;
    }
    /* Uploads with such a group are refused, but an earlier version stored them. */
    if (slot->type_ids > TYPE_INDEX_LIMIT) {
        return true;
    }
    struct column column = {.key = slot->key, .dex = dex_of(slot), .samples = slot->number + 1};
    if (!vec_push(&device->counts.columns, column)) {
        return error_no_memory(error);
    }
    struct buffer *copy = &vec_last(&device->counts.columns)->tally;
    buffer_append(copy, sample->blob.data, sample->blob.size);
    return buffer_check(copy, error);
}

/* A profile has each key once, so of two versions of a dex file the stream's later one stays. */
static void drop_older_versions(struct merge_counts *counts)
{
    /* Here `samples` is the slot's number plus one. Finishing drops the columns that have 0. */
    merge_counts_finish(counts);
    for (size_t i = 1, best = 0; i < counts->columns.count; i++) {
        struct column *columns = counts->columns.at;
        if (strcmp(columns[i].key, columns[best].key) != 0) {
            best = i;
        } else if (columns[i].samples > columns[best].samples) {
            columns[best].samples = 0;
            best = i;
        } else {
            columns[i].samples = 0;
        }
    }
    merge_counts_finish(counts);
}

static bool write_profile(struct device_export *device, struct stream_choice choice,
                          struct profile *profile, struct error *error)
{
    struct stream_view *view = &device->view;
    struct question *question = view->question;
    struct merge_counts *counts = &device->counts;
    struct write_summary summary;

    if (!open_stream(view, choice, error)) {
        return false;
    }
    nearest_init(&device->nearest, question->text);
    if (!store_each_named_member(question->tx, view->stream.id, find_member, device, error)) {
        return false;
    }
    if (!device->member) {
        error_format(error, ERROR_NOT_FOUND, "no device \"%s\" has samples there", question->text);
        return nearest_suggest(&device->nearest, error);
    }
    device->package = *view->stream.package ? NULL : choice.package;
    if (!store_each_sample(question->tx, device->member, take_sample, device, error)) {
        return false;
    }
    drop_older_versions(counts);
    if (!art_union(counts, NULL, counts->version, profile, error)) {
        return false;
    }
    return profile_write(profile, profile_fitting_version(profile, counts->version),
                         &view->code.own, MAX_PROFILE_BYTES, question->out, &summary, error);
}

bool art_device_profile(struct question *question, struct stream_choice choice, struct error *error)
{
    struct device_export device = {.view.question = question};
    struct profile profile = {0};

    budget_begin_exempt();
    bool ok = write_profile(&device, choice, &profile, error);
    budget_end_exempt();
    profile_fini(&profile);
    merge_counts_fini(&device.counts);
    code_fini(&device.view.code);
    return ok;
}
