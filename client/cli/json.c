#include "json.h"

#include "text.h"

cJSON *json_from(struct span text)
{
    struct error ignored;
    cJSON *document;

    return json_parse_trusted(text, &document, &ignored) ? document : NULL;
}

cJSON *json_get(const cJSON *object, const char *key)
{
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *json_string(const cJSON *object, const char *key, const char *otherwise)
{
    const char *string = cJSON_GetStringValue(json_get(object, key));
    return string ? string : otherwise;
}

size_t json_count(const cJSON *object, const char *key, size_t otherwise)
{
    const cJSON *value = json_get(object, key);
    double number = json_number_value(value);
    int64_t integer;

    if (json_integer_value(value, &integer) && integer >= 0 && (uint64_t)integer <= SIZE_MAX) {
        return (size_t)integer;
    }
    return number >= 0 && number < (double)SIZE_MAX ? (size_t)number : otherwise;
}

bool json_flag(const cJSON *object, const char *key)
{
    return cJSON_IsTrue(json_get(object, key));
}

char *json_show(const cJSON *value)
{
    if (!value || cJSON_IsNull(value)) {
        return format("-");
    }
    if (cJSON_IsBool(value)) {
        return format("%s", cJSON_IsTrue(value) ? "yes" : "no");
    }
    return cJSON_IsString(value) ? format("%s", value->valuestring) : cJSON_PrintUnformatted(value);
}

void json_set(cJSON *object, const char *key, cJSON *value)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    cJSON_AddItemToObject(object, key, value);
}

void json_append(cJSON *object, const char *key, cJSON *value)
{
    cJSON *array = json_get(object, key);
    cJSON_AddItemToArray(array ? array : cJSON_AddArrayToObject(object, key), value);
}

cJSON *json_pick(const cJSON *from, const char *const *keys)
{
    cJSON *picked = cJSON_CreateObject();
    for (; *keys; keys++) {
        const cJSON *value = json_get(from, *keys);
        if (value) {
            cJSON_AddItemToObject(picked, *keys, cJSON_Duplicate(value, true));
        }
    }
    return picked;
}

void json_copy_members(cJSON *object, const cJSON *from)
{
    for (const cJSON *at = cJSON_IsObject(from) ? from->child : NULL; at; at = at->next) {
        json_set(object, at->string, cJSON_Duplicate(at, true));
    }
}

cJSON *json_lift(const cJSON *rows, const char *key)
{
    cJSON *lifted = cJSON_Duplicate(rows, true);
    cJSON *row = NULL;
    cJSON_ArrayForEach (row, lifted) {
        json_copy_members(row, cJSON_DetachItemFromObjectCaseSensitive(row, key));
    }
    return lifted;
}

const cJSON *json_find(const cJSON *array, const char *key, const char *name)
{
    const cJSON *entry = NULL;
    cJSON_ArrayForEach (entry, array) {
        if (same(json_string(entry, key, ""), name)) {
            return entry;
        }
    }
    return NULL;
}
