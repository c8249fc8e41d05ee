/* Any bytes are refused, or give the document that cJSON makes of them, whole and within limits. */
#include "base/json.h"
#include "fuzz/require.h"

/* NOLINTNEXTLINE(misc-no-recursion): it requires a limit on the depth */
static void check_same(const cJSON *ours, const cJSON *theirs, int depth)
{
    const cJSON *other = theirs->child;

    if (cJSON_IsNumber(theirs)) {
        /* For a large integer, this reads the digits that the scan found for it. */
        REQUIRE(json_number_value(ours) == theirs->valuedouble);
    } else {
        REQUIRE(ours->type == theirs->type);
    }
    REQUIRE(depth <= JSON_MAX_DEPTH);
    for (const cJSON *child = ours->child; child; child = child->next) {
        REQUIRE(other);
        check_same(child, other, depth + 1);
        other = other->next;
    }
    REQUIRE(!other);
}

/* A text that cJSON had cut short would lack the mark at its end. */
static void check_text_is_whole(struct span inside)
{
    struct buffer text = {0};
    struct error error;
    cJSON *document;

    buffer_text(&text, "\"");
    buffer_append(&text, inside.data, inside.size);
    buffer_text(&text, "~\"");
    if (json_parse(buffer_span(&text), &document, &error)) {
        REQUIRE(span_has_suffix(span_of_text(document->valuestring), "~"));
    }
    cJSON_Delete(document);
    buffer_fini(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span text = {data, size};
    cJSON *theirs = cJSON_ParseWithLength((const char *)data, size);
    struct error error;
    cJSON *ours;

    if (json_parse(text, &ours, &error)) {
        REQUIRE(theirs);
        check_same(ours, theirs, 0);
    }
    cJSON_Delete(ours);
    cJSON_Delete(theirs);
    check_text_is_whole(text);
    return 0;
}
