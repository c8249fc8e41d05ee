#include "tool/mono.h"

#include <getopt.h>

#include "base/json.h"
#include "base/utf8.h"
#include "mono/key.h"
#include "tool/commands.h"

enum {
    LIST_COUNT = 3 /* the sections before the summary */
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
    bool ok = mono_filter_init(&filter, &choice->patterns, &error);
    mono_filter_fini(&filter);
    return ok ? TOOL_OK : tool_wrong_usage("%s", error.message);
}

int mono_choice_take(struct mono_choice *choice, int option, char **argv)
{
    if (option < MONO_PATTERN_OPTION) {
        return tool_wrong_option(option, argv);
    }
    choice->given = true;
    if (option < MONO_SKIP_COUNT_OPTION) {
        return take_pattern(choice, option - MONO_PATTERN_OPTION);
    }
    bool takes = option == MONO_TAKE_COUNT_OPTION;
    if (!*optarg || optarg[strspn(optarg, "0123456789")]) {
        return tool_wrong_usage("--%s-count needs a whole number", takes ? "take" : "skip");
    }
    choice->has_take_count |= takes;
    *(takes ? &choice->take_count : &choice->skip_count) = strtoul(optarg, NULL, 10);
    return TOOL_OK;
}

static bool apply_choice(struct mono_profile *profile, const struct mono_choice *choice,
                         struct error *error)
{
    struct spans *methods = &profile->methods;
    struct mono_filter filter;
    bool ok = mono_filter_init(&filter, &choice->patterns, error) &&
              mono_filter_apply(&filter, profile, error);
    size_t skipped = MIN(choice->skip_count, methods->count);

    mono_filter_fini(&filter);
    methods->count =
        MIN(methods->count - skipped, choice->has_take_count ? choice->take_count : SIZE_MAX);
    for (size_t i = 0; i < methods->count; i++) {
        methods->at[i] = methods->at[skipped + i];
    }
    return ok;
}

bool mono_convert(struct mono_profile *profile, const struct mono_choice *choice,
                  struct buffer *out, struct error *error)
{
    size_t before = profile->methods.count;

    if (choice->given && !apply_choice(profile, choice, error)) {
        return false;
    }
    if (choice->given) {
        tool_note("kept %zu of %zu methods", profile->methods.count, before);
    }
    return mono_write(profile, out, error);
}

static size_t count_of(const struct mono_profile *profile, int list)
{
    return (size_t[]){profile->modules.count, profile->types.count, profile->methods.count}[list];
}

/* As aprofutil lists it. NULL when memory runs out. */
static const char *item_text(const struct mono_profile *profile, int list, size_t at,
                             struct buffer *text)
{
    text->size = 0;
    if (1 << list == MONO_MODULES) {
        buffer_printf(text, "%s %s", profile->modules.at[at].mvid, profile->modules.at[at].name);
    } else if (1 << list == MONO_TYPES) {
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
        if (!(sections & 1U << list)) {
            continue;
        }
        buffer_printf(out, "%s:\n", headings[list]);
        for (size_t i = 0; i < count_of(profile, list) && item_text(profile, list, i, &text); i++) {
            buffer_u8(out, '\t');
            utf8_append_printable(out, buffer_string(&text));
            buffer_u8(out, '\n');
        }
    }
    buffer_text(out, sections & MONO_SUMMARY ? "Summary:\n" : "");
    for (int list = 0; sections & MONO_SUMMARY && list < LIST_COUNT; list++) {
        size_t count = count_of(profile, list);
        buffer_printf(out, "\t%s:%*zu", headings[list], 18 - (int)strlen(headings[list]), count);
        buffer_printf(out, count == totals[list] ? "\n" : "  (of %zu)\n", totals[list]);
    }
    bool ok = buffer_check(&text, error) && buffer_check(out, error);
    buffer_fini(&text);
    return ok;
}

static void describe_item(const struct mono_profile *profile, int list, size_t at,
                          struct buffer *text, cJSON *entry)
{
    if (1 << list == MONO_MODULES) {
        json_text(entry, "name", profile->modules.at[at].name);
        json_text(entry, "mvid", profile->modules.at[at].mvid);
        return;
    }
    const struct spans *keys = 1 << list == MONO_TYPES ? &profile->types : &profile->methods;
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
        cJSON *items = sections & 1U << list ? json_array(document, json_keys[list]) : NULL;
        for (size_t i = 0; items && i < count_of(profile, list); i++) {
            describe_item(profile, list, i, &text, json_object(items, NULL));
        }
        json_integer(summary, json_keys[list], (int64_t)count_of(profile, list));
    }
    bool ok = buffer_check(&text, error) && json_render(document, false, out, error);
    cJSON_Delete(document);
    buffer_fini(&text);
    return ok;
}

bool mono_dump(struct mono_profile *profile, const struct mono_choice *choice, unsigned sections,
               bool json, struct buffer *out, struct error *error)
{
    size_t totals[] = {profile->modules.count, profile->types.count, profile->methods.count};
    struct mono_profile written = {0};
    struct buffer file = {0};

    /* Under a choice, this shows just what convert would write. */
    bool ok = !choice->given ||
              (apply_choice(profile, choice, error) && mono_write(profile, &file, error) &&
               mono_read(&written, buffer_span(&file), MONO_TRUSTED, error));
    profile = choice->given ? &written : profile;
    sections = sections ? sections : MONO_MODULES | MONO_TYPES | MONO_METHODS | MONO_SUMMARY;
    ok = ok && (json ? dump_json(profile, sections, out, error)
                     : dump_text(profile, totals, sections, out, error));
    mono_profile_fini(&written);
    buffer_fini(&file);
    return ok;
}
