/*
 * A question about samples or results, and where its answer goes. Nothing here knows a profile
 * format. A question runs on one thread, in one snapshot, and changes nothing.
 */
#ifndef FLEETPROF_QUERY_QUESTION_H
#define FLEETPROF_QUERY_QUESTION_H

#include "merge/ruling.h"
#include "store/listings.h"
#include "tally/stream_kind.h"

struct question {
    struct tx *tx;
    struct arena *arena;
    int64_t min_package_devices; /* for this asker: a rarer package has no name */
    int64_t min_merged_devices;  /* the same for a merge, whoever asks */
    int64_t min_seen_devices;    /* the asker may not look at the votes of fewer */
    bool sees_files;             /* the asker may read the files that jobs and results have */
    const cJSON *scheduled;      /* the configuration's array of jobs; may be NULL */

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
    bool other_files;
    const cJSON *evaluation; /* what the body of `evaluate` has beside the options */

    cJSON *answer;
    struct buffer *out; /* for an answer that is not JSON */
    /* Empties `out` to somewhere with more room. */
    bool (*drain)(void *context, struct error *error);
    void *context;
};

enum {
    MAX_EXPLAINED = 20 /* items in one answer to `why` */
};

/* The size of a selection, or of a part of one. */
struct amount {
    int64_t items[ITEM_KIND_COUNT];
    int64_t code_bytes;
};

void amount_add(struct amount *sum, struct amount more);
void amount_describe(struct amount amount, cJSON *object);

/* Says that the kind has no answer on the topic, and what to do instead. Returns false. */
bool question_decline(const struct stream_kind *kind, const char *topic, struct error *error);

/* Adds `total` and `offset`. */
void page_describe(const struct page *page, cJSON *answer);
/* Zero is null. */
void json_id(cJSON *parent, const char *key, int64_t id);
/* To two decimals; null if `whole` is zero. */
void json_percent(cJSON *parent, const char *key, int64_t part, int64_t whole);
/* Whether the name contains `part` in any case, or `part` is NULL. */
bool name_contains(const char *name, const char *part);

/* A result's file name without the folder of its output. */
static inline const char *file_base_name(const char *name)
{
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

/* Fails unless `only` is absent, "in" or "out". */
bool check_only(const struct question *question, struct error *error);
/* Whether `only` lists an item that is selected, or one that is not. */
bool only_keeps(const struct question *question, bool selected);

static inline bool stream_is_hidden(const struct stream_row *stream, int64_t min_package_devices)
{
    return *stream->package && stream->devices < min_package_devices;
}

/*
 * A question need not name its stream, since most builds leave no doubt. These two guess it.
 */

/* Chooses among the kinds that have a stream for each app. `package` may be NULL. */
bool guess_app_kind(const struct question *question, const char *build, const char *package,
                    const struct stream_kind **kind, struct error *error);

/*
 * Unless `*whole_build` is set already, or the package has a stream of this kind: either sets
 * `*whole_build`, or names the build's only app of the kind in `*package`. Fails if the
 * package looks like a mistyped app, or if none is given and there are several.
 */
bool guess_stream(const struct question *question, const char *build,
                  const struct stream_kind *kind, const char **package, bool *whole_build,
                  struct error *error);

#endif
