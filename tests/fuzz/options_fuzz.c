/* Any bytes are refused as a merge's options, or give options that a result can keep and read. */
#include "fuzz/require.h"
#include "merge/options.h"

/* A request may not name a file on the disk, so none is opened. */
static bool check_files(struct merge_options *options)
{
    const struct stream_kind *kind = options_kind(options);
    struct error error;

    return !kind->check_option_files || kind->check_option_files(options, &error);
}

static void check_survives_writing(const struct merge_options *options)
{
    struct merge_options *again;
    struct error error;
    cJSON *written = json_new();

    options_write_whole(options, written);
    REQUIRE(options_read(&again, written, NULL, &error));
    REQUIRE(check_files(again));
    REQUIRE(options_kind(again) == options_kind(options));
    REQUIRE(strcmp(again->build, options->build) == 0);
    options_free(again);
    cJSON_Delete(written);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct merge_options *options;
    struct error error;
    cJSON *object;

    if (!json_parse((struct span){data, size}, &object, &error)) {
        return 0;
    }
    if (options_read(&options, object, object, &error) && check_files(options)) {
        check_survives_writing(options);
    }
    options_free(options);
    REQUIRE(!options_read_job(&options, object, &error) || (options->job && options->every > 0));
    options_free(options);
    cJSON_Delete(object);
    return 0;
}
