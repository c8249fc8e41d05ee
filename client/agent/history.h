/*
 * The history is the union of all the profiles that the agent has read on one build, and says which
 * part of that the daemon lacks. It is needed because Android's own profiles can shrink.
 *
 * What is unsent goes out in numbered parts (parts.h), each an upload that leaves its mark with the
 * daemon. The history is saved once, before the first. The mark that the daemon shows next time
 * then tells how many parts arrived, whichever side failed and whenever. A mark that the history
 * does not know means that one side has lost data, and then everything is unsent.
 *
 * A zeroed history is empty. It owns all that it points to, and belongs to one thread.
 */
#ifndef FLEETPROF_AGENT_HISTORY_H
#define FLEETPROF_AGENT_HISTORY_H

#include "api/agent_plan.h"
#include "api/limits.h"
#include "art/sample.h"
#include "base/utf8.h"
#include "dex/dex_id.h"

enum sample_backlog {
    BACKLOG_NONE,
    BACKLOG_SOME, /* what `unsent` has */
    BACKLOG_ALL,  /* even if it has no items, since an empty sample counts too */
};

/* What the phone has seen of one dex file under one key. */
struct history_sample {
    const char *app; /* whose regular profile it is from; empty for the boot format */
    int version;
    const char *key;
    struct dex_id dex;

    struct buffer all; /* these two are packed; see history_unpack() */
    struct buffer unsent;
    enum sample_backlog backlog;
    size_t part;     /* the last one that carries its backlog, or 0 */
    int64_t absence; /* for how many saves no profile has had it */
};

struct upload_mark {
    char text[LABEL_MAX_BYTES + 1];
};

struct history {
    char build[LABEL_MAX_BYTES + 1];
    struct upload_mark base; /* stands for all but the backlog; empty if that is everything */
    char series[17];         /* the random start of the parts' marks */
    /* In the order of history_compare(). */
    VEC(struct history_sample) samples;
    bool changed; /* it has lost samples since it was saved */

    struct arena arena;
    struct uniter uniter;
    struct buffer unpacked;
};

void history_fini(struct history *history);

/* history_file.c. These block. */
/* Fills an empty history, which stays empty after a failure. ERROR_NOT_FOUND if there is none. */
bool history_load(struct history *history, int folder, struct error *error);
bool history_save(const struct history *history, int folder, struct error *error);
void history_remove(int folder);

/* The mark that a part of the current series leaves. */
struct upload_mark history_mark(const struct history *history, size_t part);

/* Works out the backlog from the plan's mark, and forgets the packages that it does not want. */
void history_follow_plan(struct history *history, const struct agent_plan *plan);

/* Adds the groups of a profile that the plan wants. `app` is NULL for a boot snapshot. */
bool history_add(struct history *history, struct span file, const char *app,
                 const struct profile_limits *limits, const struct agent_plan *plan,
                 struct error *error);

/* Forgets what was sent and has long been absent, and starts a new series of parts. */
void history_begin_series(struct history *history);

/* Replaces `items` with the sample's backlog. Their names last until the history is next used. */
bool history_unpack(struct history *history, const struct history_sample *sample,
                    struct items *items, struct error *error);

/* The memory that its samples take. */
size_t history_bytes(const struct history *history);

/* By app, version and key, and then by dex file. */
int history_compare(const void *left, const void *right);
/* The same without the dex file. One profile cannot list two samples that are equal by this. */
int history_compare_keys(const struct history_sample *a, const struct history_sample *b);

#endif
