#include "art/options.h"

static bool read_special_package(const struct field *field, const cJSON *value, struct arena *arena,
                                 void *target, struct error *error)
{
    static const struct field percentage = {.type = &field_share, .most = 100};
    struct special_package *special = target;
    const char *text = cJSON_GetStringValue(value);
    const char *colon = text ? strrchr(text, ':') : NULL;
    cJSON number = {.type = cJSON_Number};
    char *end = NULL;

    (void)field;
    /* strtod() takes more spellings than these. */
    if (colon && colon > text && colon[1] && !colon[1 + strspn(colon + 1, "0123456789.")]) {
        number.valuedouble = strtod(colon + 1, &end);
    }
    if (!end || *end) {
        return error_set(error, ERROR_INVALID,
                         "must be NAME:P with a percentage, such as android:50");
    }
    if (!field_share.read(&percentage, &number, arena, &special->threshold, error)) {
        return error_wrap(error, "%.200s", text);
    }
    special->name = arena_copy(arena, text, (size_t)(colon - text));
    return special->name ? true : error_no_memory(error);
}

static bool read_special_packages(const struct field *field, const cJSON *value,
                                  struct arena *arena, void *target, struct error *error)
{
    static const struct field_type one = {.read = read_special_package};
    struct special_packages *specials = target;
    void *elements;

    (void)field;
    bool ok = fields_read_list(&one, sizeof *specials->at, value, arena, &elements,
                               &specials->count, error);
    specials->at = elements;
    return ok;
}

static void write_special_packages(const struct field *field, const void *source, cJSON *object)
{
    const struct special_packages *specials = source;
    cJSON *array = json_array(object, field->name);

    for (size_t i = 0; i < specials->count; i++) {
        json_printf(array, NULL, "%s:%g", specials->at[i].name,
                    share_percent(specials->at[i].threshold));
    }
}

static const struct field_type field_special_packages = {
    .read = read_special_packages, .write = write_special_packages, .is_list = true};

#define OUTPUT(member) .offset = offsetof(struct output_options, member)
#define OPTION(member) .offset = offsetof(struct art_options, member)

