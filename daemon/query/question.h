/*
 * A question about samples or results, and where its answer goes. Nothing here knows a profile
 * format. A question runs on one thread, in one snapshot, and changes nothing.
 */
#ifndef FLEETPROF_QUERY_QUESTION_H
#define FLEETPROF_QUERY_QUESTION_H

#include "base/json.h"
#include "store/listings.h"
#include "tally/stream_kind.h"

struct question {
    struct tx *tx;
    struct arena *arena;
    int64_t min_package_devices; /* for this asker: a rarer package has no name */
    int64_t min_merged_devices;  /* the same for a merge, whoever asks */

    const cJSON *options; /* of a merge */
    int64_t result;       /* 0 for the samples as they are now */
    struct page page;
    /* Each may be NULL. docs/api.md says which question takes which. */
    const char *file;
    const char *text;
    const char *only;
    const char *sweep;
    const char *jar;
    const char *java_package;
    const char *class_name;
    bool cost;
    bool nested;

    cJSON *answer;
    struct buffer *out; /* for an answer that is not JSON */
    /* Empties `out` to somewhere with more room. */
    bool (*drain)(void *context, struct error *error);
    void *context;
};

/* Adds `total` and `offset`. */
void page_describe(const struct page *page, cJSON *answer);
/* Zero is null. */
void json_id(cJSON *parent, const char *key, int64_t id);
/* To two decimals; null if `whole` is zero. */
void json_percent(cJSON *parent, const char *key, int64_t part, int64_t whole);
/* Whether the name contains `part` in any case, or `part` is NULL. */
bool name_contains(const char *name, const char *part);

/* Whether `only` is valid, and whether it lists an item that is selected or not. */
bool check_only(const struct question *question, struct error *error);
bool only_keeps(const struct question *question, bool selected);

static inline bool stream_is_hidden(const struct stream_row *stream, int64_t min_package_devices)
{
    return *stream->package && stream->devices < min_package_devices;
}

/*
 * The kind of the apps' streams that a question is about, if its options do not say: ART's, unless
 * only another kind has a stream that fits. `package` may be NULL.
 */
bool guess_apps(const struct question *question, const char *build, const char *package,
                const struct stream_kind **apps, struct error *error);
/*
 * Settles which stream is meant where a merge would find nothing: sets `*boot`, or else names the
 * build's only app of that kind in `*package`.
 */
bool guess_stream(const struct question *question, const char *build,
                  const struct stream_kind *apps_kind, const char **package, bool *boot,
                  struct error *error);

#endif
