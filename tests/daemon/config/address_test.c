#include "base/vec.h"
#include "config/address.h"
#include "support/suite.h"

static const struct {
    const char *text;
    bool local;
} sound[] = {
    {"unix:/a:b/socket", true}, {"127.0.0.1:0", true},       {"127.9.9.9:65535", true},
    {"[::1]:80", true},         {"tls:127.0.0.1:443", true}, {"0.0.0.0:80", false},
    {"192.0.2.1:80", false},    {"tls:[::]:443", false},
};

TEST_EACH(an_address_is_shown_as_written, COUNT_OF(sound))
{
    struct address address;
    struct error error;

    ASSERT_OK(address_parse(sound[_i].text, &address, &error));
    ck_assert_str_eq(address_show(&address).text, sound[_i].text);
    ck_assert(address_is_local(&address) == sound[_i].local);
}

static const char *const faults[][2] = {
    {"", "write unix:PATH"},          {"8080", "write unix:PATH"},
    {":8080", "write unix:PATH"},     {"::1:8080", "[::1]:8080"},
    {"/run/socket", "unix:PATH"},     {"https://host:1", "tls:HOST:PORT"},
    {"tls:unix:/a", "tls:HOST:PORT"}, {"unix:", "1 to 107 bytes"},
    {"127.0.0.1:", "the port"},       {"127.0.0.1:65536", "the port"},
    {"127.0.0.1:http", "the port"},   {"127.0.0.1:-1", "the port"},
};

TEST_EACH(a_wrong_address_is_refused, COUNT_OF(faults))
{
    struct address address;
    struct error error;

    ASSERT_FAILS(address_parse(faults[_i][0], &address, &error), ERROR_INVALID, faults[_i][1]);
}

TEST(a_long_path_is_not_cut_short)
{
    char text[sizeof "unix:" + 108] = "unix:";
    struct address address;
    struct error error;

    memset(text + strlen(text), 'a', 108);
    ASSERT_FAILS(address_parse(text, &address, &error), ERROR_INVALID, "1 to 107 bytes");
    text[sizeof text - 2] = '\0';
    ASSERT_OK(address_parse(text, &address, &error));
}
