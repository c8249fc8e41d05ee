/* Any text is refused as an address, or is shown as text that gives the same address. */
#include <netdb.h>

#include "base/arena.h"
#include "fuzz/require.h"

/* No name that the fuzzer makes up may reach a name server. */
static int get_numeric_address(const char *host, const char *port, const struct addrinfo *hints,
                               struct addrinfo **found)
{
    struct addrinfo numeric = *hints;

    numeric.ai_flags |= AI_NUMERICHOST;
    return getaddrinfo(host, port, &numeric, found);
}

#define getaddrinfo get_numeric_address
#include "config/address.c" // NOLINT(bugprone-suspicious-include)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct address address;
    struct address again;
    struct error error;

    if (address_parse(arena_copy(&arena, data, size), &address, &error)) {
        struct address_text shown = address_show(&address);
        REQUIRE(address_parse(shown.text, &again, &error));
        REQUIRE(strcmp(address_show(&again).text, shown.text) == 0);
        REQUIRE(again.tls == address.tls && address_is_local(&again) == address_is_local(&address));
    }
    arena_fini(&arena);
    return 0;
}
