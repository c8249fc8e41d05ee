/*
 * The part of the store that answers people's questions: devices, refused uploads, activity by the
 * hour, builds, jobs and past results. The rules of store.h apply.
 *
 * These lists can be long, so each takes a filter and a page. It gives the rows of that page, and
 * counts all that pass the filter.
 */
#ifndef FLEETPROF_STORE_LISTINGS_H
#define FLEETPROF_STORE_LISTINGS_H

#include "store/store.h"

/* The caller sets `offset` and `limit`, and the list sets `total`. */
struct page {
    int64_t offset;
    int64_t limit;
    int64_t total;
};

/* For a list that is paged in memory: counts one more row, and says whether it is on the page. */
static inline bool page_takes(struct page *page)
{
    int64_t place = page->total++ - page->offset;
    return place >= 0 && place < page->limit;
}

/* In a filter, empty text and zero let every row through. */
struct device_filter {
    const char *match; /* part of a name, in any case */
    const char *build;
    struct label label;
    int64_t silent_since; /* it has sent nothing, accepted or not */
    bool only_troubled;
    const char *token; /* that enrolled it */
    /* Adds the names that only refusals have, with zeroes for the id and the dates. */
    bool with_refused;
};

struct device_row {
    int64_t id;
    const char *name;
    int64_t first_seen;
    int64_t last_upload;
    int64_t refusals;
    int64_t last_refusal;
};
ROWS_OF(device_rows, struct device_row);
ROWS_OF(text_rows, const char *);
ROWS_OF(label_rows, struct label);

/* Sorted by name. */
bool store_list_devices(struct tx *tx, const struct device_filter *filter, struct page *page,
                        struct arena *arena, struct device_rows *devices, struct error *error);
/* All of them, rising. */
bool store_list_device_ids(struct tx *tx, struct arena *arena, struct id_rows *devices,
                           struct error *error);
/* Gives the builds that the device has samples of, and its labels. */
bool store_describe_device(struct tx *tx, int64_t device, struct arena *arena,
                           struct text_rows *builds, struct label_rows *labels,
                           struct error *error);

struct agent_health {
    int64_t agents; /* the active ones */
    int64_t troubled;
    int64_t silent;
};

/* Of those that have last enrolled with the token. */
bool store_survey_agents(struct tx *tx, int64_t token, int64_t silent_since,
                         struct agent_health *health, struct error *error);

struct named_member {
    const char *device;
    int64_t id;
    int64_t version;
    struct span roster;
};

typedef bool named_member_visitor(void *context, const struct named_member *member,
                                  struct error *error);
/* Visits the stream's members in the order of their devices' names. */
bool store_each_named_member(struct tx *tx, int64_t stream, named_member_visitor *visit,
                             void *context, struct error *error);

struct device_label {
    int64_t device;
    struct label label;
};

typedef bool label_visitor(void *context, const struct device_label *row, struct error *error);
/* Visits every label of every device, with equal labels together. */
bool store_each_label(struct tx *tx, label_visitor *visit, void *context, struct error *error);

enum {
    MAX_SENDER_REFUSALS = 16,    /* for each token */
    MAX_TOKEN_REFUSALS = 200000, /* of senders that have stored an upload, and again of others */
    MAX_ACTIVITY_HOURS = 90 * 24
};

/* All refusals of one device and build with one cause. The message is the latest one's. */
struct refusal_row {
    const char *device;
    const char *build;
    const char *code;
    const char *message;
    int64_t count;
    int64_t last;
};
ROWS_OF(refusal_rows, struct refusal_row);

/* Rows are bounded for each token and sender, so that no caller can displace another's. */
struct refusal_record {
    int64_t token;      /* its id, or one of the two below */
    const char *sender; /* the device that the caller is bound to, or else the row's */
    int64_t cause;      /* equal for equal faults */
    struct refusal_row row;
};
ROWS_OF(refusal_records, struct refusal_record);

enum {
    TOKEN_NOT_VALID = 0,
    TOKEN_NOT_NEEDED = -1
};

