/* Prints one group at a time, so that a profile of any size takes the memory of its largest. */
#include <getopt.h>
#include <stdio.h>

#include "base/json.h"
#include "base/utf8.h"
#include "tool/commands.h"
#include "tool/costs.h"
#include "tool/describe.h"
#include "tool/inputs.h"
#include "tool/output.h"

static const char help[] =
    "Usage: fleetprof-tool dump [OPTION]... IN\n"
    "Shows all that a profile holds, with names for the dex files given.\n" INPUTS_HELP
    "  --json             print JSON\n"
    "  --list-unmatched   list the lines of a text profile that matched nothing\n\n" MONO_HELP
    "  --modules, --types, --methods, --summary\n"
    "                     show only these sections\n";

struct dump {
    bool json;
    bool list_unmatched;
    bool help;
    unsigned mono_sections;
    struct inputs inputs;
    struct items items;
    struct buffer out;
};

static bool describe_group(struct dump *dump, size_t index, struct error *error)
{
    const struct group *group = &dump->inputs.profile.groups.at[index];
    const struct named_dex *dex = dex_set_find(&dump->inputs.code, group->dex);
    struct named_items source = {&dump->inputs.code, dex ? &dex->dex : NULL, &dump->items};

    return profile_load(&dump->inputs.profile, index, &dump->items, error) &&
           (dump->json ? describe_as_json : describe_as_text)(group, &source, &dump->out, error);
}

static bool describe_rule(struct dump *dump, size_t index, struct error *error)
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

static void print_heading(const struct dump *dump, const char *parts, size_t count)
{
    int number = dump->inputs.profile.version;
    const char *kind = dump->inputs.rules                ? "text"
                       : number == PROFILE_VERSION_NONE  ? "empty"
                       : profile_version_is_boot(number) ? "boot"
                                                         : "regular";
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

static bool print_art(struct dump *dump, struct error *error)
{
    /* Without code to resolve it against, a text profile is just its rules. */
    bool as_rules = dump->inputs.rules && dump->inputs.code.count == 0;
    size_t count = as_rules ? rules_count(dump->inputs.rules) : dump->inputs.profile.groups.count;

    print_heading(dump, as_rules ? "rules" : "groups", count);
    for (size_t i = 0; i < count; i++) {
        dump->out.size = 0;
        buffer_text(&dump->out, dump->json && i > 0 ? "," : "");
        if (!(as_rules ? describe_rule : describe_group)(dump, i, error) ||
            !output_write("-", buffer_span(&dump->out), error)) {
            return false;
        }
    }
    fputs(dump->json ? "]}\n" : "", stdout);
    if (!as_rules) {
        inputs_note_unmatched(&dump->inputs, dump->list_unmatched);
    }
    return true;
}

static bool print_all(struct dump *dump, struct error *error)
{
    struct inputs *inputs = &dump->inputs;
    bool ok;

    if (inputs->is_mono) {
        ok = mono_dump(&inputs->mono, &inputs->mono_choice, dump->mono_sections, dump->json,
                       &dump->out, error);
    } else if (dump->mono_sections) {
        return error_set(error, ERROR_INVALID, "only a Mono profile has sections to choose among");
    } else if (inputs->is_recording) {
        ok = costs_dump(&inputs->recording, dump->json, &dump->out, error);
    } else {
        return print_art(dump, error);
    }
    return ok && output_write("-", buffer_span(&dump->out), error);
}

static int read_options(struct dump *dump, int argc, char **argv)
{
    static const struct option options[] = {
        {"apk", required_argument, NULL, 'a'},
        {"help", no_argument, NULL, 'h'},
        {"json", no_argument, NULL, 'j'},
        {"list-unmatched", no_argument, NULL, 'l'},
        {"mapping", required_argument, NULL, 'm'},
        {"methods", no_argument, NULL, MONO_METHODS},
        {"modules", no_argument, NULL, MONO_MODULES},
        {"summary", no_argument, NULL, MONO_SUMMARY},
        {"types", no_argument, NULL, MONO_TYPES},
        MONO_OPTIONS,
        {0},
    };
    int status;

    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        switch (option) {
        case 'a':
            if (!vec_push(&dump->inputs.apks, optarg)) {
                return tool_out_of_memory();
            }
            break;
        case 'h':
            dump->help = true;
            return TOOL_OK;
        case 'j':
            dump->json = true;
            break;
        case 'l':
            dump->list_unmatched = true;
            break;
        case 'm':
            dump->inputs.mapping_path = optarg;
            break;
        case MONO_MODULES:
        case MONO_TYPES:
        case MONO_METHODS:
        case MONO_SUMMARY:
            dump->mono_sections |= (unsigned)option;
            break;
        default:
            status = mono_choice_take(&dump->inputs.mono_choice, option, argv);
            if (status != TOOL_OK) {
                return status;
            }
        }
    }
    return argc - optind == 1
               ? TOOL_OK
               : tool_wrong_usage("dump takes one profile, and was given %d", argc - optind);
}

int dump_main(int argc, char **argv)
{
    struct dump dump = {0};
    struct error error;
    int status = read_options(&dump, argc, argv);

    if (dump.help) {
        fputs(help, stdout);
    } else if (status == TOOL_OK &&
               !(inputs_load(&dump.inputs, argv[optind], &error) && print_all(&dump, &error))) {
        status = tool_failed(&error);
    }
    inputs_fini(&dump.inputs);
    items_fini(&dump.items);
    buffer_fini(&dump.out);
    return status;
}
