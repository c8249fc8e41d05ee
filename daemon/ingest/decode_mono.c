/* A Mono profile is one sample, in its app's stream. */
#include "ingest/decode.h"

#include "merge/poll.h"

bool decode_mono(const struct decoding *decoding, struct span file, struct error *error)
{
    const struct upload *upload = decoding->upload;
    struct upload_record *record = &decoding->draft->record;
    struct mono_profile profile = {0};
    bool ok = decode_check_package(record->package, error) &&
              mono_read(&profile, file, upload->policy->limits.inflated_bytes, error);

    if (ok && decode_keeps_package(decoding, upload->package)) {
        record->kind = kind_mono.name;
        record->stream_package = record->package;
        json_integer(decoding->answer, "methods", (int64_t)profile.methods.count);
        decoding->bench->united.size = 0;
        ok = poll_sample(&profile, &decoding->bench->united, error) &&
             decode_add_sample(decoding,
                               arena_printf(&decoding->draft->arena, "methods:%s", record->package),
                               (struct dex_id){0}, error);
    } else if (ok) {
        decode_note_dropped(decoding, 1);
    }
    mono_profile_fini(&profile);
    return ok;
}
