#include "lib/dex/mapping_support.h"

#include <zlib.h>

#include "dex/mapping_read.h"

bool app_read_mapping(struct minified_app *app, struct span text, struct error *error)
{
    FILE *file = fmemopen((void *)text.data, text.size, "rb");

    if (!file) {
        return error_no_memory(error);
    }
    bool ok = mapping_read(file, &app->reduced, error);
    fclose(file);
    return ok && mapping_open(buffer_span(&app->reduced), &app->mapping, error);
}

bool app_add_dex(struct minified_app *app, const struct class_spec *classes, struct error *error)
{
    struct buffer built = {0};
    struct dex dex;
    bool ok = dex_build(classes, &built, error);
    struct span bytes = buffer_span(&built);

    ok = ok && arena_keep(&app->code.arena, &bytes, error);
    buffer_fini(&built);
    if (!ok) {
        return false;
    }
    uint32_t checksum = (uint32_t)crc32_z(0, bytes.data, bytes.size);
    if (!dex_open(&dex, bytes, 0, checksum, checksum, error)) {
        return false;
    }
    return dex_set_add_mapped(&app->code, "base.apk", app->code.count, &dex, app->mapping, error);
}

void app_fini(struct minified_app *app)
{
    dex_set_fini(&app->code);
    mapping_free(app->mapping);
    buffer_fini(&app->reduced);
}
