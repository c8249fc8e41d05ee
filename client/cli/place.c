/*
 * fleetprof place, which needs no daemon.
 *
 * It first decides where in an Android checkout each file of a fetched result belongs. It then
 * makes each place's new content in memory, and shows how that differs. Once the user agrees, all
 * the files are replaced together. A file that has no place, or would harm its place, is named and
 * left out.
 */
#include <assert.h>

#include "base/pattern.h"
#include "checkout.h"
#include "class_list.h"
#include "command.h"
#include "files.h"

struct checkout {
    const char *tree;
    const char *result;
    const cJSON *maps;       /* an array of "FILE=PATH", which go before what is known; or NULL */
    const char *profile_dir; /* in the tree, for apps' profiles; may be NULL */
};

struct placement {
    const char *file;   /* in the result's folder */
    const char *path;   /* in the checkout, or NULL if it has no place */
    const char *reason; /* why it has none */
    /* The libraries that the place must keep, since no other file of the checkout covers them. */
    bool needs_core; /* the Java core library, in ART's jars */
    bool needs_framework;
    const char *art_list; /* for zygote's list, the result's list for ART's jars; may be NULL */
};

struct placements {
    VEC_FIELDS(struct placement);
};

enum {
    MAX_COPIES = 2,
    LINES_SHOWN = 5, /* of those added to a file, and of those removed */
};

/*
 * Every copy of a file that the tree has is replaced. Where it has none, the file is new in the
 * first folder that exists.
 */
struct known_place {
    const char *pattern; /* of a file in the result; earlier rows win a place */
    const char *paths[MAX_COPIES];
    bool must_exist; /* a module uses a profile only if its Android.bp already names one */
};

/* Where a checkout may keep the classes that must not be preloaded. */
static const char *const denylist_paths[] = {
    "frameworks/base/config/preloaded-classes-denylist",
    "frameworks/base/config/preloaded-classes-blacklist", /* Android 11 */
};

static const struct known_place known_places[] = {
    {"framework/boot-image-profile.txt", {FRAMEWORK_PROFILE}, false},
    {"framework/preloaded-classes", {FRAMEWORK_PRELOADED}, false},
    {"boot-image-profile.txt", {FRAMEWORK_PROFILE}, false},
    {"preloaded-classes", {FRAMEWORK_PRELOADED}, false},
    {"art/boot-image-profile.txt", {ART_PROFILE}, false},
    {"art/preloaded-classes", {ART_PRELOADED}, false},
    {"framework/art.boot-image-profile.txt", {ART_PROFILE}, false},
    {"framework/art.preloaded-classes", {ART_PRELOADED}, false},
    {"art.boot-image-profile.txt", {ART_PROFILE}, false},
    {"art.preloaded-classes", {ART_PRELOADED}, false},
    {"art-profile", {SERVICES_PROFILE}, false},
    {"*/art-profile", {SERVICES_PROFILE}, false},
    {"*service-art.art-profile", {"art/libartservice/service/art-profile"}, true},
    {"*service-appsearch.art-profile", {"packages/modules/AppSearch/service/art-profile"}, true},
    {"*service-connectivity.art-profile",
     {"packages/modules/Connectivity/service/art-profile"},
     true},
    {"*service-wifi.art-profile", {"packages/modules/Wifi/service/art-profile"}, true},
    {0},
};

static bool has_file(const struct placements *placements, const char *file)
{
    for (size_t i = 0; i < placements->count; i++) {
        if (same(placements->at[i].file, file)) {
            return true;
        }
    }
    return false;
}

static const char *owner_of(const struct placements *placements, const char *path)
{
    for (size_t i = 0; i < placements->count; i++) {
        if (placements->at[i].path && same(placements->at[i].path, path)) {
            return placements->at[i].file;
        }
    }
    return NULL;
}

static void refuse(struct placements *placements, const char *file, const char *reason)
{
    list_push(placements, (struct placement){.file = file, .reason = reason});
}

static void claim(struct placements *placements, const char *file, const char *path)
{
    const char *owner = owner_of(placements, path);
    if (owner) {
        refuse(placements, file, format("%s goes to %s", owner, path));
    } else {
        list_push(placements, (struct placement){.file = file, .path = path});
    }
}

