/*
 * The agent's history takes any two profiles. Its parts then hold all that it has, it reads back as
 * it was saved, and any damage to its file is noticed.
 */
// NOLINTBEGIN(bugprone-suspicious-include): the agent has no library to link
#include "client/agent/chance.c"
#include "client/agent/deflate.c"
#include "client/agent/history.c"
#include "client/agent/history_file.c"
#include "client/agent/parts.c"
#include "client/agent/state.c"
// NOLINTEND(bugprone-suspicious-include)

#include "archive/unwrap.h"
#include "fuzz/require.h"

static const struct profile_limits limits = {
    .inflated_bytes = 1 << 18, .groups = 300, .items = 1 << 16};
static const struct agent_plan plan = {.mark = ""};
static char folder_path[] = "history-XXXXXX";
static int folder = -1;

static void remove_folder(void)
{
    history_remove(folder);
    rmdir(folder_path);
}

static void check_parts(struct history *history)
{
    struct upload_parts parts = {0};
    struct history received = {0};
    struct error error;

    REQUIRE(parts_divide(&parts, history, &plan, &error));
    for (size_t i = 0; i < parts.count; i++) {
        struct buffer upload = {0};
        struct unwrapped profile;
        REQUIRE(part_write(&parts.at[i], history, &upload, &error));
        REQUIRE(unwrap_compressed(buffer_span(&upload), SIZE_MAX / 2, &profile, &error));
        REQUIRE(history_add(&received, profile.bytes, NULL,
                            &(struct profile_limits)PROFILE_LIMITS_DEFAULT, &plan, &error));
        buffer_fini(&profile.storage);
        buffer_fini(&upload);
    }
    REQUIRE(received.samples.count == history->samples.count);
    history_fini(&received);
    parts_fini(&parts);
}

static void check_file(const struct history *history, size_t damage)
{
    struct history loaded = {0};
    struct error error;

    REQUIRE(history_save(history, folder, &error));
    REQUIRE(history_load(&loaded, folder, &error));
    REQUIRE(loaded.samples.count == history->samples.count);
    for (size_t i = 0; i < loaded.samples.count; i++) {
        REQUIRE(history_compare(&loaded.samples.at[i], &history->samples.at[i]) == 0);
        REQUIRE(span_equal(buffer_span(&loaded.samples.at[i].all),
                           buffer_span(&history->samples.at[i].all)));
    }
    history_fini(&loaded);

    /* The first 15 bytes are gzip's own, and some of them mean nothing. */
    int file = openat(folder, NAME, O_RDWR);
    off_t at = 15 + (off_t)(damage % (size_t)(lseek(file, 0, SEEK_END) - 15));
    uint8_t byte;
    REQUIRE(pread(file, &byte, 1, at) == 1);
    byte ^= 1;
    REQUIRE(pwrite(file, &byte, 1, at) == 1);
    close(file);
    REQUIRE(!history_load(&loaded, folder, &error) && error.code == ERROR_CORRUPT);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *second = size > 1 ? memmem(data + 1, size - 1, "pro", sizeof "pro") : NULL;
    size_t cut = second ? (size_t)(second - data) : size;
    struct history history = {0};
    struct error error;

    if (folder < 0) {
        REQUIRE(mkdtemp(folder_path) && state_open_folder(folder_path, &folder, &error));
        atexit(remove_folder);
    }
    history_add(&history, (struct span){data, cut}, NULL, &limits, &plan, &error);
    history_add(&history, (struct span){second, size - cut}, NULL, &limits, &plan, &error);
    if (history.samples.count > 0) {
        check_parts(&history);
        check_file(&history, crc32(0, data, (uInt)size));
    }
    history_fini(&history);
    return 0;
}
