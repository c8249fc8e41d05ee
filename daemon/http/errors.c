#include "http/errors.h"

#include "base/json.h"

const struct error_kind error_kinds[ERROR_CODES] = {
    [ERROR_NONE] = {"ok", 200, 0},
    [ERROR_INVALID] = {"invalid", 400, 0},
    [ERROR_BAD_FILE] = {"bad_file", 400, 0},
    [ERROR_TOO_LARGE] = {"too_large", 413, 0},
    [ERROR_NOT_FOUND] = {"not_found", 404, 0},
    [ERROR_WRONG_METHOD] = {"wrong_method", 405, 0},
    [ERROR_UNAUTHENTICATED] = {"unauthenticated", 401, 0},
    [ERROR_FORBIDDEN] = {"forbidden", 403, 0},
    [ERROR_CONFLICT] = {"conflict", 409, 0},
    [ERROR_TOO_OFTEN] = {"too_often", 429, 1},
    [ERROR_QUOTA] = {"quota", 429, 0},
    [ERROR_BUSY] = {"busy", 503, 1},
    [ERROR_NO_MEMORY] = {"no_memory", 503, 1},
    [ERROR_NO_SPACE] = {"no_space", 503, 60},
    [ERROR_STORAGE] = {"storage", 503, 5},
    [ERROR_UNAVAILABLE] = {"unavailable", 503, 1},
    [ERROR_CORRUPT] = {"corrupt", 500, 0},
};

bool error_render(const struct error *error, struct buffer *out)
{
    struct error ignored;

    json_forget();
    cJSON *document = json_new();
    cJSON *inner = json_object(document, "error");
    json_text(inner, "code", error_kinds[error->code].name);
    json_text(inner, "message", error->message);
    bool ok = json_render(document, false, out, &ignored);
    cJSON_Delete(document);
    return ok;
}
