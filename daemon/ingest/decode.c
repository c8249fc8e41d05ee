#include "ingest/decode.h"

#include "archive/unwrap.h"
#include "art/art_file.h"
#include "base/pattern.h"
#include "mono/mono.h"
#include "simpleperf/recording.h"

bool decode_keeps_package(const struct decoding *decoding, const char *package)
{
    const struct upload_policy *policy = decoding->upload->policy;

    package = package ? package : "";
    return (policy->allowed_packages.count == 0 ||
            patterns_match(&policy->allowed_packages, package)) &&
           !patterns_match(&policy->denied_packages, package);
}

bool decode_check_package(const char *package, struct error *error)
{
    return !strchr(package, ':') ||
           error_set(error, ERROR_INVALID,
                     "the package \"%s\" has a colon, which no app's name has", package);
}

bool decode_add_sample(const struct decoding *decoding, const char *key, struct dex_id dex,
                       struct error *error)
{
    struct draft *draft = decoding->draft;
    struct sample_change change = {
        .key = key, .dex = dex, .is_new = true, .whole = buffer_span(&decoding->worker->united)};

    return arena_keep(&draft->arena, &change.whole, error) &&
           ((key && vec_push(&draft->record.changes, change)) || error_no_memory(error));
}

void decode_note_dropped(const struct decoding *decoding, size_t samples)
{
    if (samples > 0) {
        json_integer(decoding->answer, "dropped_samples", (int64_t)samples);
        decoding->draft->record.digest = NULL;
    }
}

static bool decode_content(const struct decoding *decoding, struct span bytes, struct error *error)
{
    const struct upload *upload = decoding->upload;
    bool is_mono = span_has_prefix(bytes, MONO_MAGIC);
    struct art_file file;

    if (is_mono || is_recording(bytes)) {
        if (upload->boot) {
            return error_set(error, ERROR_INVALID, "this is %s; --boot is for text profiles",
                             is_mono ? "a Mono profile" : "a simpleperf recording");
        }
        return (is_mono ? decode_mono : decode_recording)(decoding, bytes, error);
    }
    bool ok = art_file_open(bytes, upload->policy->limits.inflated_bytes, &file, error);
    if (ok) {
        ok = (file.is_text ? decode_art_text : decode_art_binary)(decoding, file.bytes, error);
    }
    buffer_fini(&file.storage);
    return ok;
}

bool decode_upload(const struct decoding *decoding, struct error *error)
{
    const struct upload *upload = decoding->upload;
    struct unwrapped content;

    bool ok =
        unwrap_compressed(upload->body, upload->policy->limits.inflated_bytes, &content, error);
    if (ok) {
        ok = decode_content(decoding, content.bytes, error);
    }
    buffer_fini(&content.storage);
    return ok;
}
