/* Any bytes are refused as JSON or as settings, or give values in range that survive writing. */
#include "base/fields.h"
#include "fuzz/require.h"

struct inner {
    int64_t count;
};

struct settings {
    bool on;
    int64_t share;
    int64_t size;
    int64_t every;
    int64_t choice;
    const char *label;
    struct strings texts;
    struct inner nested;
    struct inner flat;
};

#define AT(member) .offset = offsetof(struct settings, member)
#define MAX_SIZE (INT64_C(1) << 45)

static const char *const words[] = {"a", "b", NULL};
static const struct field inner_fields[] = {{"a_count", &field_integer, .most = 9}, {0}};
static const struct field table[] = {
    {"on", &field_bool, AT(on)},
    {"share", &field_share, AT(share), .most = 100},
    {"size", &field_size, AT(size), .most = MAX_SIZE},
    {"every", &field_duration, AT(every)},
    {"choice", &field_choice, AT(choice), .detail = words},
    {"label", &field_label, AT(label)},
    {"texts", &field_texts, AT(texts)},
    {"nested", &field_object, AT(nested), .detail = inner_fields},
    {"", &field_inline, AT(flat), .detail = inner_fields},
    {0},
};

static bool read_settings(struct span text, struct arena *arena, struct settings *settings)
{
    cJSON *document;
    struct error error;
    bool ok = json_parse(text, &document, &error) &&
              fields_read(table, document, arena, settings, &error);
    cJSON_Delete(document);
    return ok;
}

static void check_survives_writing(const struct settings *settings, struct arena *arena)
{
    struct settings again = {0};
    struct buffer text = {0};
    struct error error;
    cJSON *document = json_new();

    fields_write(table, settings, document);
    REQUIRE(json_render(document, false, &text, &error));
    REQUIRE(read_settings(buffer_span(&text), arena, &again));
    REQUIRE(again.on == settings->on && again.share == settings->share);
    REQUIRE(again.size == settings->size && again.flat.count == settings->flat.count);
    REQUIRE(again.texts.count == settings->texts.count);
    REQUIRE(!settings->label || (again.label && strcmp(again.label, settings->label) == 0));
    cJSON_Delete(document);
    buffer_fini(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct settings settings = {0};

    if (read_settings((struct span){data, size}, &arena, &settings)) {
        REQUIRE(settings.share >= 0 && settings.share <= SHARE_WHOLE);
        REQUIRE(settings.size >= 0 && settings.size <= MAX_SIZE);
        check_survives_writing(&settings, &arena);
    }
    arena_fini(&arena);
    return 0;
}
