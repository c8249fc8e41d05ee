/* Any bytes are refused, or give dex files that answer every question, and consistently. */
#include <stdlib.h>

#include "dex/dex.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
    if (!condition) {
        abort();
    }
}

static void check_method(const struct dex *dex, uint32_t type, uint32_t method, struct buffer *text)
{
    require(dex_method_class(dex, method) == type);
    text->size = 0;
    dex_append_method(dex, method, text);
    const char *line = buffer_string(text);
    require(line && strlen(line) == text->size && !strchr(line, '\n'));

    /* Prototypes out of order can hide a method, but never give another name's. */
    size_t size = text->size;
    uint32_t found = dex_find_method(dex, type, line + strlen(dex_type(dex, type)) + strlen("->"));
    if (found != DEX_NO_INDEX) {
        dex_append_method(dex, found, text);
        require(text->size == 2 * size && memcmp(text->data, text->data + size, size) == 0);
    }
    for (uint32_t pc = DEX_NO_INDEX; (pc = dex_next_call(dex, method, pc)) != DEX_NO_INDEX;) {
        require(dex_defines_method(dex, method));
        require(dex_call_target(dex, method, pc) < dex->id.method_ids);
    }
}

static void check_dex(const struct dex *dex)
{
    struct buffer text = {0};
    uint32_t methods = 0;

    for (uint32_t type = 0; type < dex->id.type_ids; type++) {
        uint32_t superclass = dex_superclass(dex, type);
        uint32_t first;
        uint32_t end;
        require(dex_find_type(dex, dex_type(dex, type)) == type);
        require(superclass == DEX_NO_INDEX || superclass < dex->id.type_ids);
        require(dex_defines_type(dex, type) || !dex_class_is_clean(dex, type));
        dex_class_methods(dex, type, &first, &end);
        require(first == methods);
        for (; methods < end; methods++) {
            check_method(dex, type, methods, &text);
        }
    }
    require(methods == dex->id.method_ids);
    buffer_fini(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct dex dex;
    struct error error;

    for (size_t offset = 0; dex_open(&dex, (struct span){data, size}, offset, 0, 0, &error);) {
        check_dex(&dex);
        size_t next = dex_next_offset(&dex);
        dex_close(&dex);
        if (next == 0) {
            break;
        }
        require(next > offset);
        offset = next;
    }
    return 0;
}
