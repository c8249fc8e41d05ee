/* Any bytes are found damaged as a journal row, or give changes within the row and its shard. */
#include "fuzz/require.h"
#include "store/journal.c" // NOLINT(bugprone-suspicious-include): its reader is static

enum {
    SHARD = 1
};

static bool check_change(void *context, const struct blob_row *change, struct error *error)
{
    const struct span *row = context;

    (void)error;
    REQUIRE(change->slot / SHARD_SLOTS == SHARD && llabs(change->samples) <= 1);
    REQUIRE(change->blob.data >= row->data &&
            change->blob.data + change->blob.size <= row->data + row->size);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span row = {data, size};
    struct error error;

    REQUIRE(visit_entries(row, SHARD, check_change, &row, &error) || error.code == ERROR_CORRUPT);
    return 0;
}
