#include "daemon/merge/toy.h"

#include "base/clock.h"
#include "base/log.h"
#include "merge/counting.h"
#include "tally/named_counts.h"

struct toy_counting {
    struct inputs inputs;
    struct merge_counts counts;
};

struct rig rig;
static struct error error;
static cJSON *documents;
static VEC(struct merge_options *) all_options;
static VEC(struct toy_counting *) countings;

void toy_start(void)
{
    log_set_level(LOG_LEVEL_ERROR);
    rig_init(&rig);
    documents = cJSON_CreateArray();
}

void toy_finish(void)
{
    for (size_t i = 0; i < countings.count; i++) {
        merge_counts_fini(&countings.at[i]->counts);
        inputs_fini(&countings.at[i]->inputs);
    }
    for (size_t i = 0; i < all_options.count; i++) {
        options_free(all_options.at[i]);
    }
    vec_free(&countings);
    vec_free(&all_options);
    cJSON_Delete(documents);
    rig_fini(&rig);
}

static char *swap_quotes(char *text, char from, char to)
{
    for (char *at = strchr(text, from); at; at = strchr(at, from)) {
        *at = to;
    }
    return text;
}

static cJSON *parse(struct span text)
{
    cJSON *document;

    ASSERT_OK(json_parse(text, &document, &error));
    return json_add(documents, NULL, document);
}

cJSON *toy_parse(const char *members)
{
    return parse(span_of_text(swap_quotes(TEXT("{%s}", members), '\'', '"')));
}

const char *toy_pick(const cJSON *object, const char *keys)
{
    const char *values = NULL;

    for (char *rest = TEXT("%s", keys); rest;) {
        const cJSON *value = cJSON_GetObjectItem(object, strsep(&rest, " "));
        char *printed = cJSON_PrintUnformatted(value);
        const char *text = printed ? swap_quotes(printed, '"', '\'') : "-";
        text = cJSON_IsString(value) ? value->valuestring : text;
        values = values ? TEXT("%s|%s", values, text) : TEXT("%s", text);
        free(printed);
    }
    return values;
}

const char *toy_try(struct upload upload)
{
    rig_try(&rig, &upload, 1);
    const char *text = upload.ok ? toy_pick(parse(buffer_span(&upload.answer)),
                                            "kind samples changed_samples dropped_samples worker")
                                 : TEXT("%s", upload.error.message);
    buffer_fini(&upload.answer);
    return text;
}

void toy_send(const char *build, const char *device, const char *package, const char *file)
{
    struct upload upload = rig_upload(device, span_of_text(file));

    upload.build = build;
    upload.package = package;
    rig_send(&rig, &upload, 1);
}

struct merge_options *toy_options(const char *members)
{
    struct merge_options *options;

    const cJSON *object = toy_parse(members);
    ASSERT_OK(options_read(&options, object, object, &error));
    REQUIRE(vec_push(&all_options, options));
    return options;
}

cJSON *toy_merge(const char *options, int64_t min_package_devices)
{
    struct merge_request request = {.options = toy_options(options),
                                    .min_package_devices = min_package_devices,
                                    .actor = "tester"};
    struct buffer text = {0};

    ASSERT_OK(merge_run(rig.store, &request, &text, &error));
    cJSON *report = parse(buffer_span(&text));
    buffer_fini(&text);
    return report;
}

static bool count(struct tx *tx, void *context, struct error *failure)
{
    struct toy_counting *counting = context;

    if (!inputs_read(&counting->inputs, tx, 1, failure)) {
        return false;
    }
    return count_merge(&counting->counts, tx, &counting->inputs, clock_now(), failure);
}

const struct merge_counts *toy_count(const char *options)
{
    struct toy_counting *counting = arena_array(&rig.arena, 1, sizeof *counting);

    *counting = (struct toy_counting){.inputs = inputs_for(toy_options(options))};
    REQUIRE(vec_push(&countings, counting));
    ASSERT_OK(store_read(rig.store, count, counting, &error));
    return &counting->counts;
}

const char *toy_columns(const struct merge_counts *counts)
{
    const char *text = "";

    for (size_t i = 0; i < counts->columns.count; i++) {
        const struct column *column = &counts->columns.at[i];
        struct named_reader reader = named_reader_open(buffer_span(&column->tally));
        text = TEXT("%s%.*s:%s(%d)", text, (int)key_base_size(column->key), column->key,
                    counts->packages.at[column->package].name, (int)column->samples);
        while (named_reader_next(&reader)) {
            text = TEXT("%s %s=%d", text, (const char *)reader.row.key.data, (int)reader.row.votes);
        }
        ASSERT_OK(named_reader_close(&reader, true, &error));
        text = TEXT("%s; ", text);
    }
    return text;
}