struct activity_row {
    int64_t hour; /* its start */
    int64_t accepted;
    int64_t refused;
};
ROWS_OF(activity_rows, struct activity_row);

/* Adds to the record, within its bounds. The refusals come sorted by token. */
bool store_add_arrivals(struct tx *tx, struct activity_row activity,
                        struct refusal_records refusals, struct error *error);
/* Deletes a slice of the record that is too old, and says whether there is more. */
bool store_forget_arrivals(struct tx *tx, bool *more, struct error *error);

struct refusal_filter {
    const char *match; /* part of a device's name, in any case */
    const char *device;
    const char *build;
};

/* The newest first. */
bool store_list_refusals(struct tx *tx, const struct refusal_filter *filter, struct page *page,
                         struct arena *arena, struct refusal_rows *refusals, struct error *error);
/* The hours from `since` on that had uploads, in order. */
bool store_list_activity(struct tx *tx, int64_t since, struct arena *arena,
                         struct activity_rows *hours, struct error *error);

struct build_counts {
    int64_t builds;
    int64_t streams;
};

bool store_count_builds(struct tx *tx, struct build_counts *counts, struct error *error);
/* Those whose names contain `match`, in any case. Sorted by name. */
bool store_page_builds(struct tx *tx, const char *match, struct page *page, struct arena *arena,
                       struct build_rows *builds, struct error *error);
/* The last to be active first. */
bool store_list_recent_builds(struct tx *tx, int64_t limit, struct arena *arena,
                              struct build_rows *builds, struct error *error);

/* An index has each sort, so a list of one costs nothing for the other jobs. */
enum job_sort {
    JOBS_ALL,
    JOBS_HELD,
    JOBS_FAILED,
    JOBS_WITHOUT_PACKAGE,
};

struct job_filter {
    enum job_sort sort;
    const char *match; /* part of a name, in any case */
    const char *build;
    bool package_needs_result; /* leaves out a package's job that has no result */
};

struct job_counts {
    int64_t jobs;
    int64_t held;
    int64_t holds; /* a job can have two */
    int64_t failed;
};

/* Sorted by name, build, kind and package. */
bool store_page_jobs(struct tx *tx, const struct job_filter *filter, struct page *page,
                     struct arena *arena, struct job_rows *jobs, struct error *error);
/* The last to be made first. It ignores the filter's `match` and `build`. */
bool store_list_newest_jobs(struct tx *tx, const struct job_filter *filter, int64_t limit,
                            struct arena *arena, struct job_rows *jobs, struct error *error);
/* These two heed only `package_needs_result`. The second leaves `jobs` 0, and reads less. */
bool store_count_jobs(struct tx *tx, const struct job_filter *filter, struct job_counts *counts,
                      struct error *error);
bool store_count_troubled_jobs(struct tx *tx, const struct job_filter *filter,
                               struct job_counts *counts, struct error *error);

struct result_filter {
    int64_t id;
    struct job_key key; /* its kind is ignored */
    bool only_pinned;
};

struct listed_result {
    int64_t id;
    int64_t created;
    struct job_key key;
    int64_t held;
    int64_t pinned;
    int64_t released;       /* an admin has let it past a gate */
    int64_t current_result; /* the one that a fetch from its job gets; 0 if there is none */
    int64_t devices;
    const char *main_file;
    int64_t methods; /* in the main file, as are the classes */
    int64_t classes;
};
ROWS_OF(listed_results, struct listed_result);

/* The newest first. */
bool store_page_results(struct tx *tx, const struct result_filter *filter, struct page *page,
                        struct arena *arena, struct listed_results *results, struct error *error);
/* ERROR_NOT_FOUND if there is none. */
bool store_get_result(struct tx *tx, int64_t id, struct arena *arena, struct listed_result *result,
                      struct error *error);
/* A job has one pin at most, so pinning a result unpins the job's others. */
bool store_pin_result(struct tx *tx, int64_t id, bool pinned, struct error *error);

/* The dex files that named the result's items. */
bool store_list_result_code(struct tx *tx, int64_t result, struct arena *arena,
                            struct dex_file_rows *files, struct error *error);

#endif
