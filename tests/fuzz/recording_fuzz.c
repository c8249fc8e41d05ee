/* Either simpleperf format is refused as the sender's fault, or gives weights that add up. */
#include "fuzz/require.h"
#include "simpleperf/recording.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct recording recording;
    struct error error;
    uint64_t of_methods = 0;
    uint64_t of_processes = 0;

    if (!recording_read(&recording, (struct span){data, size}, NULL, 1 << 20, &error)) {
        REQUIRE(error.code == ERROR_BAD_FILE || error.code == ERROR_TOO_LARGE);
        recording.costs.count = 0;
    }
    for (size_t i = 0; i < recording.costs.count; i++) {
        const struct cost *cost = &recording.costs.at[i];
        REQUIRE(cost->weights[WEIGHT_SELF] <= cost->weights[WEIGHT_INCLUSIVE]);
        REQUIRE(cost->weights[WEIGHT_SELF_SAMPLES] <= cost->weights[WEIGHT_INCLUSIVE_SAMPLES]);
        REQUIRE(*cost->event && (!cost->package || *cost->package));
        *(*cost->method ? &of_methods : &of_processes) += cost->weights[WEIGHT_SELF];
    }
    REQUIRE(of_methods == of_processes);
    recording_fini(&recording);
    return 0;
}
