#include "simpleperf/app_name.h"

#include "base/utf8.h"

enum {
    CUT_NAME_BYTES = 15,
    /* Forks share a list, so without a bound a small file could ask for many long searches. */
    MAX_APPS_SEARCHED = 1024,
};

/* Empty if the text lacks the part. */
static struct span after_first(struct span text, const char *part)
{
    const uint8_t *found = memmem(text.data, text.size, part, strlen(part));
    size_t skipped = found ? (size_t)(found - text.data) + strlen(part) : text.size;
    return (struct span){text.data + skipped, text.size - skipped};
}

/* An installed app is in ".../app/PACKAGE-X/", or from Android 11 in ".../app/~~X/PACKAGE-Y/". */
bool app_of_path(struct span path, struct span *package)
{
    struct span rest = after_first(path, "/app/");

    *package = span_of_text("");
    if (!span_has_prefix(path, "/data/app/") && !span_has_prefix(path, "/mnt/expand/")) {
        return rest.size > 0 || after_first(path, "/priv-app/").size > 0;
    }
    if (span_has_prefix(rest, "~~")) {
        rest = after_first(rest, "/");
    }
    *package = span_before(span_before(rest, '/'), '-');
    return package->size > 0 && package->size <= LABEL_MAX_BYTES;
}

/* NULL if no package ends so, or if several do. */
static const struct app_list *only_app_ending_with(const struct app_list *apps, struct span end)
{
    const struct app_list *found = NULL;

    for (size_t i = 0; apps && i < MAX_APPS_SEARCHED; i++, apps = apps->next) {
        if (!span_ends_with(apps->package, end)) {
            continue;
        }
        if (found && !span_equal(found->package, apps->package)) {
            return NULL;
        }
        found = apps;
    }
    return found;
}

struct span app_of_process(struct span name, const struct app_list *own, const struct app_list *all)
{
    struct span stem = span_before(name, ':');
    const struct app_list *app = NULL;

    if (name.size != CUT_NAME_BYTES) {
        return stem;
    }
    /* A report lists no maps, so a process that ran only the framework's code has no apps. */
    if (stem.size > 0) {
        app = only_app_ending_with(own ? own : all, stem);
    }
    /* A long service name leaves nothing of the package. Then the process's only app is it. */
    bool may_be_all_service = stem.size == name.size && !memchr(name.data, '.', name.size);
    if (!app && (stem.size == 0 || may_be_all_service)) {
        app = only_app_ending_with(own, span_of_text(""));
    }
    return app && app->package.size > 0 ? app->package : stem;
}
