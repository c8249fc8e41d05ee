/* Questions about single devices' samples. */
#include "art/layout.h"
#include "art/options.h"
#include "art/profile_write.h"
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
    return store_find_build(tx, choice.build, &build, error) &&
           store_find_stream(tx, build, choice.boot ? KIND_BOOT : KIND_REGULAR, package,
                             question->arena, &view->stream, error) &&
           store_list_slots(tx, view->stream.id, question->arena, &view->slots, error) &&
           code_list(tx, build, choice.boot ? NULL : package, &view->code, error) &&
           code_open(tx, &view->code, error);
}

/* NULL if the stream has none of that number. */
static const struct slot_row *slot_at(const struct stream_view *view, int64_t number)
{
    return vec_find(&view->slots, &number, ids_compare);
}

static struct dex_id dex_of(const struct slot_row *slot)
{
    return (struct dex_id){(uint32_t)slot->checksum, slot->method_ids, slot->type_ids};
}

struct inspection {
    struct stream_view view;
    cJSON *list;
};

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

static bool inspect(void *context, const struct named_member *member, struct error *error)
{
    struct inspection *inspection = context;
    const struct stream_view *view = &inspection->view;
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
            example = unmatched++ ? example : slot;
        }
    }
    if (example && page_takes(&view->question->page)) {
        cJSON *entry = json_object(inspection->list, NULL);
        json_text(entry, "name", member->device);
        json_integer(entry, "samples", samples);
        json_integer(entry, "unmatched", unmatched);
        describe_example(view, example, json_object(entry, "example"));
    }
    return true;
}

bool art_unmatched(struct question *question, struct stream_choice choice, struct error *error)
{
    struct inspection inspection = {{.question = question},
                                    json_array(question->answer, "devices")};
    bool ok = open_stream(&inspection.view, choice, error) &&
              store_each_named_member(question->tx, inspection.view.stream.id, inspect, &inspection,
                                      error);

    page_describe(&question->page, question->answer);
    code_fini(&inspection.view.code);
    return ok;
}

struct extraction {
    struct stream_view view;
    const char *package; /* of a boot stream; NULL for all */
    struct nearest nearest;
    int64_t member;
    struct merge_counts counts; /* a column for each sample, which reads as a tally's union does */
};

static bool find_member(void *context, const struct named_member *member, struct error *error)
{
    struct extraction *extraction = context;

    (void)error;
    nearest_offer(&extraction->nearest, member->device);
    if (strcmp(member->device, extraction->view.question->text) == 0) {
        extraction->member = member->id;
        extraction->counts.version = (int)member->version;
    }
    return true;
}

static bool take_sample(void *context, const struct blob_row *sample, struct error *error)
{
    struct extraction *extraction = context;
    const struct slot_row *slot = slot_at(&extraction->view, sample->slot);
    const char *package = slot ? key_package(slot->key) : NULL;

    if (!slot || (extraction->package && (!package || strcmp(package, extraction->package) != 0))) {
        return true;
    }
    /* Uploads with such a group are refused, but an earlier version stored them. */
    if (slot->type_ids > TYPE_INDEX_LIMIT) {
        return true;
    }
    struct column column = {.key = slot->key, .dex = dex_of(slot), .samples = slot->number + 1};
    if (!vec_push(&extraction->counts.columns, column)) {
        return error_no_memory(error);
    }
    struct buffer *copy = &vec_last(&extraction->counts.columns)->tally;
    buffer_append(copy, sample->blob.data, sample->blob.size);
    return buffer_check(copy, error);
}

/* A profile has each key once, so of two versions of a dex file the stream's later one stays. */
static void drop_older_versions(struct merge_counts *counts)
{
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

bool art_device_profile(struct question *question, struct stream_choice choice, struct error *error)
{
    struct extraction extraction = {.view.question = question};
    struct merge_counts *counts = &extraction.counts;
    struct profile profile = {0};
    struct write_summary summary;

    nearest_init(&extraction.nearest, question->text);
    bool ok = open_stream(&extraction.view, choice, error) &&
              store_each_named_member(question->tx, extraction.view.stream.id, find_member,
                                      &extraction, error);
    if (ok && !extraction.member) {
        error_format(error, ERROR_NOT_FOUND, "no device \"%s\" has samples there", question->text);
        ok = nearest_suggest(&extraction.nearest, error);
    }
    extraction.package = ok && !*extraction.view.stream.package ? choice.package : NULL;
    ok = ok && store_each_sample(question->tx, extraction.member, take_sample, &extraction, error);
    drop_older_versions(counts);
    ok =
        ok && art_union(counts, NULL, counts->version, &profile, error) &&
        profile_write(&profile, profile_fitting_version(&profile, counts->version),
                      &extraction.view.code.own, MAX_PROFILE_BYTES, question->out, &summary, error);
    profile_fini(&profile);
    merge_counts_fini(counts);
    code_fini(&extraction.view.code);
    return ok;
}
