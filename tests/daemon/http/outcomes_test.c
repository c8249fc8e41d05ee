#include "http/outcomes.h"
#include "support/suite.h"

TEST_EACH(every_error_has_a_name_and_a_status, ERROR_CODES)
{
    const struct error_kind *kind = &error_kinds[_i];

    ck_assert_ptr_nonnull(kind->name);
    ck_assert((kind->status >= 400) == (_i != ERROR_NONE));
    ck_assert(kind->status != 503 || kind->retry_seconds > 0);
}

TEST(a_message_with_any_bytes_is_sound_json)
{
    const struct error error = {ERROR_BAD_FILE, "\"\xff\""};
    struct buffer body = {0};

    ck_assert(error_render(&error, &body));
    ck_assert_str_eq(buffer_string(&body),
                     "{\"error\":{\"code\":\"bad_file\",\"message\":\"\\\"\\\\xff\\\"\"}}\n");
    buffer_fini(&body);
}
