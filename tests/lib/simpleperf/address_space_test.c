#include "simpleperf/tracer.h"

#include "support/random.h"
#include "support/suite.h"

enum {
    SPACES = 4,
    ADDRESSES = 96
};

/* The model notes each address's file, and its offset there. */
struct place {
    uint32_t file;
    uint64_t offset;
};

static bool agrees(const struct map_pool *pool, const struct address_space *space,
                   const struct place *model)
{
    for (uint64_t at = 0; at < ADDRESSES; at++) {
        const struct memory_map *found = space_find(pool, space, at);
        if ((found ? found->file : 0) != model[at].file ||
            (found && at - found->start + found->offset != model[at].offset)) {
            return false;
        }
    }
    return true;
}

TEST_EACH(maps_and_forks_agree_with_an_array, 8)
{
    uint64_t random = (uint64_t)_i;
    struct map_pool pool = {.max_nodes = SIZE_MAX};
    struct address_space spaces[SPACES] = {0};
    struct place model[SPACES][ADDRESSES] = {0};
    struct error error;

    for (uint32_t file = 1; file < 300; file++) {
        size_t space = random_below(&random, SPACES);
        size_t parent = random_below(&random, 4 * SPACES);
        struct memory_map mapping = {random_below(&random, ADDRESSES - 16), .file = file};
        mapping.end = mapping.start + random_below(&random, 16);
        mapping.offset = random_below(&random, 1000);
        if (parent < SPACES && parent != space) {
            space_fork(&spaces[parent], &spaces[space]);
            memcpy(model[space], model[parent], sizeof model[space]);
        }
        ASSERT_OK(space_map(&pool, &spaces[space], mapping, &error));
        for (uint64_t at = mapping.start; at < mapping.end; at++) {
            model[space][at] = (struct place){file, at - mapping.start + mapping.offset};
        }
        for (size_t i = 0; i < SPACES; i++) {
            ck_assert(agrees(&pool, &spaces[i], model[i]));
        }
    }
    map_pool_fini(&pool);
}

TEST(a_fork_copies_a_path_and_not_the_maps)
{
    enum {
        MAPS = 20000
    };
    struct map_pool pool = {.max_nodes = MAPS + 1000};
    struct address_space parent = {0};
    struct address_space child;
    struct error error;
    bool ok = true;

    for (uint64_t at = 0; ok && at < MAPS; at++) {
        ok = space_map(&pool, &parent, (struct memory_map){at, .end = at + 1}, &error);
    }
    ck_assert_uint_eq(pool.nodes.count, MAPS);
    uint64_t forks = 0;
    for (; ok && forks < MAPS; forks++) {
        space_fork(&parent, &child);
        ok = space_map(&pool, &child, (struct memory_map){forks, .end = forks + 1}, &error);
    }
    ck_assert_uint_ge(forks, 5);
    ASSERT_FAILS(ok, ERROR_TOO_LARGE, "memory maps change more often");
    map_pool_fini(&pool);
}
