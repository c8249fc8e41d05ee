/* Saves and loads the history: its build and marks, and then each sample. */
#include "history.h"

#include "state.h"

#define NAME "history"

enum {
    FORMAT = 1,
    /* A profile's longest key, with a colon and an app's name added. */
    MAX_KEY_BYTES = 4096 + 1 + LABEL_MAX_BYTES
};

static void put_sample(struct state_file *file, const struct history_sample *sample)
{
    state_put_text(file, sample->app);
    state_put_text(file, sample->key);
    state_put_number(file, sample->version);
    state_put_number(file, sample->dex.checksum);
    state_put_number(file, sample->dex.method_ids);
    state_put_number(file, sample->dex.type_ids);
    state_put_number(file, sample->backlog);
    state_put_number(file, (int64_t)sample->part);
    state_put_number(file, sample->absence);
    state_put_bytes(file, buffer_span(&sample->all));
    state_put_bytes(file, buffer_span(&sample->unsent));
}

bool history_save(const struct history *history, int folder, struct error *error)
{
    struct state_file file = state_begin_writing(folder, NAME, FORMAT);

    state_put_text(&file, history->build);
    state_put_text(&file, history->base.text);
    state_put_text(&file, history->series);
    state_put_number(&file, (int64_t)history->samples.count);
    for (size_t i = 0; i < history->samples.count; i++) {
        put_sample(&file, &history->samples.at[i]);
    }
    return state_end_writing(&file, error);
}

/* Returns NULL if memory runs out. */
static const char *get_name(struct state_file *file, struct arena *arena)
{
    char name[MAX_KEY_BYTES + 1];

    state_get_text(file, name, sizeof name);
    return arena_text(arena, name);
}

static void get_sample(struct state_file *file, struct history *history)
{
    if (!vec_push(&history->samples, (struct history_sample){0})) {
        (void)error_no_memory(&file->failure);
        return;
    }
    struct history_sample *sample = vec_last(&history->samples);
    sample->app = get_name(file, &history->arena);
    sample->key = get_name(file, &history->arena);
    sample->version = (int)state_get_number(file);
    sample->dex.checksum = (uint32_t)state_get_number(file);
    sample->dex.method_ids = state_get_number(file);
    sample->dex.type_ids = state_get_number(file);
    sample->backlog = (enum sample_backlog)state_get_number(file);
    sample->part = (size_t)state_get_number(file);
    sample->absence = state_get_number(file);
    state_get_bytes(file, &sample->all);
    state_get_bytes(file, &sample->unsent);
    if (!sample->app || !sample->key) {
        (void)error_no_memory(&file->failure);
    }
}

bool history_load(struct history *history, int folder, struct error *error)
{
    struct state_file file = state_begin_reading(folder, NAME, FORMAT);

    state_get_text(&file, history->build, sizeof history->build);
    state_get_text(&file, history->base.text, sizeof history->base.text);
    state_get_text(&file, history->series, sizeof history->series);
    for (int64_t left = state_get_number(&file); left > 0 && state_is_sound(&file); left--) {
        get_sample(&file, history);
    }
    if (!state_end_reading(&file, error)) {
        history_fini(history);
        return false;
    }
    return true;
}

void history_remove(int folder)
{
    state_remove(folder, NAME);
}
