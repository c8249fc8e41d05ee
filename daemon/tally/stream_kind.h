/*
 * A stream's kind says what its blobs mean. The store, the journal and the pipeline treat blobs as
 * opaque, and call these functions for all that differs between kinds. kinds/kinds.c lists them.
 *
 * A kind needs only the members that are marked as required; the rest may be zero. Kinds are
 * constant, and any thread may use them.
 */
#ifndef FLEETPROF_TALLY_STREAM_KIND_H
#define FLEETPROF_TALLY_STREAM_KIND_H

#include "base/fields.h"
#include "store/store.h"

struct counterpart_search;
struct decoding;
struct diff;
struct inputs;
struct left_out;
struct merge;
struct merge_counts;
struct merge_options;
struct question;
struct source;
struct subject;
struct text_file;

enum term_type {
    TERM_ADD_SAMPLE,
    TERM_SUBTRACT_SAMPLE,
    TERM_ADD_TALLY
};

/* One part of a sum. */
struct term {
    enum term_type type;
    struct span blob;
};

/* Memory that a kind keeps from one call to the next. Starts zeroed; one thread at a time. */
struct scratch {
    void *memory;
    void (*empty)(void *memory);
};

/* The zeroed memory of this size, or what the last call left. Returns NULL if memory runs out. */
void *scratch_take(struct scratch *scratch, size_t size, void (*empty)(void *memory));
void scratch_fini(struct scratch *scratch);

/* A question that a kind answers. It adds to the answer what is particular to it. */
struct answerer {
    const char *topic; /* the last part of the route; NULL ends a table */
    bool (*answer)(struct subject *subject, struct error *error);
};

struct stream_kind {
    const char *name;  /* required. It is stored, so it never changes */
    const char *title; /* what people call one of its files, such as "Mono profile" */
    /* A build has one stream, whose keys end in ":PACKAGE", and not a stream for each package. */
    bool spans_packages;
    /*
     * A request asks for the kind by this --format. Exactly two kinds, ART's, have none, and
     * --boot-image-merge chooses between them.
     */
    const char *format;
    bool boot_image_merge;

    /* Uploads: see ingest/draft.h. */

    /* Whether an unwrapped file is of this kind. One kind decodes all that none recognises. */
    bool (*recognises)(struct span file);
    /* Chooses the stream, and adds the samples. */
    bool (*decode)(const struct decoding *decoding, struct span file, struct error *error);
    /* Whether the body can only go to its app's own stream, so that other apps need not wait. */
    bool (*is_of_one_app)(struct span body);

    /* Tallies. The first three are required; tally/named_counts.h has them for items that bear
     * names. */

    /* Appends the union and what is new in it, or nothing to either if nothing is new. */
    bool (*unite)(struct scratch *scratch, struct span old, struct span more, struct buffer *united,
                  struct buffer *added, struct error *error);
    /* Appends the tally that the terms add up to. */
    bool (*fold)(struct scratch *scratch, const struct term *terms, size_t count,
                 struct buffer *tally, struct error *error);
    /* Gives a sample's votes, items and weight. For a damaged one, any figures will do. */
    struct sample_size (*measure)(struct span sample);
    /*
     * Equal samples have equal bytes, and so have equal tallies, within one encoding. If a kind has
     * had another, this appends a blob of that in today's, and nothing for any other blob.
     */
    bool (*renew)(struct span blob, struct buffer *renewed, struct error *error);
    /* An upload that would make a sample larger is refused. Zeros set no such limit. */
    struct sample_size largest_sample;
    /* A device whose samples are no larger than this is not counted as a device. */
    int64_t empty_sample_bytes;

    /* Options: see merge/options.h. The first two are required. */

