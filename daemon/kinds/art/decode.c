/* An ART profile, binary or text, has a sample for each group. */
#include "ingest/decode.h"

#include "art/profile.h"
#include "kinds/art/count/app_code.h"
#include "text/rules.h"

enum {
    MAX_LISTED_LINES = 100000
};

static bool add_group(const struct decoding *decoding, struct group group, struct error *error)
{
    decoding->worker->united.size = 0;
    return sample_encode(&decoding->worker->items, &decoding->worker->united, error) &&
           decode_add_sample(decoding, arena_text(&decoding->draft->arena, group.key), group.dex,
                             error);
}

static bool add_profile(const struct decoding *decoding, const struct profile *profile,
                        struct error *error)
{
    const struct upload *upload = decoding->upload;
    struct upload_record *record = &decoding->draft->record;
    bool boot = profile_version_is_boot(profile->version);
    bool stream_kept = boot || decode_keeps_package(decoding, upload->package);
    size_t dropped = 0;

    if (profile->version != PROFILE_VERSION_NONE && stream_kept) {
        record->kind = boot ? kind_boot.name : kind_regular.name;
        record->stream_package = boot ? "" : record->package;
        record->version = profile->version;
    }
    /* Dropped groups are loaded too, since that is what checks them. */
    for (size_t i = 0; i < profile->groups.count; i++) {
        struct group group = profile->groups.at[i];
        bool kept = boot ? decode_keeps_package(decoding, key_package(group.key)) : stream_kept;
        if (!profile_load(profile, i, &decoding->worker->items, error) ||
            (kept && !add_group(decoding, group, error))) {
            return false;
        }
        dropped += !kept;
    }
    decode_note_dropped(decoding, dropped);
    return true;
}

bool decode_art_binary(const struct decoding *decoding, struct span file, struct error *error)
{
    const struct upload *upload = decoding->upload;
    struct profile profile = {0};
    bool ok = profile_read(&profile, file, upload->package, &upload->policy->limits, error);

    if (ok && upload->boot && profile.version && !profile_version_is_boot(profile.version)) {
        ok = error_set(error, ERROR_INVALID,
                       "this is a regular profile, of version %03d; --boot is for text profiles",
                       profile.version);
    }
    ok = ok && add_profile(decoding, &profile, error);
    profile_fini(&profile);
    return ok;
}

struct code_request {
    const struct upload *upload;
    struct code code;
};

static bool read_code(struct tx *tx, void *context, struct error *error)
{
    struct code_request *request = context;
    const struct upload *upload = request->upload;
    const char *package = upload->package && !upload->boot ? upload->package : "";
    int64_t build;

    if (!store_find_build(tx, upload->build, &build, error) && error->code != ERROR_NOT_FOUND) {
        return false;
    }
    if (!code_list(tx, build, upload->boot ? NULL : package, &request->code, error) ||
        !code_open(tx, &request->code, error)) {
        return false;
    }
    return request->code.own.count > 0 ||
           error_set(error, ERROR_BAD_FILE,
                     "this is a text profile, which needs its dex files: register them first with "
                     "`fleetprof build add %s%s%s JAR...`%s",
                     upload->build, *package ? " --package " : "", package,
                     *package || upload->boot ? "" : ", or name the app with --package");
}

static void describe_unmatched(const struct decoding *decoding, const struct rules *rules)
{
    cJSON *list =
        decoding->upload->list_unmatched ? json_array(decoding->answer, "unmatched") : NULL;
    int64_t count = 0;

    for (size_t i = 0; i < rules_count(rules); i++) {
        struct rule_line line = rules_line(rules, i);
        if (!line.matched && count++ < MAX_LISTED_LINES && list) {
            cJSON *entry = json_object(list, NULL);
            json_integer(entry, "line", (int64_t)line.number);
            json_text(entry, "text", line.text);
        }
    }
    json_integer(decoding->answer, "unmatched_lines", count);
}

static const char *package_or_empty(const char *package)
{
    return package ? package : "";
}

/*
 * A boot profile lists every dex file under the upload's package. If no line was that package's,
 * the list would only make up a voter.
 */
static bool add_text_profile(const struct decoding *decoding, const struct profile *profile,
                             struct error *error)
{
    const char *own = package_or_empty(decoding->upload->package);
    struct items *items = &decoding->worker->items;
    struct profile others;
    bool own_has_items = false;
    bool ok = profile_view_init(&others, profile, error);

    for (size_t i = 0; ok && i < profile->groups.count; i++) {
        const char *key = profile->groups.at[i].key;
        ok = profile_load(profile, i, items, error);
        if (ok && !items_are_empty(items)) {
            own_has_items |= strcmp(package_or_empty(key_package(key)), own) == 0;
            ok = profile_view_add(&others, i, key, error);
        }
    }
    ok = ok && add_profile(decoding, own_has_items ? profile : &others, error);
    profile_fini(&others);
    return ok;
}

bool decode_art_text(const struct decoding *decoding, struct span text, struct error *error)
{
    const struct upload *upload = decoding->upload;
    const struct profile_limits *limits = &upload->policy->limits;
    struct code_request request = {.upload = upload};
    struct rules *rules = NULL;
    struct profile profile = {0};

    /* Once other code is registered, the same text means something else. */
    decoding->draft->record.digest = NULL;
    bool ok =
        worker_check_weight(decoding->worker, text.size <= LIGHT_TEXT_BYTES, error) &&
        rules_parse(text, &rules, error) &&
        store_read(decoding->store, read_code, &request, error) &&
        rules_resolve(rules, &request.code.own, profile_default_version(upload->boot),
                      upload->boot ? upload->package : NULL, limits->items, &profile, error) &&
        (profile.groups.count <= limits->groups ||
         error_set(error, ERROR_TOO_LARGE, "the text makes %zu groups; the limit is %zu",
                   profile.groups.count, limits->groups)) &&
        add_text_profile(decoding, &profile, error);
    if (ok) {
        describe_unmatched(decoding, rules);
    }
    profile_fini(&profile);
    rules_free(rules);
    code_fini(&request.code);
    return ok;
}
