#include "place.h"

#include "checkout.h"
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
    {"all-lines", NULL, OPTION_SWITCH, OPTION_LOCAL, "show every added and removed line"},
    {"yes", NULL, OPTION_SWITCH, OPTION_LOCAL, "write without asking"},
    {0},
};

struct work {
    const char *tree;
    const char *result;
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

/* The lines of `these` that `those` lack. Both are sorted. */
static struct strings lines_only_in(const struct strings *these, const struct strings *those)
{
    struct strings only = {0};
    size_t other = 0;
    for (size_t i = 0; i < these->count; i++) {
        while (other < those->count && strcmp(those->at[other], these->at[i]) < 0) {
            other++;
        }
        if (other == those->count || !same(those->at[other], these->at[i])) {
            list_push(&only, these->at[i]);
        }
    }
    return only;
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

static void prepare(struct work *work, const struct placement *placement)
{
    const char *target = path_join(work->tree, placement->path);
    bool exists = is_file(target);
    const char *old = exists ? read_text(target) : "";
    struct text content = with_header_of(old, read_text(path_join(work->result, placement->file)));
    bool changed = !exists || !same(old, content.at);
    if (changed) {
        list_push(&work->changed, (struct new_file){target, content});
    }

    struct strings before = sorted_lines(old);
    struct strings after = sorted_lines(content.at);
    struct strings added = lines_only_in(&after, &before);
    struct strings removed = lines_only_in(&before, &after);
    say("%s -> %s%s: %s", placement->file, placement->path, exists ? "" : " (new)",
        changed ? format("%s added, %zu removed", counted(added.count, "line"), removed.count)
                : "unchanged");
    say_lines('+', &added, work->lines_shown);
    say_lines('-', &removed, work->lines_shown);

    cJSON *record = cJSON_CreateObject();
    cJSON_AddStringToObject(record, "file", placement->file);
    cJSON_AddStringToObject(record, "path", placement->path);
    cJSON_AddBoolToObject(record, "changed", changed);
    cJSON_AddNumberToObject(record, "added", (double)added.count);
    cJSON_AddNumberToObject(record, "removed", (double)removed.count);
    cJSON_AddItemToArray(work->placed, record);
}

static void note_not_placed(struct work *work, const struct placement *placement)
{
    say("%s is not placed: %s", placement->file, placement->reason);
    cJSON *record = cJSON_CreateObject();
    cJSON_AddStringToObject(record, "file", placement->file);
    cJSON_AddStringToObject(record, "reason", placement->reason);
    cJSON_AddItemToArray(work->not_placed, record);
}

static void prepare_all(struct work *work, const cJSON *maps)
{
    if (!is_folder(work->tree) || !is_folder(work->result)) {
        fail("file", "%s is not a folder", is_folder(work->tree) ? work->result : work->tree);
    }
    struct placements placements = checkout_assign(work->tree, work->result, maps);
    if (!placements.count) {
        fail("file",
             "%s has no boot-image-profile.txt, preloaded-classes or art-profile; a boot merge "
             "writes them once 'fleetprof build add' has registered the jars",
             work->result);
    }
    for (size_t i = 0; i < placements.count; i++) {
        (placements.at[i].path ? prepare : note_not_placed)(work, &placements.at[i]);
    }
    if (!work->placed->child) {
        fail("file", "no file has a place in %s; is it the top of an Android checkout?",
             work->tree);
    }
}

enum status place_run(const struct call *call)
{
    cJSON *document = cJSON_CreateObject();
    struct work work = {
        .tree = json_string(call->settings, "tree", NULL),
        .result = call->operands.at[0],
        .lines_shown = json_flag(call->settings, "all_lines") ? SIZE_MAX : LINES_SHOWN,
        .placed = cJSON_AddArrayToObject(document, "files"),
        .not_placed = cJSON_AddArrayToObject(document, "not_placed"),
    };
    prepare_all(&work, json_get(call->settings, "map"));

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
