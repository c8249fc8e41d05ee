#include "base/nearest.h"

#include <ctype.h>
#include <stdio.h>

#include "base/vec.h"

enum {
    WORD_BITS = 64
};

void nearest_init(struct nearest *nearest, const char *wanted)
{
    size_t size = strlen(wanted);

    *nearest = (struct nearest){.size = MIN(size, WORD_BITS)};
    for (size_t i = 0; i < nearest->size; i++) {
        uint8_t byte = (uint8_t)wanted[size - nearest->size + i];
        nearest->places[tolower(byte)] |= UINT64_C(1) << i;
        nearest->places[toupper(byte)] |= UINT64_C(1) << i;
    }
}

/* Myers's bit-parallel edit distance, from the wanted name to the closest part of `name`. */
static size_t count_edits(const struct nearest *nearest, const char *name)
{
    uint64_t last = UINT64_C(1) << (nearest->size - 1);
    uint64_t rising = UINT64_MAX;
    uint64_t falling = 0;
    size_t edits = nearest->size;
    size_t fewest = edits;

    for (; *name; name++) {
        uint64_t equal = nearest->places[(uint8_t)*name];
        uint64_t level = (((equal & rising) + rising) ^ rising) | equal | falling;
        uint64_t gained = falling | ~(level | rising);
        uint64_t lost = rising & level;
        edits = edits + ((gained & last) != 0) - ((lost & last) != 0);
        fewest = MIN(fewest, edits);
        rising = lost << 1 | ~(level | gained << 1);
        falling = gained << 1 & level;
    }
    return fewest;
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    size_t edits = nearest->size ? count_edits(nearest, name) : 1;
    size_t size = strlen(name);
    size_t at = 0;

    if (edits > nearest->size / 2) {
        return;
    }
    /* Fewer edits rank first, and then the shorter name. */
    for (; at < nearest->count; at++) {
        const struct near_name *kept = &nearest->at[at];
        if (edits < kept->edits || (edits == kept->edits && size < kept->size)) {
            break;
        }
        if (strncmp(kept->text, name, NEAREST_MAX_BYTES) == 0) {
            return;
        }
    }
    if (at < NEAREST_COUNT) {
        nearest->count = MIN(nearest->count + 1, NEAREST_COUNT);
        memmove(&nearest->at[at + 1], &nearest->at[at],
                (nearest->count - 1 - at) * sizeof *nearest->at);
        nearest->at[at].edits = edits;
        nearest->at[at].size = size;
        snprintf(nearest->at[at].text, sizeof nearest->at[at].text, "%s", name);
    }
}

bool nearest_suggest(const struct nearest *nearest, struct error *error)
{
    for (size_t i = 0; i < nearest->count; i++) {
        struct error so_far = *error;
        const char *joint = i == 0 ? "; did you mean" : " or";
        error_format(error, so_far.code, "%s%s \"%s\"%s", so_far.message, joint,
                     nearest->at[i].text, i + 1 == nearest->count ? "?" : "");
    }
    return false;
}