const struct field selection_option_fields[] = {
    {"method_threshold", &field_share, OUTPUT(method_threshold), .most = 100, .initial = NOT_SET,
     .value_name = "P", .group = GROUP_BOOT_SELECTION, .only_for = KIND_BOOT,
     .help = "a method needs this percentage of the top method's votes (default: 10, or 0 with a "
             "budget and for system server's jars)"},
    {"class_threshold", &field_share, OUTPUT(class_threshold), .most = 100, .initial = NOT_SET,
     .value_name = "P", .group = GROUP_BOOT_SELECTION, .only_for = KIND_BOOT,
     .help = "a class that is not clean needs this percentage of the top class's votes (default: "
             "10, or 0 for system server's jars)"},
    {"clean_class_threshold", &field_share, OUTPUT(clean_class_threshold), .most = 100,
     .initial = 5 * SHARE_PERCENT, .value_name = "P", .group = GROUP_BOOT_SELECTION,
     .only_for = KIND_BOOT, .help = "a clean class needs this percentage of the top class's votes"},
    {"preloaded_class_threshold", &field_share, OUTPUT(preloaded_class_threshold), .most = 100,
     .initial = NOT_SET, .value_name = "P", .group = GROUP_BOOT_SELECTION, .only_for = KIND_BOOT,
     .help = "a class needs this percentage of the top class's votes to be preloaded (default: 10, "
             "or 0 with a budget)"},
    {"budget_methods", &field_integer, OUTPUT(budget_methods), .most = INT32_MAX,
     .initial = NOT_SET, .value_name = "N", .group = GROUP_ART_SELECTION,
     .replaces = "method_threshold",
     .help = "fill the profile with the most used methods, up to this many"},
    {"budget_bytes", &field_size, OUTPUT(budget_bytes), .most = UINT32_MAX, .initial = NOT_SET,
     .value_name = "SIZE", .group = GROUP_ART_SELECTION, .replaces = "method_threshold",
     .help = "fill the profile with the most used methods, up to this much dex code"},
    {"budget_preloaded", &field_integer, OUTPUT(budget_preloaded), .most = INT32_MAX,
     .initial = NOT_SET, .value_name = "N", .group = GROUP_BOOT_SELECTION, .only_for = KIND_BOOT,
     .replaces = "preloaded_class_threshold",
     .help = "fill preloaded-classes with the most used classes, up to this many"},
    {"special_package", &field_special_packages, OUTPUT(special_packages), .value_name = "NAME:P",
     .group = GROUP_BOOT_SELECTION, .only_for = KIND_BOOT,
     .help = "what this package used needs only P percent of the top item's votes"},
    {"special_package_share", &field_special_packages, OUTPUT(special_shares),
     .value_name = "NAME:P", .group = GROUP_BOOT_SELECTION, .only_for = KIND_BOOT,
     .help = "select what this package used on P percent of its own devices"},
    {"preloaded_classes_denylist", &field_file, OUTPUT(denylist), .value_name = "FILE",
     .group = GROUP_BOOT_SELECTION, .only_for = KIND_BOOT,
     .help = "never preload these classes; an empty file, such as /dev/null, means none (default: "
             "stored:denylist, if there is one)"},
    {"upgrade_startup_to_hot", &field_bool, OUTPUT(upgrade_startup_to_hot), .initial = true,
     .value_name = "true|false", .group = GROUP_BOOT_SELECTION, .only_for = KIND_BOOT,
     .help = "mark each startup method as hot too"},
    {"jars", &field_texts, OUTPUT(jars), .value_name = "GLOB", .group = GROUP_ART_SELECTION,
     .help = "select from these jars only (default: all but the mainline jars)"},
    {"skip_jars", &field_texts, OUTPUT(skip_jars), .value_name = "GLOB",
     .group = GROUP_ART_SELECTION, .help = "select nothing from these jars"},
    {"min_package_share", &field_share, OUTPUT(min_package_share), .most = 100, .value_name = "P",
     .group = GROUP_BOOT_SELECTION, .only_for = KIND_BOOT,
     .help = "an item also needs votes from this percentage of the packages"},
    {"always_package", &field_texts, OUTPUT(always_packages), .value_name = "NAME",
     .group = GROUP_BOOT_SELECTION, .only_for = KIND_BOOT,
     .help = "select all that this package used, however few votes it has"},
    {"min_device_share", &field_share, OUTPUT(min_device_share), .most = 100, .value_name = "P",
     .group = GROUP_APP_SELECTION, .only_for = KIND_REGULAR,
     .help = "an item needs votes from this percentage of the app's devices"},
    {"hot_threshold", &field_share, OUTPUT(letter_thresholds[0]), .most = 100, .value_name = "P",
     .group = GROUP_ART_SELECTION,
     .help = "mark a method hot (H) only if this percentage of its votes say so"},
    {"startup_threshold", &field_share, OUTPUT(letter_thresholds[1]), .most = 100,
     .value_name = "P", .group = GROUP_ART_SELECTION,
     .help = "mark a method as run at startup (S) only if this percentage of its votes say so"},
    {"post_startup_threshold", &field_share, OUTPUT(letter_thresholds[2]), .most = 100,
     .value_name = "P", .group = GROUP_ART_SELECTION,
     .help = "mark a method as run after startup (P) only if this percentage of its votes say so"},
    {"receiver_threshold", &field_share, OUTPUT(receiver_threshold), .most = 100, .value_name = "P",
     .group = GROUP_ART_SELECTION,
     .help = "keep a receiver or marker at a call site only if it has this percentage of the "
             "method's hot votes"},
    {"include", &field_files, OUTPUT(include), .value_name = "FILE", .group = GROUP_ART_SELECTION,
     .help = "select what these text rules name, whatever its votes"},
    {"exclude", &field_files, OUTPUT(exclude), .value_name = "FILE", .group = GROUP_ART_SELECTION,
     .help = "leave out what these text rules name, even if --include names it"},
    {"restrict", &field_files, OUTPUT(restrictions), .value_name = "FILE",
     .group = GROUP_ART_SELECTION,
     .help = "select only from what these text rules name; a class's line covers its methods too"},
    {"baseline", &field_file, OUTPUT(baseline), .value_name = "FILE", .group = GROUP_ART_SELECTION,
     .help = "the text profile that the margins and the gates compare with (default: the last "
             "result's)"},
    {"preloaded_baseline", &field_file, OUTPUT(preloaded_baseline), .value_name = "FILE",
     .group = GROUP_BOOT_SELECTION, .only_for = KIND_BOOT,
     .help = "the preloaded-classes that the margins and the gates compare with (default: the last "
             "result's)"},
    {"margin", &field_share, OUTPUT(margin), .most = 100, .value_name = "P",
     .group = GROUP_ART_SELECTION,
     .help = "an item of the baseline stays until it is this many percentage points below its "
             "threshold"},
    {"entry_margin", &field_share, OUTPUT(entry_margin), .most = 100, .value_name = "P",
     .group = GROUP_ART_SELECTION,
     .help =
         "an item that the baseline lacks must be this many percentage points above its threshold"},
    {"admit_costly", &field_share, OUTPUT(costly_share), .most = 100, .value_name = "P",
     .group = GROUP_ART_SELECTION,
     .help = "also select, as hot, every overload of each method with this percentage of the Java "
             "time that simpleperf measured (default: off)"},
    {0},
};

