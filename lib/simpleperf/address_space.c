/*
 * A space is a treap by start address, whose shared nodes are copied on the way to a change. A map
 * ends where the next one starts, if that is sooner, so an overlapped head needs no trimming.
 */
#include "simpleperf/address_space.h"

/* A node's number is its index plus one; zero is the empty tree. */
struct map_node {
    struct mapping mapping;
    uint32_t below;
    uint32_t above;
    uint32_t priority;
    uint32_t owner;
};

struct halves {
    uint32_t below;
    uint32_t above;
};

#define NODE(number) (pool->nodes.at[(number)-1])

void map_pool_fini(struct map_pool *pool)
{
    vec_free(&pool->nodes);
}

/* Zero on failure, which the pool remembers. */
static uint32_t add_node(struct map_pool *pool, struct map_node node, uint32_t owner)
{
    node.owner = owner;
    if (pool->nodes.count >= MIN(pool->max_nodes, UINT32_MAX)) {
        pool->full = true;
        return 0;
    }
    if (!vec_push(&pool->nodes, node)) {
        pool->out_of_memory = true;
        return 0;
    }
    return (uint32_t)pool->nodes.count;
}

static uint32_t add_leaf(struct map_pool *pool, struct mapping mapping, uint32_t owner)
{
    /* Unpredictable priorities keep the tree shallow, whatever the order of the maps. */
    if (!pool->random) {
        arc4random_buf(&pool->random, sizeof pool->random);
    }
    pool->random = pool->random * 6364136223846793005U + 1442695040888963407U;
    return add_node(pool, (struct map_node){mapping, .priority = (uint32_t)(pool->random >> 32)},
                    owner);
}

static uint32_t own(struct map_pool *pool, uint32_t node, uint32_t owner)
{
    return !node || NODE(node).owner == owner ? node : add_node(pool, NODE(node), owner);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tree */
static struct halves split(struct map_pool *pool, uint32_t tree, uint64_t at, uint32_t owner)
{
    uint32_t node = own(pool, tree, owner);

    if (!node) {
        return (struct halves){0, 0};
    }
    if (NODE(node).mapping.start < at) {
        struct halves rest = split(pool, NODE(node).above, at, owner);
        NODE(node).above = rest.below;
        return (struct halves){node, rest.above};
    }
    struct halves rest = split(pool, NODE(node).below, at, owner);
    NODE(node).below = rest.above;
    return (struct halves){rest.below, node};
}

/* It changes only the edges that split() has made the space's own. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static uint32_t join(struct map_pool *pool, uint32_t below, uint32_t above)
{
    if (!below || !above) {
        return below ? below : above;
    }
    if (NODE(below).priority > NODE(above).priority) {
        NODE(below).above = join(pool, NODE(below).above, above);
        return below;
    }
    NODE(above).below = join(pool, below, NODE(above).below);
    return above;
}

bool space_map(struct map_pool *pool, struct address_space *space, struct mapping mapping,
               struct error *error)
{
    if (mapping.end <= mapping.start) {
        return true;
    }
    uint32_t owner = space->owner = space->owner ? space->owner : ++pool->last_owner;
    const struct mapping *cut = space_find(pool, space, mapping.end);
    uint32_t tail = 0;

    if (cut && cut->start < mapping.end) {
        struct mapping rest = *cut;
        rest.offset += mapping.end - rest.start;
        rest.start = mapping.end;
        tail = add_leaf(pool, rest, owner);
    }
    uint32_t added = add_leaf(pool, mapping, owner);
    struct halves at_start = split(pool, space->root, mapping.start, owner);
    struct halves at_end = split(pool, at_start.above, mapping.end, owner);
    if (pool->out_of_memory) {
        return error_no_memory(error);
    }
    if (pool->full) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the memory maps change more often than a file of this size can explain");
    }
    space->root = join(pool, join(pool, at_start.below, added), join(pool, tail, at_end.above));
    return true;
}

void space_fork(struct address_space *parent, struct address_space *child)
{
    parent->owner = 0;
    *child = *parent;
}

const struct mapping *space_find(const struct map_pool *pool, const struct address_space *space,
                                 uint64_t address)
{
    const struct mapping *found = NULL;

    for (uint32_t node = space->root; node;) {
        bool starts_before = NODE(node).mapping.start <= address;
        found = starts_before ? &NODE(node).mapping : found;
        node = starts_before ? NODE(node).above : NODE(node).below;
    }
    return found && address < found->end ? found : NULL;
}
