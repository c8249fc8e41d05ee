/* A Mono profile is one sample, in its app's stream. */
#include "ingest/decode.h"

#include "kinds/mono/votes.h"

static bool add_profile(const struct decoding *decoding, const struct mono_profile *profile,
                        struct error *error)
{
    struct upload_record *record = &decoding->draft->record;

    if (!decode_keeps_package(decoding, decoding->upload->package)) {
        decode_note_dropped(decoding, 1);
        return true;
    }
    json_integer(decoding->answer, "methods", (int64_t)profile->methods.count);
    /* As a member of the stream, the device would lower every method's share of the devices. */
    if (profile->methods.count == 0) {
        json_text(decoding->answer, "warning",
                  "the profile has no methods, so it counts as no device; the app must run under "
                  "the JIT while it is profiled");
        return true;
    }
    record->kind = kind_mono.name;
    record->stream_package = record->package;
    decoding->worker->united.size = 0;
    if (!mono_sample_encode(profile, &decoding->worker->united, error)) {
        return false;
    }
    const char *key = arena_printf(&decoding->draft->arena, "methods:%s", record->package);
    return decode_add_sample(decoding, key, (struct dex_id){0}, error);
}

bool decode_mono(const struct decoding *decoding, struct span file, struct error *error)
{
    size_t limit = decoding->upload->policy->limits.inflated_bytes;
    struct mono_profile profile = {0};

    if (!decode_check_package(decoding->draft->record.package, error)) {
        return false;
    }
    bool ok = mono_read(&profile, file, limit, error) && add_profile(decoding, &profile, error);
    mono_profile_fini(&profile);
    return ok;
}
