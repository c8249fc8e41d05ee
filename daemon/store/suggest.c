#include "store/suggest.h"

#include "base/nearest.h"

bool no_such_name(struct tx *tx, const char *what, const char *name, struct sql names,
                  const char *advice, struct error *error)
{
    struct query query = sql_open(tx, names, error);
    struct nearest nearest;
    const char *other;

    nearest_init(&nearest, name);
    while (sql_next(&query, "t", (void *)&other, NULL)) {
        nearest_offer(&nearest, other);
    }
    if (!sql_close(&query)) {
        return false;
    }
    error_format(error, ERROR_NOT_FOUND, "there is no %s \"%s\"%s%s", what, name,
                 nearest.count ? "" : "; ", nearest.count ? "" : advice);
    return nearest_suggest(&nearest, error);
}
