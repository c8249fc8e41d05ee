/* A device's labels. Merges choose devices by them, so a change touches the device's streams. */
#include "store/internal.h"

static bool set_label(struct tx *tx, int64_t device, struct label label, enum label_source source,
                      int64_t *changes, struct error *error)
{
    bool ok;

    if (label.value[0]) {
        ok = sql_run(tx,
                     SQL("INSERT INTO labels VALUES ($1, $2, $3, $4) ON CONFLICT (device, name)"
                         " DO UPDATE SET value = $3, source = $4"
                         " WHERE labels.value <> $3 AND labels.source <> $5",
                         INT(device), TEXT(label.name), TEXT(label.value), INT(source),
                         INT(LABEL_FROM_TOKEN)),
                     error);
    } else {
        ok = sql_run(tx,
                     SQL("DELETE FROM labels WHERE device = $1 AND name = $2 AND source <> $3",
                         INT(device), TEXT(label.name), INT(LABEL_FROM_TOKEN)),
                     error);
    }
    *changes += ok ? sql_changes(tx) : 0;
    return ok;
}

static bool has_label(struct labels labels, const char *name)
{
    for (size_t i = 0; i < labels.count; i++) {
        if (strcmp(labels.at[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

/* An update of the phone may have taken a label out of its image. */
static bool remove_unreported(struct tx *tx, int64_t device, struct labels reported,
                              int64_t *changes, struct error *error)
{
    struct arena arena = {0};
    struct name_rows names;
    bool ok = sql_rows(tx,
                       SQL("SELECT name FROM labels WHERE device = $1 AND source = $2", INT(device),
                           INT(LABEL_FROM_REPORT)),
                       INTO_VALUE_LIST(&names), &arena, error);

    for (size_t i = 0; ok && i < names.count; i++) {
        struct label removal = {names.at[i], ""};
        if (!has_label(reported, removal.name)) {
            ok = set_label(tx, device, removal, LABEL_FROM_REPORT, changes, error);
        }
    }
    arena_fini(&arena);
    return ok;
}

bool set_labels(struct tx *tx, int64_t device, struct labels labels, enum label_source source,
                struct error *error)
{
    int64_t changes = 0;
    int64_t count;

    if (source == LABEL_FROM_REPORT && !remove_unreported(tx, device, labels, &changes, error)) {
        return false;
    }
    for (size_t i = 0; i < labels.count; i++) {
        if (!set_label(tx, device, labels.at[i], source, &changes, error)) {
            return false;
        }
    }
    if (changes == 0) {
        return true;
    }
    if (!sql_integer(tx,
                     SQL("SELECT count(*) FROM labels WHERE device = $1 AND source <> $2",
                         INT(device), INT(LABEL_FROM_TOKEN)),
                     &count, error)) {
        return false;
    }
    if (count > MAX_DEVICE_LABELS) {
        return error_set(error, ERROR_TOO_LARGE, "a device can have %d labels at most",
                         MAX_DEVICE_LABELS);
    }
    return touch_streams_of(tx, device, error);
}

bool fix_labels(struct tx *tx, int64_t device, int64_t token, struct error *error)
{
    if (!sql_run(tx,
                 SQL("DELETE FROM labels WHERE device = $1 AND source = $2", INT(device),
                     INT(LABEL_FROM_TOKEN)),
                 error)) {
        return false;
    }
    if (!sql_run(tx,
                 SQL("INSERT INTO labels SELECT $1, name, value, $3 FROM token_labels"
                     " WHERE token = $2 ON CONFLICT (device, name)"
                     " DO UPDATE SET value = excluded.value, source = excluded.source",
                     INT(device), INT(token), INT(LABEL_FROM_TOKEN)),
                 error)) {
        return false;
    }
    return touch_streams_of(tx, device, error);
}

bool store_label_is_in_use(struct tx *tx, struct label label, bool *used, struct error *error)
{
    return sql_exists(tx,
                      SQL("SELECT 1 FROM labels WHERE name = $1 AND value = $2 UNION ALL"
                          " SELECT 1 FROM token_labels WHERE name = $1 AND value = $2 LIMIT 1",
                          TEXT(label.name), TEXT(label.value)),
                      used, error);
}
