/*
 * A tally's blob is its union as a sample, and then varints. A method has its votes << 1. Bit 0 is
 * set if some flag has fewer votes, and then each of its flags follows with how many fewer. A fact
 * has just its votes.
 */
#include "kinds/art/count/tally.h"

enum {
    VOTES_MAX_BYTES = 5
};

void tally_fini(struct tally *tally)
{
    items_fini(&tally->items);
    vec_free(&tally->method_votes);
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        vec_free(&tally->fact_votes[list]);
    }
}

void tally_clear(struct tally *tally)
{
    items_clear(&tally->items);
    tally->method_votes.count = 0;
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        tally->fact_votes[list].count = 0;
    }
}

bool tally_append(struct tally *tally, const struct tally *more, struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < more->method_votes.count; i++) {
        ok = vec_push(&tally->method_votes, more->method_votes.at[i]);
    }
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        for (size_t i = 0; ok && i < more->fact_votes[list].count; i++) {
            ok = vec_push(&tally->fact_votes[list], more->fact_votes[list].at[i]);
        }
    }
    return ok ? items_append(&tally->items, &more->items, error) : error_no_memory(error);
}

/* Needs room for 1 + METHOD_FLAG_COUNT votes. */
static uint8_t *put_method_votes(uint32_t flags, const struct method_votes *votes, uint8_t *room)
{
    uint32_t fewer = 0;

    for (unsigned bit = 0; bit < METHOD_FLAG_COUNT; bit++) {
        fewer |= (votes->flag[bit] ^ votes->any) & -(uint32_t)((flags & flag_mask(bit)) != 0);
    }
    room = varint_put(room, (uint64_t)votes->any << 1 | (fewer != 0));
    for (uint32_t rest = fewer ? (uint16_t)flags : 0; rest; rest &= rest - 1) {
        room = varint_put(room, votes->any - votes->flag[__builtin_ctz(rest)]);
    }
    return room;
}

static bool put_tally(const struct tally *tally, struct buffer *out, struct error *error)
{
    if (!sample_encode(&tally->items, out, error)) {
        return false;
    }
    for (size_t i = 0; i < tally->method_votes.count; i++) {
        uint8_t *room = buffer_reserve(out, (1 + METHOD_FLAG_COUNT) * VOTES_MAX_BYTES);
        if (!room) {
            return error_no_memory(error);
        }
        room = put_method_votes(tally->items.methods.at[i].flags, &tally->method_votes.at[i], room);
        out->size = (size_t)(room - out->data);
    }
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        struct votes votes = tally->fact_votes[list];
        uint8_t *room = buffer_reserve(out, votes.count * VOTES_MAX_BYTES);
        if (!room) {
            return error_no_memory(error);
        }
        for (size_t i = 0; i < votes.count; i++) {
            room = varint_put(room, votes.at[i]);
        }
        out->size = (size_t)(room - out->data);
    }
    return buffer_check(out, error);
}

CPU_DISPATCH(tally_encode, put_tally,
             (const struct tally *tally, struct buffer *out, struct error *error),
             (tally, out, error))

static void get_method_votes(struct cursor *in, uint32_t flags, struct method_votes *votes)
{
    uint64_t head = cursor_varint(in);
    uint32_t any = (uint32_t)(head >> 1);

    votes->any = any;
    for (unsigned bit = 0; bit < METHOD_FLAG_COUNT; bit++) {
        votes->flag[bit] = flags & flag_mask(bit) ? any : 0;
    }
    for (uint32_t rest = head & 1 ? (uint16_t)flags : 0; rest; rest &= rest - 1) {
        votes->flag[__builtin_ctz(rest)] = any - (uint32_t)cursor_varint(in);
    }
}

static bool get_tally(struct span blob, struct tally *tally, struct error *error)
{
    struct cursor start = cursor_over(blob);
    const struct items *items = &tally->items;

    if (!sample_read(&start, &tally->items, error)) {
        return false;
    }
    struct cursor in = start; /* a copy stays in registers */
    if (!vec_reserve(&tally->method_votes, items->methods.count)) {
        return error_no_memory(error);
    }
    tally->method_votes.count = items->methods.count;
    for (size_t i = 0; i < items->methods.count; i++) {
        get_method_votes(&in, items->methods.at[i].flags, &tally->method_votes.at[i]);
    }
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        struct votes *votes = &tally->fact_votes[list];
        if (!vec_reserve(votes, items->facts[list].count)) {
            return error_no_memory(error);
        }
        votes->count = items->facts[list].count;
        for (size_t i = 0; i < votes->count; i++) {
            votes->at[i] = (uint32_t)cursor_varint(&in);
        }
    }
    if (in.overrun || cursor_left(&in) > 0) {
        return error_set(
            error, ERROR_CORRUPT,
            "a stored tally is damaged; run `fleetprof-tool verify --rebuild DATA_DIR`");
    }
    return true;
}

CPU_DISPATCH(tally_decode, get_tally, (struct span blob, struct tally *tally, struct error *error),
             (blob, tally, error))