static bool leaves_the_tree(const char *path)
{
    return *path == '/' || strstr(format("/%s/", path), "/../");
}

static void assign_mapped(struct placements *placements, const char *tree, const char *result,
                          const char *map)
{
    const char *equals = strchr(map, '=');
    if (!equals || equals == map || !equals[1]) {
        fail_usage("--map takes FILE=PATH, not '%s'", map);
    }
    const char *file = copy(map, (size_t)(equals - map));
    const char *path = equals + 1;
    if (leaves_the_tree(path)) {
        fail_usage("--map %s: the path must start at the top of the checkout, and stay in it", map);
    }
    if (is_folder(path_join(tree, path))) {
        fail_usage("--map %s: that is a folder; add the file's name", map);
    }
    if (owner_of(placements, path)) {
        fail_usage("--map %s: %s goes there already", map, owner_of(placements, path));
    }
    if (!is_file(path_join(result, file))) {
        fail("file", "--map %s: %s has no file %s", map, result, file);
    }
    if (!is_folder(path_join(tree, folder_of(path)))) {
        fail("file", "--map %s: %s has no folder %s", map, tree, folder_of(path));
    }
    claim(placements, file, path);
}

static void assign_known(struct placements *placements, const char *tree, const char *file,
                         const struct known_place *known)
{
    for (size_t i = 0; i < MAX_COPIES && known->paths[i]; i++) {
        if (is_file(path_join(tree, known->paths[i]))) {
            claim(placements, file, known->paths[i]);
        }
    }
    for (size_t i = 0; i < MAX_COPIES && known->paths[i] && !known->must_exist; i++) {
        if (!has_file(placements, file) && is_folder(path_join(tree, folder_of(known->paths[i])))) {
            claim(placements, file, known->paths[i]);
        }
    }
    if (!has_file(placements, file)) {
        refuse(placements, file, format("the checkout has no %s", known->paths[0]));
    }
}

/* The report beside the file, or above its named output's folder; NULL if there is none. */
static const cJSON *report_for(const char *result, const char *file, const char **name_in_it)
{
    const char *folder = folder_of(file);
    const char *beside = path_join(path_join(result, folder), "report.json");
    const char *above = path_join(path_join(result, folder_of(folder)), "report.json");

    if (is_file(beside)) {
        *name_in_it = base_name(file);
        return json_from(read_file(beside));
    }
    *name_in_it = path_join(base_name(folder), base_name(file));
    return is_file(above) ? json_from(read_file(above)) : NULL;
}

bool is_left_over(const char *result, const char *file)
{
    const char *name;
    const cJSON *files = json_get(report_for(result, file, &name), "files");

    return files && !json_find(files, "name", name);
}

/* A platform's build names an APK after its module. Returns NULL if the profile has no such APK. */
static const char *module_of(const char *result, const char *file)
{
    const char *name;
    const cJSON *report = report_for(result, file, &name);
    const cJSON *profile = json_find(json_get(report, "profiles"), "file", name);
    const char *module = NULL;
    const cJSON *entry = NULL;

    cJSON_ArrayForEach (entry, json_get(profile, "apks")) {
        const char *apk = cJSON_IsString(entry) ? base_name(entry->valuestring) : "";
        if (starts_with(apk, "split_")) {
            continue;
        }
        if (module || same(apk, "base.apk") || !ends_with(apk, ".apk")) {
            return NULL;
        }
        module = copy(apk, strlen(apk) - strlen(".apk"));
    }
    return module;
}

/* The build looks for MODULE.prof in the product's folder of profiles. */
static void assign_app(struct placements *placements, const struct checkout *checkout,
                       const char *file)
{
    const char *module = module_of(checkout->result, file);

    if (!checkout->profile_dir) {
        refuse(
            placements, file,
            "an app's profile needs --profile-dir, the product's PRODUCT_DEX_PREOPT_PROFILE_DIR");
    } else if (!module) {
        refuse(placements, file,
               format("its APKs' names do not tell its module; use --map %s=%s", file,
                      path_join(checkout->profile_dir, "MODULE.prof")));
    } else {
        claim(placements, file, path_join(checkout->profile_dir, format("%s.prof", module)));
    }
}

