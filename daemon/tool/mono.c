/* All that the tool knows of Mono: it filters a profile and lists it, as aprofutil does. */
#include "tool/mono.h"

#include <getopt.h>

#include "base/json.h"
#include "base/utf8.h"
#include "mono/key.h"
#include "tool/commands.h"
#include "tool/inputs.h"

enum {
    LIST_COUNT = MONO_SUMMARY
};

static const char *const headings[LIST_COUNT] = {"Modules", "Types", "Methods"};
static const char *const json_keys[LIST_COUNT] = {"modules", "types", "methods"};

void mono_choice_fini(struct mono_choice *choice)
{
    for (int option = 0; option < MONO_OPTION_COUNT; option++) {
        vec_free(&choice->patterns.of[option]);
    }
}

static int take_pattern(struct mono_choice *choice, enum mono_option option)
{
    struct mono_filter filter;
    struct error error;

    if (!vec_push(&choice->patterns.of[option], optarg)) {
        return tool_out_of_memory();
    }
    /* Compiling it now makes a bad pattern wrong usage. */
    bool ok = mono_filter_init(&filter, &choice->patterns, &error);
    mono_filter_fini(&filter);
    return ok ? TOOL_OK : tool_wrong_usage("%s", error.message);
}

int mono_choice_take(struct mono_choice *choice, int option, char **argv)
{
    if (option < MONO_PATTERN_OPTION) {
        return tool_wrong_option(option, argv);
    }
    if (option >= MONO_SECTION_OPTION) {
        choice->sections |= 1U << (option - MONO_SECTION_OPTION);
        return TOOL_OK;
    }
    choice->filters = true;
    if (option < MONO_SKIP_COUNT_OPTION) {
        return take_pattern(choice, option - MONO_PATTERN_OPTION);
    }
    bool takes = option == MONO_TAKE_COUNT_OPTION;
    if (!*optarg || optarg[strspn(optarg, "0123456789")]) {
        return tool_wrong_usage("--%s-count needs a whole number", takes ? "take" : "skip");
    }
    if (takes) {
        choice->has_take_count = true;
        choice->take_count = strtoul(optarg, NULL, 10);
    } else {
        choice->skip_count = strtoul(optarg, NULL, 10);
    }
    return TOOL_OK;
}

bool mono_choice_check(const struct tool_inputs *inputs, struct error *error)
{
    if (inputs->kind == &tool_mono) {
        return true;
    }
    if (inputs->mono_choice.filters) {
        return error_set(error, ERROR_INVALID,
                         "%s: the --filter, --skip and --take options are for a Mono profile",
                         inputs->name);
    }
    if (inputs->mono_choice.sections) {
        return error_set(error, ERROR_INVALID, "only a Mono profile has sections to choose among");
    }
    return true;
}

bool mono_refuse_format(struct error *error)
{
    return error_set(error, ERROR_INVALID,
                     "--format aprof is for a Mono profile, which has no other format; dump "
                     "lists one as text");
}

static bool apply_choice(struct mono_profile *profile, const struct mono_choice *choice,
                         struct error *error)
{
    struct spans *methods = &profile->methods;
    struct mono_filter filter;
    bool ok = mono_filter_init(&filter, &choice->patterns, error);

    if (ok) {
        ok = mono_filter_apply(&filter, profile, error);
    }
    mono_filter_fini(&filter);
    size_t skipped = MIN(choice->skip_count, methods->count);
    methods->count =
        MIN(methods->count - skipped, choice->has_take_count ? choice->take_count : SIZE_MAX);
    for (size_t i = 0; i < methods->count; i++) {
        methods->at[i] = methods->at[skipped + i];
    }
    return ok;
}

static bool shows(unsigned sections, int section)
{
    return sections == 0 || sections & 1U << section;
}

static size_t count_of(const struct mono_profile *profile, int list)
{
    return (size_t[]){profile->modules.count, profile->types.count, profile->methods.count}[list];
}

/* As aprofutil lists it. Returns NULL if memory runs out. */
static const char *item_text(const struct mono_profile *profile, int list, size_t at,
                             struct buffer *text)
{
    text->size = 0;
    if (list == MONO_MODULES) {
        buffer_printf(text, "%s %s", profile->modules.at[at].mvid, profile->modules.at[at].name);
    } else if (list == MONO_TYPES) {
        mono_append_type(profile->types.at[at], text);
    } else {
        mono_append_method(profile->methods.at[at], text);
    }
    return buffer_string(text);
}

static bool dump_text(const struct mono_profile *profile, const size_t *totals, unsigned sections,
                      struct buffer *out, struct error *error)
{
    struct buffer text = {0};

