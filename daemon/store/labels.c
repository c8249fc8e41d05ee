/* A device's labels. Merges choose devices by them, so a change touches the device's streams. */
#include "store/internal.h"

bool labels_ask(struct tx *tx, const char *device, struct arena *arena,
                struct stored_labels *labels, struct error *error)
{
    return sql_ask_rows(tx,
                        SQL("SELECT name, value, source FROM labels"
                            " WHERE device = (SELECT id FROM devices WHERE name = $1)",
                            TEXT(device)),
                        INTO_LIST(labels, name, value, source), arena, error);
}

/* Returns NULL if there is none. */
static struct stored_label *find_label(struct stored_labels labels, const char *name)
{
    for (size_t i = 0; i < labels.count; i++) {
        if (strcmp(labels.at[i].name, name) == 0) {
            return &labels.at[i];
        }
    }
    return NULL;
}

static bool is_given(struct labels given, const char *name)
{
    for (size_t i = 0; i < given.count; i++) {
        if (strcmp(given.at[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

/* The list has room for one more. */
static void set_label(struct stored_labels *labels, struct label label, enum label_source source)
{
    struct stored_label *known = find_label(*labels, label.name);

    if (known && (known->source == LABEL_FROM_TOKEN || strcmp(known->value, label.value) == 0)) {
        return;
    }
    if (known) {
        *known = labels->at[--labels->count];
    }
    if (*label.value) {
        labels->at[labels->count++] = (struct stored_label){label.name, label.value, source};
    }
}

bool labels_apply(struct stored_labels old, struct labels given, enum label_source source,
                  struct arena *arena, struct stored_labels *labels, struct error *error)
{
    size_t own = 0;

    labels->count = 0;
    labels->at = arena_array(arena, old.count + given.count, sizeof *labels->at);
    if (!labels->at) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < old.count; i++) {
        /* An update of the phone may have taken a label out of its image. */
        bool was_reported = source == LABEL_FROM_REPORT && old.at[i].source == LABEL_FROM_REPORT;
        if (!was_reported || is_given(given, old.at[i].name)) {
            labels->at[labels->count++] = old.at[i];
        }
    }
    for (size_t i = 0; i < given.count; i++) {
        set_label(labels, given.at[i], source);
    }
    for (size_t i = 0; i < labels->count; i++) {
        own += labels->at[i].source != LABEL_FROM_TOKEN;
    }
    if (own > MAX_DEVICE_LABELS) {
        return error_set(error, ERROR_TOO_LARGE, "a device can have %d labels at most",
                         MAX_DEVICE_LABELS);
    }
    return true;
}

static bool put_label(struct tx *tx, int64_t device, struct stored_label label, struct error *error)
{
    return sql_run(tx,
                   SQL("INSERT INTO labels VALUES ($1, $2, $3, $4) ON CONFLICT (device, name)"
                       " DO UPDATE SET value = $3, source = $4",
                       INT(device), TEXT(label.name), TEXT(label.value), INT(label.source)),
                   error);
}

bool labels_write(struct tx *tx, int64_t device, struct stored_labels old,
                  struct stored_labels labels, struct error *error)
{
    bool has_changed = false;
    bool ok = true;

    for (size_t i = 0; ok && i < old.count; i++) {
        if (!find_label(labels, old.at[i].name)) {
            has_changed = true;
            ok = sql_run(tx,
                         SQL("DELETE FROM labels WHERE device = $1 AND name = $2", INT(device),
                             TEXT(old.at[i].name)),
                         error);
        }
    }
    for (size_t i = 0; ok && i < labels.count; i++) {
        const struct stored_label *known = find_label(old, labels.at[i].name);
        if (!known || strcmp(known->value, labels.at[i].value) != 0) {
            has_changed = true;
            ok = put_label(tx, device, labels.at[i], error);
        }
    }
    if (!ok || !has_changed) {
        return ok;
    }
    return touch_streams_of(tx, device, 0, error);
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
    return touch_streams_of(tx, device, 0, error);
}

bool store_label_is_in_use(struct tx *tx, struct label label, bool *used, struct error *error)
{
    return sql_exists(tx,
                      SQL("SELECT 1 FROM labels WHERE name = $1 AND value = $2 UNION ALL"
                          " SELECT 1 FROM token_labels WHERE name = $1 AND value = $2 LIMIT 1",
                          TEXT(label.name), TEXT(label.value)),
                      used, error);
}
