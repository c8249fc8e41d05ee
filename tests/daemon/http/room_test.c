#include "base/vec.h"
#include "http/room.h"
#include "support/suite.h"

enum {
    LIMIT = 1600
};

struct sender {
    struct portion portion;
    enum standing standing;
};

static enum standing standing_of(const void *owner)
{
    return ((const struct sender *)owner)->standing;
}

static void evict(void *owner)
{
    struct sender *sender = owner;

    ck_assert_int_ne(sender->standing, STANDING_FIRM);
    portion_end(&sender->portion);
}

static struct room room = {.standing = standing_of, .evict = evict};

/* Returns whether it got what it sent. */
static bool start(struct sender *sender, int64_t token, const char *device, int64_t claim,
                  int64_t sent)
{
    *sender = (struct sender){0};
    ck_assert(portion_begin(&sender->portion, &room, sender, token, device, claim));
    return portion_grow(&sender->portion, sent, LIMIT);
}

static void end_all(void)
{
    while (!LIST_EMPTY(&room.portions)) {
        portion_end(LIST_FIRST(&room.portions));
    }
    ck_assert_int_eq(room.all.held, 0);
    ck_assert_int_eq(room.all.claimed, 0);
    ck_assert_ptr_null(room.holders);
}

TEST(a_claim_costs_nothing)
{
    struct sender a, b, c;

    ck_assert(start(&a, 1, "a", LIMIT, 1));
    ck_assert(start(&b, 2, "b", LIMIT, 1));
    ck_assert(start(&c, 3, "c", LIMIT - 2, LIMIT - 2));
    ck_assert_int_eq(room.all.held, LIMIT);
    end_all();
}

TEST(the_token_that_claims_most_gives_way_with_its_newest)
{
    struct sender older, newer, large, small;

    ck_assert(start(&older, 1, "a", 500, 500));
    ck_assert(start(&newer, 1, "b", 500, 500));
    ck_assert(start(&large, 2, "c", 600, 600));
    ck_assert(start(&small, 3, "d", 10, 10));
    ck_assert_ptr_null(newer.portion.room);
    ck_assert_int_eq(room.all.held, 1110);
    end_all();
}

TEST(within_a_token_the_device_that_claims_most_gives_way)
{
    struct sender first, second, large, small;

    ck_assert(start(&first, 1, "a", 401, 400));
    ck_assert(start(&second, 1, "a", 400, 400));
    ck_assert(start(&large, 1, "b", 700, 700));
    ck_assert(start(&small, 1, "c", 10, 10));
    ck_assert_ptr_null(first.portion.room);
    ck_assert_int_eq(room.all.held, 1110);
    end_all();
}

TEST(an_equal_newcomer_is_refused_until_another_stalls)
{
    struct sender a, b, late;

    ck_assert(start(&a, 1, "a", 800, 800));
    ck_assert(start(&b, 2, "b", 800, 800));
    ck_assert(!start(&late, 3, "c", 800, 1));
    a.standing = STANDING_STALLED;
    ck_assert(portion_grow(&late.portion, 1, LIMIT));
    ck_assert_ptr_null(a.portion.room);
    end_all();
}

TEST(firm_holds_of_one_caller_leave_room_for_others)
{
    struct sender a, b, more, other;

    ck_assert(start(&a, 1, "a", 800, 800));
    a.standing = STANDING_FIRM;
    ck_assert(!start(&more, 1, "a", 1, 1));
    portion_end(&more.portion);
    ck_assert(start(&b, 1, "b", 700, 700));
    b.standing = STANDING_FIRM;
    ck_assert(!start(&more, 1, "c", 1, 1));
    ck_assert(start(&other, 2, "d", 100, 100));
    end_all();
}

TEST(nobody_is_evicted_for_what_would_not_fit_even_so)
{
    struct sender firm, stalled, large;

    ck_assert(start(&firm, 1, NULL, 1000, 1000));
    firm.standing = STANDING_FIRM;
    ck_assert(start(&stalled, 2, NULL, 100, 100));
    stalled.standing = STANDING_STALLED;
    ck_assert(!start(&large, 3, NULL, 601, 601));
    ck_assert_int_eq(room.all.held, 1100);
    end_all();
}

TEST(a_hold_that_is_alone_may_have_any_size)
{
    struct sender huge;

    ck_assert(start(&huge, 1, "a", 0, 2 * LIMIT));
    ck_assert_int_eq(huge.portion.claim, 2 * LIMIT);
    end_all();
}

/* They send a unit each in turn, start again at once when they fail, and need ten times the room.
 */
TEST(a_crowd_stays_within_the_limit_and_all_of_it_finishes)
{
    static const char *const devices[] = {"a", "b", "c", "d", "e", "f", "g"};
    struct sender crowd[80] = {0};
    int64_t sizes[COUNT_OF(crowd)];
    size_t left = COUNT_OF(crowd);
    int64_t total = 0;

    for (size_t i = 0; i < COUNT_OF(crowd); i++) {
        sizes[i] = 100 + (int64_t)(i * 37 % 200);
        total += sizes[i];
    }
    for (int64_t round = 0; left > 0; round++) {
        /* No worse than one after another. */
        ck_assert_int_lt(round, total);
        for (size_t i = 0; i < COUNT_OF(crowd); i++) {
            struct portion *portion = &crowd[i].portion;
            if (sizes[i] == 0) {
                continue;
            }
            bool grew = portion->room
                            ? portion_grow(portion, 1, LIMIT)
                            : start(&crowd[i], (int64_t)i % 3, devices[i % 7], sizes[i], 1);
            if (grew && portion->held == sizes[i]) {
                sizes[i] = 0;
                left--;
            }
            if (!grew || sizes[i] == 0) {
                portion_end(portion);
            }
        }
        ck_assert_int_le(room.all.held, LIMIT);
    }
    end_all();
}
