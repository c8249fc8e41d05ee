#include "place.h"

#include "checkout.h"
#include "class_list.h"
#include "files.h"
#include "json.h"

#include <string.h>

enum {
    LINES_SHOWN = 5, /* of those added to a file, and of those removed */
};

const struct option place_options[] = {
    {"tree", "DIR", OPTION_TEXT, OPTION_REQUIRED | OPTION_LOCAL, "the top of the checkout"},
    {"map", "FILE=PATH", OPTION_TEXT, OPTION_REPEATS | OPTION_LOCAL,
     "put a result's file at this path in the tree"},
    {"profile-dir", "PATH", OPTION_TEXT, OPTION_LOCAL,
     "for apps: the tree's PRODUCT_DEX_PREOPT_PROFILE_DIR"},
    {"all-lines", NULL, OPTION_SWITCH, OPTION_LOCAL, "show every added and removed line"},
    {"yes", NULL, OPTION_SWITCH, OPTION_LOCAL, "write without asking"},
    {0},
};

struct work {
    struct checkout checkout;
    size_t lines_shown;
    struct new_files changed;
    cJSON *placed;
    cJSON *not_placed;
};

/* The length of the comments and blank lines at the start, where the licence is. */
static size_t header_size(const char *text)
{
    const char *line = text + (starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    while (*line && strchr("#\r\n", line[strspn(line, " \t")])) {
        line += strcspn(line, "\n");
        line += *line == '\n';
    }
    return (size_t)(line - text);
}

static struct text with_header_of(const char *old, const char *fresh)
{
    struct text content = {0};
    text_append(&content, old, header_size(old));
    if (content.count) {
        text_add(&content, ends_with(content.at, "\n") ? "" : "\n");
        fresh += header_size(fresh);
    }
    text_add(&content, fresh);
    return content;
}

static struct strings sorted_lines(const char *text)
{
    struct strings lines = split(text + header_size(text), "\r\n");
    strings_sort(&lines);
    return lines;
}

static void say_lines(char sign, const struct strings *lines, size_t limit)
{
    for (size_t i = 0; i < lines->count && i < limit; i++) {
        say("  %c %s", sign, lines->at[i]);
    }
    if (lines->count > limit) {
        say("  %c and %zu more, which --all-lines shows", sign, lines->count - limit);
    }
}

static const char *read_text(const char *path)
{
    struct text content = file_read(path);
    if (strlen(content.at) != content.count) {
        fail("file", "%s is not a text file", path);
    }
    return content.at;
}

/* Empty if there is none. */
static const char *read_from_tree(const struct work *work, const char *path)
{
    const char *whole = path_join(work->checkout.tree, path);
    return is_file(whole) ? read_text(whole) : "";
}

static const char *read_from_result(const struct work *work, const char *file)
{
    return read_text(path_join(work->checkout.result, file));
}

static void note_not_placed(struct work *work, const char *file, const char *reason)
{
    say("%s is not placed: %s", file, reason);
    cJSON *record = cJSON_CreateObject();
    cJSON_AddStringToObject(record, "file", file);
    cJSON_AddStringToObject(record, "reason", reason);
    cJSON_AddItemToArray(work->not_placed, record);
}

/* Says `change` unless the file stays as it is. Returns the file's record. */
static cJSON *note_placed(struct work *work, const struct placement *placement, struct text content,
                          const char *change)
{
    const char *target = path_join(work->checkout.tree, placement->path);
    bool exists = is_file(target);
    struct text old = exists ? file_read(target) : (struct text){0};
    bool changed =
        !exists || old.count != content.count || memcmp(old.at, content.at, old.count) != 0;

    if (changed) {
        list_push(&work->changed, (struct new_file){target, content});
    }
    say("%s -> %s%s: %s", placement->file, placement->path, exists ? "" : " (new)",
        changed ? change : "unchanged");
    cJSON *record = cJSON_CreateObject();
    cJSON_AddStringToObject(record, "file", placement->file);
    cJSON_AddStringToObject(record, "path", placement->path);
    cJSON_AddBoolToObject(record, "changed", changed);
    cJSON_AddItemToArray(work->placed, record);
    return record;
}

static cJSON *prepare_text(struct work *work, const struct placement *placement, const char *fresh)
{
    const char *old = read_from_tree(work, placement->path);
    struct text content = with_header_of(old, fresh);
    struct strings before = sorted_lines(old);
    struct strings after = sorted_lines(content.at);
    struct strings added = lines_only_in(&after, &before);
    struct strings removed = lines_only_in(&before, &after);

    const char *change =
        format("%s added, %zu removed", counted(added.count, "line"), removed.count);
    cJSON *record = note_placed(work, placement, content, change);
    say_lines('+', &added, work->lines_shown);
    say_lines('-', &removed, work->lines_shown);
    cJSON_AddNumberToObject(record, "added", (double)added.count);
    cJSON_AddNumberToObject(record, "removed", (double)removed.count);
    return record;
}

static struct strings read_denylist(const struct work *work)
{
    struct text all = {0};

    for (const char *const *path = checkout_denylists; *path; path++) {
        text_add(&all, format("%s\n", read_from_tree(work, *path)));
    }
    return class_list_parse(all.at);
}

/* Refuses a selection over too few jars, which would take whole libraries out of the boot image. */
static bool check_is_whole(struct work *work, const struct placement *placement, const char *fresh)
{
    const char *old = read_from_tree(work, placement->path);
    const char *lacking = NULL;

    if (placement->needs_core && text_has_core(old) && !text_has_core(fresh)) {
        lacking = "ART's jars";
    }
    if (placement->needs_framework && text_has_framework(old) && !text_has_framework(fresh)) {
        lacking = "the framework's jars";
    }
    if (lacking) {
        note_not_placed(work, placement->file,
                        format("it lacks %s, which %s needs; select over all boot jars", lacking,
                               placement->path));
    }
    return !lacking;
}

static void prepare_preloaded(struct work *work, const struct placement *placement)
{
    const char *fresh = read_from_result(work, placement->file);
    const char *header = copy(fresh, header_size(fresh));

    /* A job for Android 16 selects over ART's jars apart, but zygote still has only one list. */
    bool joins = placement->arts_half && !text_has_core(fresh);
    if (joins) {
        fresh = format("%s\n%s", fresh, read_from_result(work, placement->arts_half));
    }
    if (!check_is_whole(work, placement, fresh)) {
        return;
    }
    struct strings classes = class_list_parse(fresh);
    struct strings denylist = read_denylist(work);
    struct strings allowed = lines_only_in(&classes, &denylist);
    size_t denied = classes.count - allowed.count;
    if (joins || denied) {
        fresh = format("%s%s%s", header, joined(&allowed, "\n"), allowed.count ? "\n" : "");
    }
    cJSON *record = prepare_text(work, placement, fresh);
    cJSON_AddNumberToObject(record, "denied", (double)denied);
    if (joins) {
        say("  It includes %s.", placement->arts_half);
    }
    if (denied) {
        say("  It lacks %s of the result that the checkout's denylist names.",
            counted(denied, "line"));
    }
}

static void prepare(struct work *work, const struct placement *placement)
{
    if (!placement->path) {
        note_not_placed(work, placement->file, placement->reason);
    } else if (ends_with(placement->file, ".prof") || ends_with(placement->file, ".dm")) {
        struct text content = file_read(path_join(work->checkout.result, placement->file));
        note_placed(work, placement, content, counted(content.count, "byte"));
    } else if (ends_with(placement->file, "preloaded-classes") ||
               ends_with(placement->path, "preloaded-classes")) {
        prepare_preloaded(work, placement);
    } else {
        const char *fresh = read_from_result(work, placement->file);
        if (check_is_whole(work, placement, fresh)) {
            prepare_text(work, placement, fresh);
        }
    }
}

static void prepare_all(struct work *work)
{
    const char *tree = work->checkout.tree;
    const char *result = work->checkout.result;

    if (!is_folder(tree) || !is_folder(result)) {
        fail("file", "%s is not a folder", is_folder(tree) ? result : tree);
    }
    struct placements placements = checkout_assign(&work->checkout);
    if (!placements.count) {
        fail("file",
             "%s has no boot-image-profile.txt, preloaded-classes, art-profile or primary.prof; a "
             "boot merge writes its text files once 'fleetprof build add' has registered the jars",
             result);
    }
    for (size_t i = 0; i < placements.count; i++) {
        prepare(work, &placements.at[i]);
    }
    if (!work->placed->child) {
        const cJSON *first = work->not_placed->child;
        fail("file", "no file has a place in %s; is it the top of an Android checkout? For %s, %s",
             tree, json_string(first, "file", "?"), json_string(first, "reason", "?"));
    }
}

enum status place_run(const struct call *call)
{
    cJSON *document = cJSON_CreateObject();
    struct work work = {
        .checkout = {.tree = json_string(call->settings, "tree", NULL),
                     .result = call->operands.at[0],
                     .maps = json_get(call->settings, "map"),
                     .profile_dir = json_string(call->settings, "profile_dir", NULL)},
        .lines_shown = json_flag(call->settings, "all_lines") ? SIZE_MAX : LINES_SHOWN,
        .placed = cJSON_AddArrayToObject(document, "files"),
        .not_placed = cJSON_AddArrayToObject(document, "not_placed"),
    };
    prepare_all(&work);

    const char *files = counted(work.changed.count, "file");
    bool writes = work.changed.count &&
                  (json_flag(call->settings, "yes") || confirm(format("Write %s?", files)));
    if (writes) {
        files_replace(&work.changed);
        say("Wrote %s.", files);
    } else if (work.changed.count) {
        say("Nothing is written; --yes writes %s.", files);
    } else {
        say("The checkout is up to date.");
    }
    cJSON_AddBoolToObject(document, "written", writes);
    output_json(document);
    return STATUS_OK;
}
