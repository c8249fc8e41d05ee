#include "store/code.h"

#include "store/app_code.h"
#include "store/packed.h"

void code_fini(struct code *code)
{
    dex_set_fini(&code->own);
    dex_set_fini(&code->updates);
    arena_fini(&code->arena);
    *code = (struct code){0};
}

bool code_list_platform(struct tx *tx, int64_t build, struct arena *arena,
                        struct dex_file_rows *files, struct error *error)
{
    size_t kept = 0;

    if (!store_list_dex_files(tx, build, "", arena, files, error)) {
        return false;
    }
    for (size_t i = 0; i < files->count; i++) {
        if (strcmp(files->at[i].role, ROLE_APP) != 0) {
            files->at[kept++] = files->at[i];
        }
    }
    files->count = kept;
    return true;
}

bool code_list(struct tx *tx, int64_t build, const char *package, struct code *code,
               struct error *error)
{
    struct app_code app;

    if (!package) {
        return code_list_platform(tx, build, &code->arena, &code->files, error);
    }
    if (!app_code_find(tx, build, package, &code->arena, &app, error)) {
        return false;
    }
    code->files = app.files;
    return true;
}

bool code_has_checksum(struct dex_file_rows files, int64_t checksum)
{
    for (size_t i = 0; i < files.count; i++) {
        if (files.at[i].checksum == checksum || files.at[i].other_checksum == checksum) {
            return true;
        }
    }
    return false;
}

bool code_load_entry(struct tx *tx, const char *sha256, struct arena *arena, struct span *bytes,
                     struct error *error)
{
    struct arena stored = {0};
    struct dex_entry_row entry;
    bool ok = store_get_dex_entry(tx, sha256, &stored, &entry, error) &&
              packed_check_size(entry.deflated, entry.size, error);

    if (ok) {
        uint8_t *plain = arena_array(arena, (size_t)entry.size, 1);
        *bytes = (struct span){plain, (size_t)entry.size};
        ok = plain ? packed_inflate(entry.deflated, plain, bytes->size, error)
                   : error_no_memory(error);
    }
    arena_fini(&stored);
    return ok;
}

bool code_open(struct tx *tx, struct code *code, struct error *error)
{
    struct span entry = {0};

    for (size_t i = 0; i < code->files.count; i++) {
        const struct dex_file_row *file = &code->files.at[i];
        bool loaded = i > 0 && strcmp(file[-1].entry, file->entry) == 0;
        struct dex dex;
        if ((!loaded && !code_load_entry(tx, file->entry, &code->arena, &entry, error)) ||
            !dex_open(&dex, entry, (size_t)file->header_offset, (uint32_t)file->checksum,
                      (uint32_t)file->other_checksum, error) ||
            !dex_set_add(file->is_update ? &code->updates : &code->own, file->jar,
                         (size_t)file->position, &dex, error)) {
            error->code = error->code == ERROR_BAD_FILE ? ERROR_CORRUPT : error->code;
            return error_wrap(error, "the registered %s", file->jar);
        }
    }
    return true;
}