    for (int list = 0; list < LIST_COUNT; list++) {
        if (!shows(sections, list)) {
            continue;
        }
        buffer_printf(out, "%s:\n", headings[list]);
        for (size_t i = 0; i < count_of(profile, list); i++) {
            const char *line = item_text(profile, list, i, &text);
            if (!line) {
                buffer_fini(&text);
                return error_no_memory(error);
            }
            buffer_u8(out, '\t');
            utf8_append_printable(out, line);
            buffer_u8(out, '\n');
        }
    }
    buffer_text(out, shows(sections, MONO_SUMMARY) ? "Summary:\n" : "");
    for (int list = 0; shows(sections, MONO_SUMMARY) && list < LIST_COUNT; list++) {
        size_t count = count_of(profile, list);
        buffer_printf(out, "\t%s:%*zu", headings[list], 18 - (int)strlen(headings[list]), count);
        buffer_printf(out, count == totals[list] ? "\n" : "  (of %zu)\n", totals[list]);
    }
    buffer_fini(&text);
    return buffer_check(out, error);
}

static void describe_item(const struct mono_profile *profile, int list, size_t at,
                          struct buffer *text, cJSON *entry)
{
    if (list == MONO_MODULES) {
        json_text(entry, "name", profile->modules.at[at].name);
        json_text(entry, "mvid", profile->modules.at[at].mvid);
        return;
    }
    const struct spans *keys = list == MONO_TYPES ? &profile->types : &profile->methods;
    json_text(entry, "name", item_text(profile, list, at, text));
    json_text(entry, "module", mono_module_of(keys->at[at]));
}

static bool dump_json(const struct mono_profile *profile, unsigned sections, struct buffer *out,
                      struct error *error)
{
    cJSON *document = json_new();
    struct buffer text = {0};

    json_text(document, "kind", "mono");
    cJSON *summary = json_object(document, "summary");
    for (int list = 0; list < LIST_COUNT; list++) {
        cJSON *items = shows(sections, list) ? json_array(document, json_keys[list]) : NULL;
        for (size_t i = 0; items && i < count_of(profile, list); i++) {
            describe_item(profile, list, i, &text, json_object(items, NULL));
        }
        json_integer(summary, json_keys[list], (int64_t)count_of(profile, list));
    }
    bool ok = text.failed ? error_no_memory(error) : json_render(document, false, out, error);
    cJSON_Delete(document);
    buffer_fini(&text);
    return ok;
}

static bool read_profile(const struct tool_inputs *inputs, struct mono_profile *profile,
                         struct error *error)
{
    if (!mono_read(profile, inputs->content.bytes, tool_limits.inflated_bytes, error)) {
        return error_wrap(error, "%s", inputs->name);
    }
    return true;
}

struct mono_listing {
    struct mono_profile whole;
    struct buffer file; /* that convert would write */
    struct mono_profile filtered;
};

static bool list_profile(struct mono_listing *listing, const struct tool_inputs *inputs, bool json,
                         struct buffer *out, struct error *error)
{
    const struct mono_choice *choice = &inputs->mono_choice;
    struct mono_profile *profile = &listing->whole;

    if (!read_profile(inputs, profile, error)) {
        return false;
    }
    size_t totals[] = {profile->modules.count, profile->types.count, profile->methods.count};
    /* Writing and reading it back drops the types and modules that only dropped methods needed. */
    if (choice->filters) {
        if (!apply_choice(profile, choice, error)) {
            return false;
        }
        if (!mono_write(profile, &listing->file, error)) {
            return false;
        }
        profile = &listing->filtered;
        if (!mono_read(profile, buffer_span(&listing->file), MONO_TRUSTED, error)) {
            return false;
        }
    }
    return json ? dump_json(profile, choice->sections, out, error)
                : dump_text(profile, totals, choice->sections, out, error);
}

static bool dump(const struct tool_inputs *inputs, bool json, struct buffer *out,
                 struct error *error)
{
    struct mono_listing listing = {0};
    bool ok = list_profile(&listing, inputs, json, out, error);

    mono_profile_fini(&listing.filtered);
    buffer_fini(&listing.file);
    mono_profile_fini(&listing.whole);
    return ok;
}

static bool rewrite_profile(struct mono_profile *profile, const struct tool_inputs *inputs,
                            struct buffer *out, struct error *error)
{
    if (!read_profile(inputs, profile, error)) {
        return false;
    }
    if (inputs->mono_choice.filters) {
        size_t before = profile->methods.count;
        if (!apply_choice(profile, &inputs->mono_choice, error)) {
            return false;
        }
        tool_note("kept %zu of %zu methods", profile->methods.count, before);
    }
    return mono_write(profile, out, error);
}

static bool convert(const struct tool_inputs *inputs, const char *format, struct buffer *out,
                    struct error *error)
{
    struct mono_profile profile = {0};

    if (strcmp(format, MONO_FORMAT) != 0) {
        return mono_refuse_format(error);
    }
    bool ok = rewrite_profile(&profile, inputs, out, error);
    mono_profile_fini(&profile);
    return ok;
}

static bool is_mono(struct span content)
{
    return span_has_prefix(content, MONO_MAGIC);
}

const struct tool_kind tool_mono = {is_mono, dump, convert};
