/* Any bytes are refused as a merge's options, or give options that a result can keep and read. */
#include "fuzz/require.h"
#include "kinds/art/select/choices.h"

/* A request may not name a file on the disk, so none is opened. */
static bool read_request(const cJSON *object, struct merge_options *options)
{
    struct error error;
    return options_read(options, object, false, &error) &&
           options_load_files(options, NULL, &error) && choices_check_files(options, &error);
}

static void check_survives_writing(const struct merge_options *options)
{
    struct merge_options again;
    cJSON *written = json_new();

    options_write_whole(options, written);
    REQUIRE(read_request(written, &again));
    REQUIRE(again.recipe == options->recipe && again.output_count == options->output_count);
    REQUIRE(strcmp(again.build, options->build) == 0);
    options_fini(&again);
    cJSON_Delete(written);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct merge_options options;
    struct error error;
    cJSON *object;

    if (!json_parse((struct span){data, size}, &object, &error)) {
        return 0;
    }
    if (read_request(object, &options)) {
        check_survives_writing(&options);
    }
    options_fini(&options);
    REQUIRE(!options_read(&options, object, true, &error) || (options.job && options.every > 0));
    options_fini(&options);
    cJSON_Delete(object);
    return 0;
}
