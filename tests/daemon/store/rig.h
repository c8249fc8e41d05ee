/* A store in a temporary folder, with the upload pipeline before it. Failures are asserted. */
#ifndef FLEETPROF_TESTS_RIG_H
#define FLEETPROF_TESTS_RIG_H

#include "daemon/kinds/art/bag.h"
#include "ingest/draft.h"

struct rig {
    const char *folder;
    const char *database; /* SQLite's file */
    const char *place;
    struct store *store;
    struct ingest *ingest;
    struct arena arena;
};

/* Makes only the folder, for SQLite. */
void rig_prepare(struct rig *rig);
/* Makes a new schema its place, if this runs under contrib/with-postgresql. */
bool rig_use_server(struct rig *rig);
/* Also opens the store: in PostgreSQL, under contrib/with-postgresql. */
void rig_init(struct rig *rig);
void rig_open(struct rig *rig);
void rig_close(struct rig *rig);
void rig_fini(struct rig *rig);

/* A boot profile with some of `keys` keys. Its votes join `votes`, unless that is NULL. */
struct span rig_profile(struct rig *rig, uint64_t *seed, uint32_t keys, struct strings *votes);
/* To the build "b", not yet sent. */
struct upload rig_upload(const char *device, struct span body);
/* Sends them all at once, and waits until each is stored. */
void rig_send(struct rig *rig, struct upload *uploads, size_t count);
/* The same for uploads that may fail. The caller frees their answers. */
void rig_try(struct rig *rig, struct upload *uploads, size_t count);

/* Reads and unites, but commits nothing. The caller finishes the draft. */
void rig_draft(struct rig *rig, struct upload *upload, struct draft *draft);
/* Drafts them all, and then commits them as one batch. Each gets its outcome, but no answer. */
void rig_commit_together(struct rig *rig, struct upload *uploads, size_t count);

/* The boot stream of the build "b", or zeros. */
struct stream_row rig_stream(struct rig *rig);
struct usage rig_usage(struct rig *rig);
/* Expects these votes in that stream's samples, and in its tallies with the journal. Frees them. */
void rig_expect_votes(struct rig *rig, struct strings *votes);

#endif
