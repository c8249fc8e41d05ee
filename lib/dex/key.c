#include "dex/key.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/vec.h"

const char *key_package(const char *key)
{
    const char *colon = strrchr(key, ':');
    return colon ? colon + 1 : NULL;
}

size_t key_base_size(const char *key)
{
    const char *package = key_package(key);
    return package ? (size_t)(package - 1 - key) : strlen(key);
}

size_t key_container_size(const char *key)
{
    size_t base = key_base_size(key);
    const char *mark = memrchr(key, '!', base);
    return mark ? (size_t)(mark - key) : base;
}

struct span key_container(const char *key)
{
    size_t size = key_container_size(key);
    const char *slash = memrchr(key, '/', size);
    const char *start = slash ? slash + 1 : key;

    return (struct span){(const uint8_t *)start, size - (size_t)(start - key)};
}

/* A key, split so that "a.jar!classes10.dex" and a build tool's "classes10.dex" sort alike. */
struct key_order {
    struct span container;
    unsigned long number;
};

static struct key_order key_order(const char *key)
{
    size_t base = key_base_size(key);
    size_t container = key_container_size(key);
    const char *entry = container < base ? key + container + 1 : key;
    struct key_order order = {{(const uint8_t *)key, container}, 0};

    if (strncmp(entry, "classes", strlen("classes")) == 0) {
        const char *number = entry + strlen("classes");
        order.number = isdigit((uint8_t)*number) ? strtoul(number, NULL, 10) : 0;
        order.container.size = entry == key ? strlen("classes") : container;
    }
    return order;
}

bool key_is_build_tools(const char *key)
{
    struct span base = {(const uint8_t *)key, key_base_size(key)};
    return key_container_size(key) == base.size && span_has_prefix(base, "classes") &&
           span_has_suffix(base, ".dex");
}

size_t key_position(const char *key)
{
    return MAX(key_order(key).number, 1) - 1;
}

int key_compare(const char *a, const char *b)
{
    struct key_order left = key_order(a);
    struct key_order right = key_order(b);
    int order = memcmp(a, b, MIN(left.container.size, right.container.size));

    if (order == 0) {
        order = COMPARE(left.container.size, right.container.size);
    }
    if (order == 0) {
        order = COMPARE(left.number, right.number);
    }
    return order != 0 ? order : strcmp(a, b);
}

/* "@", the checksum and the index in fixed-width hexadecimal, then the key. */
enum {
    FOREIGN_DIGITS = 12
};

const char *foreign_type_name(struct arena *arena, struct foreign_type type)
{
    return arena_printf(arena, "@%08x%04x%s", type.checksum, type.index, type.key);
}

bool foreign_type_parse(const char *name, struct foreign_type *type)
{
    char digits[FOREIGN_DIGITS + 1] = "";

    if (name[0] != '@' || strnlen(name + 1, FOREIGN_DIGITS) < FOREIGN_DIGITS) {
        return false;
    }
    memcpy(digits, name + 1, FOREIGN_DIGITS);
    uint64_t both = strtoull(digits, NULL, 16);
    *type =
        (struct foreign_type){name + 1 + FOREIGN_DIGITS, (uint32_t)(both >> 16), (uint16_t)both};
    return true;
}
