/* Serves the web page. Its files are open to anyone, since they hold no data. */
#include "http/route.h"
#include "http/web_files.h"

static const struct http_header page_headers[] = {
    /* Trusted types make the browser refuse any text that a script would turn into markup. */
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'; trusted-types 'none'"},
    /* So that a browser never mixes the modules of two versions. */
    {"Cache-Control", "no-cache"},
    {"Referrer-Policy", "no-referrer"},
    {0},
};

static const char *type_of(const char *name)
{
    static const struct {
        const char *extension;
        const char *type;
    } types[] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    const char *extension = strrchr(name, '.');

    for (size_t i = 0; extension && i < COUNT_OF(types); i++) {
        if (strcmp(types[i].extension, extension) == 0) {
            return types[i].type;
        }
    }
    return "application/octet-stream";
}

static bool serve(struct api_call *call, const char *name, struct error *error)
{
    for (const struct web_file *file = web_files; file->name; file++) {
        if (strcmp(file->name, name) == 0) {
            struct digest digest = digest_of(file->content);
            call->content_type = type_of(name);
            call->headers = page_headers;
            buffer_append(&call->answer, file->content.data, file->content.size);
            return call_set_etag(call, digest.hex, error);
        }
    }
    return error_set(error, ERROR_NOT_FOUND, "the web page has no file \"%.100s\"", name);
}

static bool api_web_page(struct api_call *call, struct error *error)
{
    return serve(call, "index.html", error);
}

static bool api_web_file(struct api_call *call, struct error *error)
{
    return serve(call, call->path_rest, error);
}

static bool api_whoami(struct api_call *call, struct error *error)
{
    (void)error;
    json_text(call->json, "actor", call->caller.actor);
    json_text(call->json, "role", access_name(call->caller.role));
    return true;
}

/* clang-format off */
const struct api_route web_routes[] = {
    {"GET", "/v1/whoami", ACCESS_READ, RUN_AT_ONCE, .handler = api_whoami},
    {"GET", "/", ACCESS_ANYONE, RUN_AT_ONCE, .handler = api_web_page},
    {"GET", "/web/*", ACCESS_ANYONE, RUN_AT_ONCE, .handler = api_web_file},
    {0},
};
/* clang-format on */
