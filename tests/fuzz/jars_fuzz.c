/* Any bytes are refused as the sender's fault, or give jars with plain names that a set takes. */
#include "dex/jars.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool visit(void *set, const struct jar *jar, struct error *error)
{
    if (jar->name[0] == '\0' || strpbrk(jar->name, "/\\\n") || !jar_add_to_set(set, jar, error)) {
        abort();
    }
    for (size_t i = 0; i < jar->dex_files.count; i++) {
        if (!dex_set_find(set, jar->dex_files.at[i].dex.id)) {
            abort();
        }
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct jar_limits limits = {100, 1 << 18, 1 << 20};
    struct dex_set set = {0};
    struct error error;
    FILE *file = fmemopen((void *)data, size, "rb");

    if (!file) {
        return 0;
    }
    if (!jars_scan(file, "given.jar", &limits, visit, &set, &error) &&
        error.code != ERROR_BAD_FILE && error.code != ERROR_TOO_LARGE) {
        abort();
    }
    fclose(file);
    dex_set_fini(&set);
    return 0;
}
