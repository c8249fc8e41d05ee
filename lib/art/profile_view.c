#include "art/profile_view.h"

struct view {
    const struct profile *whole;
    VEC(size_t) shown; /* groups of the whole */
    VEC(size_t) ends;  /* for each of the view's groups, where its run in `shown` ends */
    struct items more;
};

static bool load_shown(void *source, size_t group, struct items *items, struct error *error)
{
    struct view *view = source;
    size_t first = group > 0 ? view->ends.at[group - 1] : 0;

    if (!profile_load(view->whole, view->shown.at[first], items, error)) {
        return false;
    }
    for (size_t i = first + 1; i < view->ends.at[group]; i++) {
        if (!profile_load(view->whole, view->shown.at[i], &view->more, error)) {
            return false;
        }
        if (!items_append(items, &view->more, error) || !items_normalize(items, error)) {
            return false;
        }
    }
    return true;
}

static void release_view(void *source)
{
    struct view *view = source;

    vec_free(&view->shown);
    vec_free(&view->ends);
    items_fini(&view->more);
}

bool profile_view_init(struct profile *view, const struct profile *whole, struct error *error)
{
    *view = (struct profile){.version = whole->version, .load = load_shown};
    struct view *source = arena_array(&view->arena, 1, sizeof *source);
    if (!source) {
        return error_no_memory(error);
    }
    source->whole = whole;
    view->source = source;
    view->release = release_view;
    return true;
}

bool profile_view_add(struct profile *view, size_t group, const char *key, struct error *error)
{
    struct view *source = view->source;
    bool is_new = view->groups.count == 0 || strcmp(vec_last(&view->groups)->key, key) != 0;

    if (!vec_push(&source->shown, group)) {
        return error_no_memory(error);
    }
    if (is_new) {
        struct group added = {key, source->whole->groups.at[group].dex};
        if (!vec_push(&source->ends, 0) || !vec_push(&view->groups, added)) {
            return error_no_memory(error);
        }
    }
    *vec_last(&source->ends) = source->shown.count;
    return true;
}
