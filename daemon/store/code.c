/* Loads registered dex files and mappings from the store, and opens them. */
#include "store/code.h"

#include "archive/compress.h"
#include "store/internal.h"

struct opened_mapping {
    const char *sha256;
    struct mapping *mapping;
};

void code_fini(struct code *code)
{
    dex_set_fini(&code->own);
    dex_set_fini(&code->updates);
    for (size_t i = 0; i < code->mappings.count; i++) {
        mapping_free(code->mappings.at[i].mapping);
    }
    vec_free(&code->mappings);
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

bool code_has_checksum(struct dex_file_rows files, int64_t checksum)
{
    for (size_t i = 0; i < files.count; i++) {
        if (files.at[i].checksum == checksum || files.at[i].other_checksum == checksum) {
            return true;
        }
    }
    return false;
}

bool check_inflated_size(struct span deflated, int64_t size, struct error *error)
{
    if ((uint64_t)size / DEFLATE_MAX_RATIO > deflated.size) {
        return error_set(error, ERROR_CORRUPT, "a stored file's size is damaged");
    }
    return true;
}

bool inflate_stored(struct span deflated, uint8_t *out, size_t size, struct error *error)
{
    if (inflate_exactly(deflated, out, size, error)) {
        return true;
    }
    if (error->code == ERROR_BAD_FILE) {
        error_format(error, ERROR_CORRUPT, "a stored file is damaged");
    }
    return false;
}

static bool inflate_entry(struct dex_entry_row entry, struct arena *arena, struct span *bytes,
                          struct error *error)
{
    if (!entry.sha256) {
        return error_set(error, ERROR_CORRUPT, "a registered dex file is gone");
    }
    if (!check_inflated_size(entry.deflated, entry.size, error)) {
        return false;
    }
    uint8_t *plain = arena_array(arena, (size_t)entry.size, 1);
    if (!plain) {
        return error_no_memory(error);
    }
    *bytes = (struct span){plain, (size_t)entry.size};
    return inflate_stored(entry.deflated, plain, bytes->size, error);
}

bool code_load_entry(struct tx *tx, const char *sha256, struct arena *arena, struct span *bytes,
                     struct error *error)
{
    struct arena stored = {0};
    struct dex_entry_row entry;
    bool ok = sql_row(
        tx, SQL("SELECT sha256, size, deflated FROM dex_entries WHERE sha256 = $1", TEXT(sha256)),
        INTO(&entry, sha256, size, deflated), &stored, error);

    if (ok) {
        ok = inflate_entry(entry, arena, bytes, error);
    }
    arena_fini(&stored);
    return ok;
}

bool code_load_mapping(struct tx *tx, const char *sha256, struct arena *arena,
                       struct mapping **mapping, struct error *error)
{
    struct span reduced;

    if (!code_load_entry(tx, sha256, arena, &reduced, error)) {
        return false;
    }
    return mapping_open(reduced, mapping, error);
}

/* An app's dex files share one opened mapping. Leaves `mapping` NULL if the file has none. */
static bool find_mapping(struct tx *tx, struct code *code, const struct dex_file_row *file,
                         struct mapping **mapping, struct error *error)
{
    *mapping = NULL;
    if (!*file->mapping) {
        return true;
    }
    for (size_t i = 0; i < code->mappings.count; i++) {
        if (strcmp(code->mappings.at[i].sha256, file->mapping) == 0) {
            *mapping = code->mappings.at[i].mapping;
            return true;
        }
    }
    if (!code_load_mapping(tx, file->mapping, &code->arena, mapping, error)) {
        return false;
    }
    if (!vec_push(&code->mappings, (struct opened_mapping){file->mapping, *mapping})) {
        mapping_free(*mapping);
        return error_no_memory(error);
    }
    return true;
}

static bool open_file(struct tx *tx, struct code *code, const struct dex_file_row *file,
                      struct span entry, struct error *error)
{
    struct mapping *mapping;
    struct dex dex;

    if (!find_mapping(tx, code, file, &mapping, error)) {
        return false;
    }
    if (!dex_open(&dex, entry, (size_t)file->header_offset, (uint32_t)file->checksum,
                  (uint32_t)file->other_checksum, error)) {
        return false;
    }
    return dex_set_add_mapped(file->is_update ? &code->updates : &code->own, file->jar,
                              (size_t)file->position, &dex, mapping, error);
}

bool code_open(struct tx *tx, struct code *code, struct error *error)
{
    struct span entry = {0};

    for (size_t i = 0; i < code->files.count; i++) {
        const struct dex_file_row *file = &code->files.at[i];
        /* The dex files of one container follow each other, and share its entry. */
        bool loaded = i > 0 && strcmp(file[-1].entry, file->entry) == 0;
        if (!loaded) {
            loaded = code_load_entry(tx, file->entry, &code->arena, &entry, error);
        }
        if (!loaded || !open_file(tx, code, file, entry, error)) {
            error->code = error->code == ERROR_BAD_FILE ? ERROR_CORRUPT : error->code;
            return error_wrap(error, "the registered %s", file->jar);
        }
    }
    return true;
}
