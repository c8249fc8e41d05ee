/* A device's labels. A merge may choose devices by them, so a change touches the device's streams.
 */
#include "store/internal.h"

static bool set_label(struct tx *tx, int64_t device, struct label label, struct error *error)
{
    if (!label.value[0]) {
        return sql_run(tx,
                       SQL("DELETE FROM labels WHERE device = $1 AND name = $2 AND fixed = 0",
                           INT(device), TEXT(label.name)),
                       error);
    }
    return sql_run(tx,
                   SQL("INSERT INTO labels VALUES ($1, $2, $3, 0) ON CONFLICT (device, name)"
                       " DO UPDATE SET value = $3 WHERE labels.value <> $3 AND labels.fixed = 0",
                       INT(device), TEXT(label.name), TEXT(label.value)),
                   error);
}

bool set_labels(struct tx *tx, int64_t device, struct labels labels, struct error *error)
{
    int64_t changes = 0;
    int64_t count;

    for (size_t i = 0; i < labels.count; i++) {
        if (!set_label(tx, device, labels.at[i], error)) {
            return false;
        }
        changes += sql_changes(tx);
    }
    if (changes == 0) {
        return true;
    }
    if (!sql_integer(
            tx, SQL("SELECT count(*) FROM labels WHERE device = $1 AND fixed = 0", INT(device)),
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
    if (!sql_run(tx, SQL("DELETE FROM labels WHERE device = $1 AND fixed = 1", INT(device)),
                 error)) {
        return false;
    }
    if (!sql_run(tx,
                 SQL("INSERT INTO labels SELECT $1, name, value, 1 FROM token_labels"
                     " WHERE token = $2 ON CONFLICT (device, name)"
                     " DO UPDATE SET value = excluded.value, fixed = 1",
                     INT(device), INT(token)),
                 error)) {
        return false;
    }
    return touch_streams_of(tx, device, error);
}
