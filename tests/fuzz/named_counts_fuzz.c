/* Any two blobs are found damaged, or unite so that sending the second again adds nothing. */
#include "fuzz/require.h"
#include "kinds/mono/votes.h"
#include "kinds/simpleperf/timing.h"
#include "tally/named_counts.h"

/* Whatever is stored may be asked for as either kind. */
static void read_as_tally(struct span blob)
{
    struct package package = {.name = "p", .devices = 1};
    struct column column = {"event:p", .tally = {.data = (uint8_t *)blob.data, .size = blob.size}};
    struct merge_counts counts = {.columns = {&column, 1, 1}, .packages = {&package, 1, 1}};
    struct mono_profile chosen = {0};
    struct buffer file = {0};
    struct timing timing;
    struct mono_votes votes;
    struct error error;

    REQUIRE(timing_take(&timing, column.key, blob, &error) || error.code == ERROR_CORRUPT);
    REQUIRE((mono_votes_count(&votes, &counts, &(struct mono_patterns){0}, 0, &error) &&
             mono_votes_select(&votes, &(struct mono_options){0}, &chosen, &error) &&
             mono_write(&chosen, &file, &error)) ||
            error.code == ERROR_CORRUPT);
    timing_fini(&timing);
    mono_votes_fini(&votes);
    mono_profile_fini(&chosen);
    buffer_fini(&file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over((struct span){data, size});
    struct span old = cursor_take(&in, cursor_u8(&in));
    struct span more = cursor_take(&in, cursor_left(&in));
    struct term terms[] = {{TERM_ADD_TALLY, old}, {TERM_SUBTRACT_SAMPLE, more}};
    struct buffer united = {0};
    struct buffer other = {0};
    struct error error;

    if (!named_counts_unite(NULL, old, more, &united, &other, &error)) {
        REQUIRE(error.code == ERROR_CORRUPT);
    } else if (united.size > 0) {
        other.size = 0;
        REQUIRE(named_counts_unite(NULL, buffer_span(&united), more, &other, &other, &error));
        REQUIRE(other.size == 0);
    }
    REQUIRE(named_counts_fold(NULL, terms, COUNT_OF(terms), &other, &error) ||
            error.code == ERROR_CORRUPT);
    read_as_tally(more);
    buffer_fini(&united);
    buffer_fini(&other);
    return 0;
}
