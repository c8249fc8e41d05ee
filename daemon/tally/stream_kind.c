#include "tally/stream_kind.h"

#include <libdeflate.h>

#include <assert.h>

void *scratch_take(struct scratch *scratch, size_t size, void (*empty)(void *memory))
{
    /* Each kind has its own `empty`, so that tells whose memory it is. */
    if (scratch->memory && scratch->empty == empty) {
        return scratch->memory;
    }
    scratch_fini(scratch);
    *scratch = (struct scratch){calloc(1, size), empty};
    return scratch->memory;
}

void scratch_fini(struct scratch *scratch)
{
    if (scratch->memory) {
        scratch->empty(scratch->memory);
        free(scratch->memory);
    }
    *scratch = (struct scratch){0};
}

const struct stream_kind *stream_kind_find(const char *name)
{
    for (size_t i = 0; stream_kinds[i]; i++) {
        if (strcmp(stream_kinds[i]->name, name) == 0) {
            return stream_kinds[i];
        }
    }
    return NULL;
}

bool stream_kind_named(const char *name, const struct stream_kind **kind, struct error *error)
{
    *kind = stream_kind_find(name);
    if (!*kind) {
        return error_set(error, ERROR_CORRUPT, "a stream has the unknown kind \"%s\"", name);
    }
    return true;
}

const struct stream_kind *stream_kind_for(bool boot_image_merge, const char *format)
{
    const struct stream_kind *by_switch = NULL;

    for (size_t i = 0; stream_kinds[i]; i++) {
        const struct stream_kind *kind = stream_kinds[i];
        if (kind->format && format && strcmp(kind->format, format) == 0) {
            return kind;
        }
        if (!kind->format && kind->boot_image_merge == boot_image_merge) {
            by_switch = kind;
        }
    }
    assert(by_switch);
    return by_switch;
}

uint32_t stream_kind_crc(const struct stream_kind *kind, uint32_t crc, struct span blob)
{
    struct buffer renewed = {0};
    struct error ignored;

    if (kind->renew && kind->renew(blob, &renewed, &ignored) && renewed.size > 0) {
        blob = buffer_span(&renewed);
    }
    crc = libdeflate_crc32(crc, blob.data, blob.size);
    buffer_fini(&renewed);
    return crc;
}

struct sample_size stream_kind_measure(const struct stream_kind *kind, struct span sample)
{
    struct sample_size size = kind->measure(sample);

    size.crc = stream_kind_crc(kind, 0, sample);
    return size;
}
