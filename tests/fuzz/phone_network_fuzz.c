/* Any text gets a verdict, and is unmetered only if it says so of a default network. */
// NOLINTNEXTLINE(bugprone-suspicious-include): the agent has no library to link
#include "client/agent/phone_network.c"

#include "fuzz/require.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span dump = {data, size};
    enum phone_network verdict = phone_network_judge(dump, 2000);

    if (verdict == PHONE_NETWORK_UNMETERED) {
        REQUIRE(span_contains(dump, "Active default network: "));
        REQUIRE(span_contains(dump, "NOT_METERED"));
    }
    return 0;
}
