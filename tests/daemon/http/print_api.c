/* Prints the daemon's routes and error codes as JSON, for the tests that hold the manual to them.
 */
#include "http/route.h"

static const char *json_type_of(enum parameter_type type)
{
    switch (type) {
    case PARAMETER_SWITCH:
        return "boolean";
    case PARAMETER_NUMBER:
        return "integer";
    case PARAMETER_LABELS:
    case PARAMETER_LABEL_TEXTS:
        return "array";
    default:
        return "string";
    }
}

static void describe_route(const struct api_route *route, cJSON *entry)
{
    json_text(entry, "method", route->method);
    json_text(entry, "path", route->path);
    json_text(entry, "role", access_name(route->role));
    json_bool(entry, "body", route->body != BODY_NONE);
    cJSON *parameters = json_array(entry, "parameters");
    for (size_t i = 0; i < MAX_PARAMETERS && route->parameters[i].name; i++) {
        cJSON *parameter = json_array(parameters, NULL);
        json_text(parameter, NULL, route->parameters[i].name);
        json_text(parameter, NULL, json_type_of(route->parameters[i].type));
        json_bool(parameter, NULL, route->parameters[i].required);
    }
}

int main(void)
{
    cJSON *document = json_new();
    cJSON *routes = json_array(document, "routes");
    cJSON *codes = json_array(document, "error_codes");
    struct buffer text = {0};
    struct error error;

    for (const struct api_route *const *table = route_tables; *table; table++) {
        for (const struct api_route *route = *table; route->method; route++) {
            describe_route(route, json_object(routes, NULL));
        }
    }
    for (size_t code = ERROR_NONE + 1; code < ERROR_CODES; code++) {
        json_text(codes, NULL, error_kinds[code].name);
    }
    bool ok = json_render(document, true, &text, &error);
    fputs(ok ? buffer_string(&text) : error.message, stdout);
    buffer_fini(&text);
    cJSON_Delete(document);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
