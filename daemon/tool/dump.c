/*
 * fleetprof-tool dump. An ART profile is printed one group at a time, as text or as JSON, so that a
 * profile of any size takes only the memory of its largest group. All that is printed is printable.
 */
#include <getopt.h>
#include <stdio.h>

#include "art/profile.h"
#include "base/json.h"
#include "base/utf8.h"
#include "text/text_write.h"
#include "tool/commands.h"
#include "tool/inputs.h"

static const char help[] =
    "Usage: fleetprof-tool dump [OPTION]... IN\n"
    "Shows all that a profile holds, with names for the dex files given.\n" INPUTS_HELP
    "  --json             print JSON\n"
    "  --list-unmatched   list the lines of a text profile that matched nothing\n\n" MONO_HELP
        MONO_DUMP_HELP;

struct dump_command {
    bool json;
    bool help;
    struct tool_inputs inputs;
    struct items items;
    struct buffer out;
};

static const char *const flag_names[METHOD_FLAG_COUNT] = {
    "hot",           "startup",          "post_startup",      "32bit",
    "64bit",         "sensitive_thread", "framework_startup", "framework_post_startup",
    "boot",          "post_boot",        "startup_bin_0",     "startup_bin_1",
    "startup_bin_2", "startup_bin_3",    "startup_bin_4",     "startup_bin_5",
};

static const char *const state_names[] = {
    [CALL_TYPES] = "types",
    [CALL_MEGAMORPHIC] = "megamorphic",
    [CALL_MISSING_TYPES] = "missing_types",
};

/* A class or receiver, by whatever is known of it. */
struct shown_type {
    const char *name; /* or NULL */
    const char *key;  /* of the other group that `index` refers to, or NULL */
    uint32_t index;   /* DEX_NO_INDEX for an extra descriptor */
};

/* Walks the methods of a group along with their call sites. */
struct method_walk {
    const struct named_items *source;
    size_t next_call;
    struct buffer name;
};

static struct shown_type show_type(const struct named_items *source, uint32_t type)
{
    struct shown_type shown = {named_type(source, type), NULL, type};
    struct foreign_type foreign;

    if (type_is_named(type)) {
        bool is_foreign = foreign_type_parse(source->items->names.at[type - TYPE_NAMED], &foreign);
        shown.key = is_foreign ? foreign.key : NULL;
        shown.index = is_foreign ? foreign.index : DEX_NO_INDEX;
    }
    return shown;
}

/* Returns NULL if the code does not name it. The name is valid until the next call. */
static const char *method_name(struct method_walk *walk, uint32_t method)
{
    const struct dex *dex = walk->source->dex;
    if (!dex || method >= dex->id.method_ids) {
        return NULL;
    }
    walk->name.size = 0;
    dex_append_method(dex, method, &walk->name);
    return buffer_string(&walk->name);
}

static bool next_site(struct method_walk *walk, uint32_t method, struct call_site *site)
{
    const struct facts *calls = &walk->source->items->facts[FACTS_CALLS];
    if (walk->next_call == calls->count || fact_method(calls->at[walk->next_call]) > method) {
        return false;
    }
    walk->next_call = items_call_site(walk->source->items, walk->next_call, site);
    return true;
}

static bool finish_walk(struct method_walk *walk, struct error *error)
{
    bool ok = buffer_check(&walk->name, error);
    buffer_fini(&walk->name);
    return ok;
}

static void append_word(struct buffer *out, const char *before, const char *word)
{
    if (word) {
        buffer_text(out, before);
        utf8_append_printable(out, word);
    }
}

static void append_type(struct buffer *out, struct shown_type type)
{
    if (type.index != DEX_NO_INDEX) {
        buffer_printf(out, " %u", type.index);
    }
    append_word(out, " in ", type.key);
    append_word(out, " ", type.name);
}

static void append_classes(const struct named_items *source, enum fact_list list, const char *label,
                           struct buffer *out)
{
    const struct facts *classes = &source->items->facts[list];
    for (size_t i = 0; i < classes->count; i++) {
        buffer_printf(out, "  %s", label);
        append_type(out, show_type(source, fact_type(classes->at[i])));
        buffer_u8(out, '\n');
    }
}