    const struct field *option_fields;
    size_t options_size; /* of its struct, which starts with a struct merge_options */
    /* Checks what the rows cannot. `asked` has the options that the caller gave just now. */
    bool (*check_options)(struct merge_options *options, const cJSON *asked, struct error *error);
    /* Reads the files on disk that a configured job names. A merge then uses that content. */
    bool (*load_option_files)(struct merge_options *options, struct error *error);
    /* Reads and parses them, to find their faults before the job runs. */
    bool (*check_option_files)(struct merge_options *options, struct error *error);
    /* Completes what the rows wrote; `whole` asks for the content of the files too. */
    void (*write_options)(const struct merge_options *options, bool whole, cJSON *object);
    /* Whether a verdict may turn on this package, whose name a result must then keep. */
    bool (*names_package)(const struct merge_options *options, const char *package);

    /* Merges, in the order of the calls: see merge/merge.h. Only add_files is required. */

    /* Lists the apps that a glob may stand for although they have no stream on the build. */
    bool (*list_apps)(struct tx *tx, int64_t build, bool pooling, struct arena *arena,
                      struct name_rows *apps, struct error *error);
    /* Finds the registered code of the newest source. It may add further sources of that build. */
    bool (*find_code)(struct inputs *inputs, struct tx *tx, int64_t build, struct error *error);
    /* Loads the options' files, and settles the defaults that depend on the code. */
    bool (*settle)(struct inputs *inputs, struct tx *tx, struct error *error);
    /* Works out `inputs->prepared`, which `release` frees even after a failure. */
    bool (*prepare)(struct inputs *inputs, struct tx *tx, struct error *error);
    void (*release)(void *prepared);
    /* Fills the zeroed counts. Without it, each key is a column: see merge/counting.h. */
    bool (*count)(struct merge_counts *counts, struct tx *tx, struct inputs *inputs, int64_t now,
                  struct error *error);
    /* Concludes the merge if the counts rule out a result. */
    bool (*check_counts)(struct merge *merge, struct error *error);
    /* Adds the result's files, or concludes that there are none. */
    bool (*add_files)(struct merge *merge, struct error *error);
    /* After a merge or a question has judged its items: fails if the verdicts are not sound. */
    bool (*check_verdicts)(const struct inputs *inputs, struct error *error);
    /* Tells the report of the samples that took no part. */
    bool (*describe_left_out)(struct merge *merge, struct left_out *left_out, struct error *error);

    /* Questions: see query/subject.h and query/diff.h. */

    const struct answerer *answerers;
    const char *instead; /* what to advise if a question is not among them */
    /* Names the text files that a question can be about, from 0. False past the last. */
    bool (*text_file)(const struct inputs *inputs, size_t number, struct text_file *file);
    /* Compares two of those. The headings are for a changed line's `jar` and `java_package`. */
    bool (*compare)(struct diff *diff, struct error *error);
    const char *headings[2];
    /* Whether a file that was sent to be compared is of this kind. ART takes those that none
     * claims. */
    bool (*claims_file)(struct span file);
    /* Chooses among a result's files. Without it, the main one is compared. */
    bool (*find_counterpart)(const struct diff *diff, struct counterpart_search *search,
                             struct error *error);
    /* The kind that a question falls back on if it names no app that has a stream of this kind. */
    const struct stream_kind *whole_build;
    /* Prevents that, for a package that is an app although it has no stream on the build. */
    bool (*knows_app)(const struct question *question, int64_t build, const char *package,
                      bool has_whole_build, bool *known, struct error *error);
};

/* Ends in NULL. */
extern const struct stream_kind *const stream_kinds[];

/* Returns NULL if no kind has the name. */
const struct stream_kind *stream_kind_find(const char *name);
/* For a name from the store. One that this release does not know is ERROR_CORRUPT. */
bool stream_kind_named(const char *name, const struct stream_kind **kind, struct error *error);
/*
 * Continues a CRC with a sample or a tally, in today's encoding. One that cannot be renewed, for
 * damage or for lack of memory, goes in as it is. Equal blobs may then seem to differ.
 */
uint32_t stream_kind_crc(const struct stream_kind *kind, uint32_t crc, struct span blob);
/* Calls the kind's measure(), and adds the CRC. */
struct sample_size stream_kind_measure(const struct stream_kind *kind, struct span sample);
/* The kind that a request asks for. `format` may be NULL, or a version of ART's. */
const struct stream_kind *stream_kind_for(bool boot_image_merge, const char *format);

#endif
