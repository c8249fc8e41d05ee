/* Any query is refused by each route, or gives values of the declared types. So with the token. */
#include "base/utf8.h"
#include "fuzz/require.h"
#include "http/access.h"
#include "http/route.h"

/* Takes what is before the separator; `rest->data` is then NULL if there was none. */
static struct span take_until(struct span *rest, char separator)
{
    struct span all = *rest;
    const uint8_t *end = memchr(all.data, separator, all.size);
    size_t size = end ? (size_t)(end - all.data) : all.size;

    *rest = end ? (struct span){end + 1, all.size - size - 1} : (struct span){0};
    return (struct span){all.data, size};
}

static void require_typed(const struct query_string *query, const struct parameter *parameter)
{
    const char *text = query_text(query, parameter->name);
    int64_t number = query_number(query, parameter->name, 0);
    struct error error;

    REQUIRE(text || !parameter->required);
    REQUIRE(number >= 0 && (!parameter->most || number <= parameter->most));
    REQUIRE(!text || parameter->type != PARAMETER_NAME || label_check("name", text, &error));
    REQUIRE(!text || !strpbrk(text, "\r\n"));
}

static void try_route(const struct api_route *route, struct span rest, struct arena *arena)
{
    struct query_string query = {.declared = route->parameters};
    struct error error;
    bool ok = true;

    while (ok && rest.data) {
        struct span value = take_until(&rest, '&');
        struct span key = take_until(&value, '=');
        ok = query_add(&query, key, value, arena, &error);
    }
    ok = ok && query_check(&query, &error);
    REQUIRE(ok ? query.labels.count <= MAX_LABELS : error.code == ERROR_INVALID);
    for (size_t i = 0; ok && i < MAX_PARAMETERS && query.declared[i].name; i++) {
        require_typed(&query, &query.declared[i]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct digest digest;
    struct error error;

    for (const struct api_route *const *table = route_tables; *table; table++) {
        for (const struct api_route *route = *table; route->method; route++) {
            try_route(route, (struct span){data, size}, &arena);
        }
    }
    REQUIRE(access_read_header(arena_copy(&arena, data, size), &digest, &error) ||
            error.code == ERROR_UNAUTHENTICATED);
    arena_fini(&arena);
    return 0;
}
