#include "store/location.h"

bool store_is_url(const char *place)
{
    struct span text = span_of_text(place);
    return span_has_prefix(text, "postgresql://") || span_has_prefix(text, "postgres://");
}

bool locate(const char *place, struct arena *arena, struct location *location, struct error *error)
{
    if (!store_is_url(place)) {
        *location =
            (struct location){&sqlite_backend, arena_printf(arena, "%s%s/fleetprof.db",
                                                            sqlite_path_prefix(place), place)};
    } else {
#ifdef HAVE_LIBPQ
        *location = (struct location){&postgresql_backend, arena_text(arena, place)};
#else
        return error_set(
            error, ERROR_INVALID,
            "this build has no PostgreSQL; install libpq's headers and build it again");
#endif
    }
    return location->address || error_no_memory(error);
}