static void check_profile_dir(const struct checkout *checkout)
{
    const char *folder = checkout->profile_dir;

    if (folder && leaves_the_tree(folder)) {
        fail_usage("--profile-dir must start at the top of the checkout, and stay in it");
    }
    if (folder && !is_folder(path_join(checkout->tree, folder))) {
        fail("file", "--profile-dir: %s has no folder %s", checkout->tree, folder);
    }
}

static bool is_for_a_checkout(const char *name)
{
    bool for_boot =
        ends_with(name, "boot-image-profile.txt") || ends_with(name, "preloaded-classes");
    return for_boot || ends_with(name, "art-profile") || same(name, "primary.prof");
}

/* By their paths within the result. Those of an earlier result are refused instead. */
static struct strings files_of(const char *result, struct placements *placements)
{
    struct passed_over passed = {0};
    struct strings paths = walk(result, &passed);
    struct strings files = {0};
    size_t prefix = strlen(path_join(result, ""));
    bool has_apps = false;

    for (size_t i = 0; i < paths.count; i++) {
        const char *file = paths.at[i] + prefix;
        if (!is_for_a_checkout(base_name(file))) {
            continue;
        }
        has_apps |= same(base_name(file), "primary.prof");
        if (!is_left_over(result, file)) {
            list_push(&files, file);
        } else if (!has_file(placements, file)) {
            refuse(placements, file, "it is left from an earlier result");
        }
    }
    /* An app's empty text files would not be placed in any case. */
    if (passed.empty && !has_apps) {
        complain("warning: passing over %s in %s", counted(passed.empty, "empty file"), result);
    }
    return files;
}

static void note_needs(struct placement *placement, const char *tree, const struct strings *files)
{
    static const char half[] = "art/preloaded-classes";

    if (!placement->path) {
        return;
    }
    if (!starts_with(placement->path, "frameworks/base/")) {
        placement->needs_core = starts_with(placement->path, "art/build/boot/");
        return;
    }
    if (ends_with(placement->path, "/preloaded-classes")) {
        placement->needs_framework = true;
        placement->needs_core = true;
        placement->art_list = strings_contain(files, half) ? half : NULL;
    } else if (ends_with(placement->path, "/boot-image-profile.txt")) {
        placement->needs_framework = true;
        placement->needs_core = !is_folder(path_join(tree, folder_of(ART_PROFILE)));
    }
}

/* A file can have two places, but a place has one file. Exits if a path that was given is wrong. */
static struct placements assign_places(const struct checkout *checkout)
{
    struct placements placements = {0};
    const cJSON *map = NULL;

    check_profile_dir(checkout);
    cJSON_ArrayForEach (map, checkout->maps) {
        assign_mapped(&placements, checkout->tree, checkout->result, map->valuestring);
    }
    struct strings files = files_of(checkout->result, &placements);
    for (const struct known_place *known = known_places; known->pattern; known++) {
        for (size_t i = 0; i < files.count; i++) {
            if (pattern_matches(known->pattern, files.at[i]) &&
                !has_file(&placements, files.at[i])) {
                assign_known(&placements, checkout->tree, files.at[i], known);
            }
        }
    }
    for (size_t i = 0; i < placements.count; i++) {
        note_needs(&placements.at[i], checkout->tree, &files);
    }
    for (size_t i = 0; i < files.count; i++) {
        const char *file = files.at[i];
        if (has_file(&placements, file)) {
            continue;
        }
        if (same(base_name(file), "primary.prof")) {
            assign_app(&placements, checkout, file);
        } else {
            refuse(&placements, file, format("its place is unknown; use --map %s=PATH", file));
        }
    }
    return placements;
}

static const struct cli_option place_options[] = {
    {"tree", "DIR", OPTION_TEXT, OPTION_REQUIRED | OPTION_LOCAL, "the top of the checkout"},
    {"map", "FILE=PATH", OPTION_TEXT, OPTION_REPEATS | OPTION_LOCAL,
     "put this file of the result at this path in the checkout"},
    {"profile-dir", "PATH", OPTION_TEXT, OPTION_LOCAL,
     "put each app's primary.prof here, named after its APK; this is the product's "
     "PRODUCT_DEX_PREOPT_PROFILE_DIR"},
    {"all-lines", NULL, OPTION_SWITCH, OPTION_LOCAL, "show every added and removed line"},
    {"yes", NULL, OPTION_SWITCH, OPTION_LOCAL, "write without asking"},
    {0},
};