static void append_method(struct method_walk *walk, struct method method, struct buffer *out)
{
    const char *separator = " ";

    buffer_printf(out, "  method %u", method.index);
    append_word(out, " ", method_name(walk, method.index));
    for (int flag = 0; flag < METHOD_FLAG_COUNT; flag++) {
        if (method.flags >> flag & 1) {
            append_word(out, separator, flag_names[flag]);
            separator = ",";
        }
    }
    for (struct call_site site; next_site(walk, method.index, &site);) {
        buffer_printf(out, "\n    call at %u: %s", site.pc, state_names[site.state]);
        for (size_t i = 0; i < site.count; i++) {
            buffer_text(out, i ? "," : "");
            append_type(out, show_type(walk->source, site.types[i]));
        }
    }
    buffer_u8(out, '\n');
}

static void append_count(struct buffer *out, const char *label, int64_t count)
{
    if (count != COUNT_UNKNOWN) {
        buffer_printf(out, ", %lld %s", (long long)count, label);
    }
}

static bool describe_as_text(const struct group *group, const struct named_items *source,
                             struct buffer *out, struct error *error)
{
    struct method_walk walk = {.source = source};

    append_word(out, "group ", group->key);
    buffer_printf(out, ": checksum %08x", group->dex.checksum);
    append_count(out, "method ids", group->dex.method_ids);
    append_count(out, "type ids", group->dex.type_ids);
    buffer_text(out, source->code->count > 0 && !source->dex ? ", matches no dex file\n" : "\n");
    append_classes(source, FACTS_CLASSES, "class", out);
    append_classes(source, FACTS_NO_PRELOAD, "no-preload class", out);
    for (size_t i = 0; i < source->items->methods.count; i++) {
        append_method(&walk, source->items->methods.at[i], out);
    }
    if (!finish_walk(&walk, error)) {
        return false;
    }
    return buffer_check(out, error);
}

static void add_known_text(cJSON *parent, const char *key, const char *text)
{
    if (text) {
        json_text(parent, key, text);
    }
}

static void add_known_count(cJSON *parent, const char *key, int64_t count)
{
    if (count != COUNT_UNKNOWN) {
        json_integer(parent, key, count);
    }
}

static void add_type(cJSON *array, struct shown_type type)
{
    cJSON *object = json_object(array, NULL);
    if (type.index != DEX_NO_INDEX) {
        json_integer(object, "index", type.index);
    }
    add_known_text(object, "key", type.key);
    add_known_text(object, "name", type.name);
}

static void add_classes(const struct named_items *source, enum fact_list list, cJSON *array)
{
    const struct facts *classes = &source->items->facts[list];
    for (size_t i = 0; i < classes->count; i++) {
        add_type(array, show_type(source, fact_type(classes->at[i])));
    }
}

static void add_method(struct method_walk *walk, struct method method, cJSON *object)
{
    json_integer(object, "index", method.index);
    add_known_text(object, "name", method_name(walk, method.index));
    cJSON *flags = json_array(object, "flags");
    for (int flag = 0; flag < METHOD_FLAG_COUNT; flag++) {
        if (method.flags >> flag & 1) {
            json_text(flags, NULL, flag_names[flag]);
        }
    }
    cJSON *calls = json_array(object, "calls");
    for (struct call_site site; next_site(walk, method.index, &site);) {
        cJSON *call = json_object(calls, NULL);
        json_integer(call, "pc", site.pc);
        json_text(call, "state", state_names[site.state]);
        cJSON *types = json_array(call, "types");
        for (size_t i = 0; i < site.count; i++) {
            add_type(types, show_type(walk->source, site.types[i]));
        }
    }
}

static bool describe_as_json(const struct group *group, const struct named_items *source,
                             struct buffer *out, struct error *error)
{
    struct method_walk walk = {.source = source};
    cJSON *document = json_new();

    json_text(document, "key", group->key);
    add_known_text(document, "package", key_package(group->key));
    json_printf(document, "checksum", "%08x", group->dex.checksum);
    add_known_count(document, "method_ids", group->dex.method_ids);
    add_known_count(document, "type_ids", group->dex.type_ids);
    json_bool(document, "matched", source->dex != NULL);
    add_classes(source, FACTS_CLASSES, json_array(document, "classes"));
    add_classes(source, FACTS_NO_PRELOAD, json_array(document, "no_preload_classes"));
    cJSON *methods = json_array(document, "methods");
    for (size_t i = 0; i < source->items->methods.count; i++) {
        add_method(&walk, source->items->methods.at[i], json_object(methods, NULL));
    }
    bool ok = finish_walk(&walk, error);
    if (ok) {
        ok = json_render(document, false, out, error);
    }
    cJSON_Delete(document);
    return ok;
}