const struct field art_option_fields[] = {
    FIELDS_OF(stream_option_fields),
    {"boot_image_merge", &field_bool, MERGE_OPTION(boot_image_merge), .group = GROUP_STREAM,
     .help = "use the build's boot profiles, and not an app's"},
    FIELDS_OF(pooling_option_fields),
    FIELDS_OF(device_option_fields),
    {"event", &field_text, OPTION(event), .value_name = "NAME", .group = GROUP_SAMPLES,
     .help = "the simpleperf event to go by (default: the one that most devices recorded)"},
    FIELDS_OF(format_option_fields),
    {"inline_caches", &field_bool, OPTION(inline_caches), .group = GROUP_FILES,
     .help = "add inline caches to the text files"},
    {"dm", &field_bool, OPTION(dm), .group = GROUP_FILES, .only_for = KIND_REGULAR,
     .help = "for an app, also write a .dm file for each APK, which installs beside it"},
    {"", &field_inline, OPTION(own), .detail = selection_option_fields},
    {"outputs", &field_json, OPTION(named_outputs), .value_name = "FILE",
     .group = GROUP_ART_SELECTION,
     .help = "make several named selections, each in a folder of its name; FILE holds a JSON "
             "array or a configuration with one job, or is the array itself"},
    FIELDS_OF(change_option_fields),
    {"min_new_classes_percent_change", &field_integer, MERGE_OPTION(min_new_classes_percent),
     .most = 100, .initial = 2, .value_name = "T", .group = GROUP_PUBLISHING,
     .help = "publish if this percentage of the classes has changed, and at least 50"},
    {"min_matched_percent", &field_integer, OPTION(min_matched_percent), .most = 100, .initial = 75,
     .value_name = "T", .group = GROUP_PUBLISHING, .only_for = KIND_BOOT,
     .help = "hold a boot merge if, for any selected jar, a smaller percentage of the devices "
             "match it"},
    FIELDS_OF(gate_option_fields),
    {"max_coverage_loss", &field_share, OPTION(max_coverage_loss), .most = 100, .initial = NOT_SET,
     .value_name = "P", .group = GROUP_PUBLISHING,
     .help = "hold a result that covers over this many percentage points less of the votes than "
             "the baseline, or else the last result, does"},
    {0},
};