struct place_work {
    struct checkout checkout;
    size_t lines_shown;
    const struct strings *denylist; /* NULL until it is needed */
    struct new_files changed;
    cJSON *placed;
    cJSON *not_placed;
    bool is_partial; /* the checkout keeps an old file beside the new ones */
};

/* A place in the checkout, and what it holds now. */
struct place_target {
    const struct placement *placement;
    const char *path; /* with the checkout's own in front */
    bool exists;
    struct span old; /* empty if it does not exist */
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

static const char *with_header_of(const char *old, const char *fresh)
{
    const char *header = copy(old, header_size(old));

    if (!*header) {
        return fresh;
    }
    return format("%s%s%s", header, ends_with(header, "\n") ? "" : "\n",
                  fresh + header_size(fresh));
}

static struct strings sorted_lines(const char *text)
{
    struct strings lines = split(text + header_size(text), "\r\n");
    vec_sort(&lines, strings_compare);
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

static const char *as_text(struct span content, const char *path)
{
    if (strlen(text_of(content)) != content.size) {
        fail("file", "%s is not a text file", path);
    }
    return text_of(content);
}

static const char *read_text(const char *folder, const char *name)
{
    const char *path = path_join(folder, name);
    return as_text(read_file(path), path);
}

static void note_not_placed(struct place_work *work, const char *file, const char *reason)
{
    say("%s is not placed: %s", file, reason);
    cJSON *record = json_object(work->not_placed, NULL);
    cJSON_AddStringToObject(record, "file", file);
    cJSON_AddStringToObject(record, "reason", reason);
}

/* Says `change` unless the file stays as it is. Returns the file's record. */
static cJSON *note_placed(struct place_work *work, const struct place_target *target,
                          struct span content, const char *change)
{
    const struct placement *placement = target->placement;
    bool changed = !target->exists || !span_equal(target->old, content);