static bool describe_group(struct dump_command *dump, size_t index, struct error *error)
{
    const struct group *group = &dump->inputs.profile.groups.at[index];
    const struct named_dex *dex = dex_set_find(&dump->inputs.code, group->dex);
    struct named_items source = {&dump->inputs.code, dex ? &dex->dex : NULL, &dump->items};

    if (!profile_load(&dump->inputs.profile, index, &dump->items, error)) {
        return false;
    }
    return dump->json ? describe_as_json(group, &source, &dump->out, error)
                      : describe_as_text(group, &source, &dump->out, error);
}

static bool describe_rule(struct dump_command *dump, size_t index, struct error *error)
{
    struct rule_line line = rules_line(dump->inputs.rules, index);

    if (!dump->json) {
        buffer_printf(&dump->out, "line %zu: ", line.number);
        utf8_append_printable(&dump->out, line.text);
        buffer_u8(&dump->out, '\n');
        return buffer_check(&dump->out, error);
    }
    cJSON *document = json_new();
    json_integer(document, "line", (int64_t)line.number);
    json_text(document, "text", line.text);
    bool ok = json_render(document, false, &dump->out, error);
    cJSON_Delete(document);
    return ok;
}

/* main() reports a failure of standard output, once for all commands. */
static void print_out(const struct dump_command *dump)
{
    if (dump->out.size > 0) {
        fwrite(dump->out.data, dump->out.size, 1, stdout);
    }
    fflush(stdout);
}

static void print_heading(const struct dump_command *dump, const char *parts, size_t count)
{
    int number = dump->inputs.profile.version;
    const char *kind = profile_version_is_boot(number) ? "boot" : "regular";

    if (dump->inputs.rules) {
        kind = "text";
    } else if (number == PROFILE_VERSION_NONE) {
        kind = "empty";
    }
    printf(dump->json ? "{\"kind\":\"%s\"," : "%s profile, ", kind);
    if (number != PROFILE_VERSION_NONE) {
        printf(dump->json ? "\"version\":\"%03d\"," : "version %03d, ", number);
    }
    if (dump->json) {
        printf("\"%s\":[\n", parts);
    } else {
        printf("%s: %zu\n", parts, count);
    }
}

static bool print_art(struct dump_command *dump, struct error *error)
{
    /* Without code to resolve it against, a text profile is just its rules. */
    bool as_rules = dump->inputs.rules && dump->inputs.code.count == 0;
    size_t count = as_rules ? rules_count(dump->inputs.rules) : dump->inputs.profile.groups.count;

    print_heading(dump, as_rules ? "rules" : "groups", count);
    for (size_t i = 0; i < count; i++) {
        dump->out.size = 0;
        buffer_text(&dump->out, dump->json && i > 0 ? "," : "");
        bool ok = as_rules ? describe_rule(dump, i, error) : describe_group(dump, i, error);
        if (!ok) {
            return false;
        }
        print_out(dump);
    }
    fputs(dump->json ? "]}\n" : "", stdout);
    if (!as_rules) {
        inputs_note_unmatched(&dump->inputs);
    }
    return true;
}

static bool dump_file(struct dump_command *dump, const char *path, struct error *error)
{
    if (!inputs_load(&dump->inputs, path, error)) {
        return false;
    }
    if (!dump->inputs.kind) {
        return print_art(dump, error);
    }
    if (!dump->inputs.kind->dump(&dump->inputs, dump->json, &dump->out, error)) {
        return false;
    }
    print_out(dump);
    return true;
}

static int read_options(struct dump_command *dump, int argc, char **argv)
{
    static const struct option options[] = {
        {"help", no_argument, NULL, 'h'},
        {"json", no_argument, NULL, 'j'},
        INPUTS_OPTIONS,
        MONO_DUMP_OPTIONS,
        {0},
    };

    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h') {
            dump->help = true;
            return TOOL_OK;
        }
        if (option == 'j') {
            dump->json = true;
            continue;
        }
        int status = inputs_take_option(&dump->inputs, option, argv);
        if (status != TOOL_OK) {
            return status;
        }
    }
    if (argc - optind != 1) {
        return tool_wrong_usage("dump takes one profile, and was given %d", argc - optind);
    }
    return TOOL_OK;
}

int dump_main(int argc, char **argv)
{
    struct dump_command dump = {0};
    struct error error;
    int status = read_options(&dump, argc, argv);

    if (dump.help) {
        fputs(help, stdout);
    } else if (status == TOOL_OK && !dump_file(&dump, argv[optind], &error)) {
        status = tool_failed(&error);
    }
    tool_inputs_fini(&dump.inputs);
    items_fini(&dump.items);
    buffer_fini(&dump.out);
    return status;
}
