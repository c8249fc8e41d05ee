/*
 * What a worker reads, to unite an upload with the device's stored samples.
 *
 * The member's revision is read first, and the samples perhaps in a later snapshot. If the member
 * has changed at any time since, the commit finds another revision, and the upload starts over.
 */
#include <assert.h>

#include "store/internal.h"

bool store_ask_destinations(struct tx *tx, const struct upload_record *upload, struct arena *arena,
                            struct destinations *destinations, struct error *error)
{
    return sql_ask_rows(
        tx,
        SQL("SELECT streams.id, kind, streams.package, members.id, revision, coalesce(digest, ''),"
            " receipts.version, samples FROM streams"
            " LEFT JOIN members ON stream = streams.id"
            "  AND device = (SELECT id FROM devices WHERE name = $2)"
            " LEFT JOIN receipts ON member = members.id AND receipts.package = $3"
            " WHERE build = (SELECT id FROM builds WHERE name = $1)"
            " AND streams.package IN ('', $3)",
            TEXT(upload->build), TEXT(upload->device), TEXT(upload->package)),
        INTO_LIST(destinations, stream, kind, package, member, revision, receipt, version, samples),
        arena, error);
}

const struct destination *destinations_find(struct destinations destinations,
                                            const struct upload_record *upload)
{
    assert(upload->kind);
    for (size_t i = 0; i < destinations.count; i++) {
        const struct destination *destination = &destinations.at[i];
        if (strcmp(destination->kind, upload->kind) == 0 &&
            strcmp(destination->package, upload->stream_package) == 0) {
            return destination;
        }
    }
    return NULL;
}

bool upload_record_prepare(struct upload_record *upload, struct destinations destinations,
                           struct error *error)
{
    const struct destination *destination = destinations_find(destinations, upload);

    if (destination) {
        upload->stream = destination->stream;
        upload->member = destination->member;
        upload->revision = destination->revision;
    }
    return slots_digest(upload, error);
}

/* Goes through the changes of several uploads. */
struct change_walk {
    struct upload_record *const *uploads;
    size_t count;
    size_t upload;
    size_t next;
};

/* Returns NULL after the last. */
static struct sample_change *next_change(struct change_walk *walk)
{
    while (walk->upload < walk->count) {
        struct upload_record *upload = walk->uploads[walk->upload];
        if (walk->next < upload->changes.count) {
            return &upload->changes.at[walk->next++];
        }
        walk->upload++;
        walk->next = 0;
    }
    return NULL;
}

static const char select_old_sample[] =
    "SELECT number, items FROM slots JOIN samples ON id = $7 + number WHERE" SLOT_IS;

#define OLD_SAMPLE(upload, change)                                                                 \
    SQL(select_old_sample, SLOT_VALUES((upload)->stream, change), INT(slot_id((upload)->member, 0)))

static bool send_some_ahead(struct tx *tx, struct change_walk *walk, struct error *error)
{
    for (size_t i = 0; i < SQL_AHEAD; i++) {
        const struct sample_change *change = next_change(walk);
        if (!change) {
            break;
        }
        if (!sql_send_ahead(tx, OLD_SAMPLE(walk->uploads[walk->upload], change), error)) {
            return false;
        }
    }
    return true;
}

bool store_read_old_samples(struct tx *tx, struct upload_record *const *uploads, size_t count,
                            old_sample_visitor *visit, void *context, struct error *error)
{
    struct change_walk sent = {.uploads = uploads, .count = count};
    struct change_walk read = sent;
    struct sample_change *change;

    for (size_t done = 0; (change = next_change(&read)); done++) {
        struct blob_row old;

        if (done % SQL_AHEAD == 0 && !send_some_ahead(tx, &sent, error)) {
            return false;
        }
        struct sql_query query = sql_open(tx, OLD_SAMPLE(uploads[read.upload], change), error);
        if (sql_next(&query, INTO(&old, slot, blob), NULL)) {
            change->is_new = false;
            change->slot = old.slot;
            visit(context, read.upload, change, old.blob);
        }
        if (!sql_close(&query)) {
            return false;
        }
    }
    return true;
}