    if (changed) {
        list_push(&work->changed, (struct new_file){target->path, content});
    }
    say("%s -> %s%s: %s", placement->file, placement->path, target->exists ? "" : " (new)",
        changed ? change : "unchanged");
    cJSON *record = json_object(work->placed, NULL);
    cJSON_AddStringToObject(record, "file", placement->file);
    cJSON_AddStringToObject(record, "path", placement->path);
    cJSON_AddBoolToObject(record, "changed", changed);
    return record;
}

static cJSON *prepare_text(struct place_work *work, const struct place_target *target,
                           const char *fresh)
{
    const char *old = as_text(target->old, target->path);
    const char *content = with_header_of(old, fresh);
    struct strings before = sorted_lines(old);
    struct strings after = sorted_lines(content);
    struct strings added = lines_only_in(&after, &before);
    struct strings removed = lines_only_in(&before, &after);

    const char *change =
        format("%s added, %zu removed", counted(added.count, "line"), removed.count);
    cJSON *record = note_placed(work, target, span_of_text(content), change);
    say_lines('+', &added, work->lines_shown);
    say_lines('-', &removed, work->lines_shown);
    cJSON_AddNumberToObject(record, "added", (double)added.count);
    cJSON_AddNumberToObject(record, "removed", (double)removed.count);
    return record;
}

static const struct strings *denylist_of(struct place_work *work)
{
    if (work->denylist) {
        return work->denylist;
    }
    struct strings texts = {0};
    for (size_t i = 0; i < COUNT_OF(denylist_paths); i++) {
        if (is_file(path_join(work->checkout.tree, denylist_paths[i]))) {
            list_push(&texts, read_text(work->checkout.tree, denylist_paths[i]));
        }
    }
    struct strings *classes = allocate(sizeof *classes);
    *classes = class_list_parse(joined(&texts, "\n"));
    work->denylist = classes;
    return classes;
}

/* Refuses a selection over too few jars, which would take whole libraries out of the boot image. */
static bool check_is_whole(struct place_work *work, const struct place_target *target,
                           const char *fresh)
{
    const struct placement *placement = target->placement;
    const char *old = as_text(target->old, target->path);
    const char *lacking = NULL;

    if (placement->needs_core && text_has_core(old) && !text_has_core(fresh)) {
        lacking = "ART's jars";
    }
    if (placement->needs_framework && text_has_framework(old) && !text_has_framework(fresh)) {
        lacking = "the framework's jars";
    }
    if (lacking) {
        work->is_partial = true;
        note_not_placed(work, placement->file,
                        format("it lacks %s, which %s needs; select over all boot jars", lacking,
                               placement->path));
    }
    return !lacking;
}

static void prepare_preloaded(struct place_work *work, const struct place_target *target,
                              const char *fresh)
{
    const struct placement *placement = target->placement;
    const char *header = copy(fresh, header_size(fresh));

    /* A job for Android 16 selects over ART's jars apart, but zygote still has only one list. */
    bool joins = placement->art_list && !text_has_core(fresh);
    if (joins) {
        fresh = format("%s\n%s", fresh, read_text(work->checkout.result, placement->art_list));
    }
    if (!check_is_whole(work, target, fresh)) {
        return;
    }
    struct strings classes = class_list_parse(fresh);
    struct strings allowed = lines_only_in(&classes, denylist_of(work));
    size_t denied = classes.count - allowed.count;
    if (joins || denied) {
        fresh = format("%s%s%s", header, joined(&allowed, "\n"), allowed.count ? "\n" : "");
    }
    cJSON *record = prepare_text(work, target, fresh);
    cJSON_AddNumberToObject(record, "denied", (double)denied);
    if (joins) {
        say("  It includes %s.", placement->art_list);
    }
    if (denied) {
        say("  It lacks %s of the result that the checkout's denylist names.",
            counted(denied, "line"));
    }
}

static void prepare(struct place_work *work, const struct placement *placement)
{
    assert(placement->path || placement->reason);
    if (!placement->path) {
        note_not_placed(work, placement->file, placement->reason);
        return;
    }
    struct place_target target = {.placement = placement,
                                  .path = path_join(work->checkout.tree, placement->path)};
    target.exists = is_file(target.path);
    target.old = target.exists ? read_file(target.path) : span_of_text("");

    if (ends_with(placement->file, ".prof") || ends_with(placement->file, ".dm")) {
        struct span content = read_file(path_join(work->checkout.result, placement->file));
        note_placed(work, &target, content, counted(content.size, "byte"));
        return;
    }
    const char *fresh = read_text(work->checkout.result, placement->file);
    if (ends_with(placement->file, "preloaded-classes") ||
        ends_with(placement->path, "preloaded-classes")) {
        prepare_preloaded(work, &target, fresh);
    } else if (check_is_whole(work, &target, fresh)) {
        prepare_text(work, &target, fresh);
    }
}

static void prepare_all(struct place_work *work)
{
    const char *tree = work->checkout.tree;
    const char *result = work->checkout.result;

    if (!is_folder(tree) || !is_folder(result)) {
        fail("file", "%s is not a folder", is_folder(tree) ? result : tree);
    }
    struct placements placements = assign_places(&work->checkout);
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

static enum exit_status place_run(const struct cli_call *call)
{
    cJSON *document = cJSON_CreateObject();
    struct place_work work = {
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
    bool writes = work.changed.count > 0;
    if (writes && !json_flag(call->settings, "yes")) {
        writes = confirm(format("Write %s?", files));
    }
    if (writes) {
        files_replace(&work.changed);
        say("Wrote %s.", files);
    } else if (work.changed.count) {
        say("Nothing is written; --yes writes %s.", files);
    } else if (!work.is_partial) {
        say("The checkout is up to date.");
    }
    cJSON_AddBoolToObject(document, "written", writes);
    output_json(document);
    return work.is_partial ? STATUS_FAILED : STATUS_OK;
}

const struct cli_command place_commands[] = {
    {
        .name = "place",
        .operands = "DIR",
        .summary = "Put fetched results into an Android checkout",
        .details = "It shows what a boot result, or those of apps, would change, and asks whether "
                   "to write that.",
        .examples = {"--tree ~/aosp result",
                     "--tree ~/aosp --profile-dir vendor/acme/profiles apps",
                     "--tree ~/aosp --yes --map acme.art-profile=vendor/acme/art-profile result"},
        .options = place_options,
        .run = place_run,
    },
    {0},
};
