/* Any bytes are refused, or give a plan that reads back the same once it is written. */
#include "api/agent_plan.h"
#include "fuzz/require.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct buffer first = {0};
    struct buffer second = {0};
    struct agent_plan plan;
    struct error error;

    if (agent_plan_read((struct span){data, size}, &arena, &plan, &error)) {
        REQUIRE(plan.every > 0);
        agent_plan_write(&plan, &first);
        REQUIRE(agent_plan_read(buffer_span(&first), &arena, &plan, &error));
        agent_plan_write(&plan, &second);
        REQUIRE(span_equal(buffer_span(&first), buffer_span(&second)));
    } else {
        REQUIRE(error.code == ERROR_BAD_FILE);
    }
    buffer_fini(&first);
    buffer_fini(&second);
    arena_fini(&arena);
    return 0;
}
