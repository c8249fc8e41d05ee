#include "merge/expectation.h"

#include <libdeflate.h>
#include <stdio.h>

/* In the order of the text. */
enum part {
    PART_SAMPLES,
    PART_CODE,
    PART_OPTIONS,
    PART_FILES,
    PART_BASELINE,
    PART_COUNT
};

enum {
    PART_DIGITS = 4
};

static uint32_t add_text(uint32_t crc, const char *text)
{
    return libdeflate_crc32(crc, text, strlen(text) + 1);
}

static uint32_t add_number(uint32_t crc, int64_t number)
{
    char digits[24];

    (void)snprintf(digits, sizeof digits, "%lld", (long long)number);
    return add_text(crc, digits);
}

/*
 * A question does not know the names of rare packages, so only those count that the options name.
 * The checksums are added up, since the order of the columns follows the names too.
 */
static uint32_t sum_samples(const struct inputs *inputs, const struct merge_counts *counts)
{
    const struct stream_kind *kind = inputs->kind;
    uint32_t sum = 0;

    for (size_t i = 0; i < counts->columns.count; i++) {
        const struct column *column = &counts->columns.at[i];
        const struct package *package = &counts->packages.at[column->package];
        uint32_t crc = add_number(column->dex.checksum, package->devices);
        if (kind->names_package && kind->names_package(inputs->options, package->name)) {
            crc = add_text(crc, package->name);
        }
        sum += stream_kind_crc(kind, crc, buffer_span(&column->tally));
    }
    return sum;
}

static uint32_t sum_code(const struct inputs *inputs)
{
    uint32_t crc = 0;

    for (size_t i = 0; i < inputs->own_files; i++) {
        const struct dex_file_row *file = &inputs->code.files.at[i];
        crc = add_text(crc, file->entry);
        crc = add_text(crc, file->jar);
        crc = add_text(crc, file->role);
        crc = add_text(crc, file->mapping);
    }
    return crc;
}

/* A file counts by its content alone, whatever its name and wherever it came from. */
/* NOLINTNEXTLINE(misc-no-recursion): only as deep as the options that we wrote */
static void add_option(const cJSON *value, const char *key, uint32_t parts[PART_COUNT])
{
    const char *content = json_member_text(value, "sha256");
    uint32_t *part = &parts[content ? PART_FILES : PART_OPTIONS];
    const cJSON *inner;

    if (content || cJSON_IsString(value)) {
        *part = add_text(add_text(*part, key), content ? content : value->valuestring);
    } else if (json_is_number(value)) {
        *part = add_number(add_text(*part, key), (int64_t)(json_number_value(value) * SHARE_WHOLE));
    } else if (cJSON_IsTrue(value)) {
        *part = add_text(*part, key);
    } else {
        cJSON_ArrayForEach (inner, value) {
            add_option(inner, inner->string ? inner->string : key, parts);
        }
    }
}

struct expectation expectation_of(const struct inputs *inputs, const struct merge_counts *counts)
{
    uint32_t parts[PART_COUNT] = {
        [PART_SAMPLES] = sum_samples(inputs, counts), [PART_CODE] = sum_code(inputs)};
    cJSON *options = json_new();
    struct expectation expectation;

    options_write(inputs->options, options);
    add_option(options, "", parts);
    cJSON_Delete(options);
    for (size_t i = 0; i < inputs->kept_files.count; i++) {
        const struct kept_file *file = &inputs->kept_files.at[i];
        uint32_t *part = &parts[file->is_baseline ? PART_BASELINE : PART_SAMPLES];
        *part += libdeflate_crc32(add_text(0, file->name), file->content.data, file->content.size);
    }
    char *at = expectation.text + sprintf(expectation.text, "%lld-", (long long)counts->devices);
    for (size_t i = 0; i < PART_COUNT; i++) {
        at += sprintf(at, "%0*x", PART_DIGITS, (unsigned)(uint16_t)(parts[i] ^ parts[i] >> 16));
    }
    return expectation;
}

bool expectation_check(struct merge *merge, struct error *error)
{
    static const char *const changes[PART_COUNT] = {
        [PART_SAMPLES] = "The samples have",
        [PART_CODE] = "The registered code has",
        [PART_OPTIONS] = "The options have",
        [PART_FILES] = "A denylist, a rule file or a given baseline has",
        [PART_BASELINE] = "The result that the margins compare with has",
    };
    const char *expected = merge->inputs.options->expect;

    if (!expected) {
        return true;
    }
    size_t digits = strspn(expected, "0123456789");
    const char *then = expected + digits + (expected[digits] == '-');
    size_t size = strspn(then, "0123456789abcdef");
    if (digits == 0 || expected[digits] != '-' || size != (size_t)PART_COUNT * PART_DIGITS ||
        then[size]) {
        return error_set(error, ERROR_INVALID, "expect: must be as `fleetprof what-if` printed it");
    }
    struct expectation actual = expectation_of(&merge->inputs, &merge->counts);
    const char *now = strchr(actual.text, '-') + 1;
    bool same_devices = strncmp(expected, actual.text, digits + 1) == 0;

    if (!same_devices) {
        merge_warn(merge,
                   "The samples have changed since the figures were printed: the number of "
                   "devices was %.*s, and is %lld.",
                   (int)digits, expected, (long long)merge->counts.devices);
    }
    for (size_t i = same_devices ? PART_SAMPLES : PART_SAMPLES + 1; i < PART_COUNT; i++) {
        if (memcmp(then + i * PART_DIGITS, now + i * PART_DIGITS, PART_DIGITS) != 0) {
            merge_warn(merge, "%s changed since the figures were printed.", changes[i]);
        }
    }
    return true;
}
