/* Puts built dex files where they are used: in a jar, or in a set. */
#include <zlib.h>

#include "archive/zip_write.h"
#include "tool/dex_build.h"

static bool build_in_arena(const struct class_spec *classes, struct arena *arena,
                           struct span *bytes, struct error *error)
{
    struct buffer built = {0};
    bool ok = dex_build(classes, &built, error);
    *bytes = buffer_span(&built);
    ok = ok && arena_keep(arena, bytes, error);
    buffer_fini(&built);
    return ok;
}

static bool list_entries(const struct class_spec *const *files, size_t count, struct arena *arena,
                         struct zip_item *items, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        items[i].name = i == 0 ? "classes.dex" : arena_printf(arena, "classes%zu.dex", i + 1);
        if (!items[i].name) {
            return error_no_memory(error);
        }
        if (!build_in_arena(files[i], arena, &items[i].bytes, error)) {
            return false;
        }
    }
    items[count].name = "META-INF/MANIFEST.MF";
    items[count].bytes = span_of_text("Manifest-Version: 1.0\r\n\r\n");
    return true;
}

bool dex_build_jar(const struct class_spec *const *files, size_t count, struct buffer *out,
                   struct error *error)
{
    struct arena arena = {0};
    struct zip_item *items = arena_array(&arena, count + 1, sizeof *items);
    bool ok = (items || error_no_memory(error)) &&
              list_entries(files, count, &arena, items, error) &&
              zip_write(items, count + 1, out, error);
    arena_fini(&arena);
    return ok;
}

bool dex_build_into_set(struct dex_set *set, const char *jar, size_t position,
                        const struct class_spec *classes, struct error *error)
{
    struct span bytes;
    struct dex dex;
    if (!build_in_arena(classes, &set->arena, &bytes, error)) {
        return false;
    }
    uint32_t checksum = (uint32_t)crc32_z(0, bytes.data, bytes.size);
    return dex_open(&dex, bytes, 0, checksum, checksum, error) &&
           dex_set_add(set, jar, position, &dex, error);
}
