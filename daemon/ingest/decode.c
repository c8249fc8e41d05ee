#include "ingest/decode.h"

#include "art/unwrap.h"
#include "base/pattern.h"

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

bool decode_upload(const struct decoding *decoding, struct error *error)
{
    static const struct {
        decoder *decode;
        const char *unless_boot; /* what the file is, if `boot` cannot apply to it */
    } decoders[] = {
        [CONTENT_ART_PROFILE] = {decode_art_binary, NULL},
        [CONTENT_TEXT_PROFILE] = {decode_art_text, NULL},
        [CONTENT_MONO_PROFILE] = {decode_mono, "a Mono profile"},
        [CONTENT_RECORDING] = {decode_recording, "a simpleperf recording"},
    };
    const struct upload *upload = decoding->upload;
    struct content content = {0};
    bool ok =
        unwrap_profile(upload->body, upload->policy->limits.inflated_bytes, &content, error) &&
        (!upload->boot || !decoders[content.type].unless_boot ||
         error_set(error, ERROR_INVALID, "this is %s; --boot is for text profiles",
                   decoders[content.type].unless_boot)) &&
        decoders[content.type].decode(decoding, content.bytes, error);
    buffer_fini(&content.storage);
    return ok;
}
