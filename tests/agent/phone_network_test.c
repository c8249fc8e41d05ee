/* The dumps are simulated, after the code that prints them in Android 11 and in later releases. */
#include "client/agent/phone_network.h"

#include "base/vec.h"
#include "support/suite.h"

#define HEAD(id) "NetworkProviders for:\n\nActive default network: " id "\n\nCurrent Networks:\n"
#define REQUESTS                                                                                   \
    "    Requests: REQUEST:1 LISTEN:1\n"                                                           \
    "      NetworkRequest [ LISTEN id=5, [ Transports: VPN Capabilities: NOT_METERED Uid: 1000] "  \
    "]\n"
#define NETWORK(id, transports, capabilities)                                                      \
    "  NetworkAgentInfo{network{" id "}  handle{432902426637}  ni{WIFI CONNECTED extra: } "        \
    "Score(Policies : IS_UNMETERED)  lp{{InterfaceName: wlan0}}  nc{[ Transports: " transports     \
    " Capabilities: " capabilities "]}  factorySerialNumber=5}\n" REQUESTS
#define NETWORK_OF_11(id, transports, capabilities)                                                \
    "  NetworkAgentInfo{ ni{[type: WIFI[], state: CONNECTED/CONNECTED]}  network{" id "}  "        \
    "nethandle{432902426637}  lp{{InterfaceName: wlan0}}  nc{[ Transports: " transports            \
    " Capabilities: " capabilities "]}  Score{60} }\n" REQUESTS
#define FREE_WIFI HEAD("100") NETWORK("100", "WIFI", "NOT_METERED&INTERNET&NOT_VPN")
#define VPN(capabilities) NETWORK("101", "WIFI|VPN", capabilities)

static const struct {
    const char *dump;
    enum phone_network verdict;
} dumps[] = {
    {FREE_WIFI, PHONE_NETWORK_UNMETERED},
    {HEAD("100") NETWORK("100", "ETHERNET", "INTERNET&NOT_METERED"), PHONE_NETWORK_UNMETERED},
    {HEAD("100") NETWORK_OF_11("100", "WIFI", "NOT_METERED&INTERNET"), PHONE_NETWORK_UNMETERED},
    {FREE_WIFI NETWORK("1001", "CELLULAR", "INTERNET&NOT_VPN"), PHONE_NETWORK_UNMETERED},

    {HEAD("100") NETWORK("100", "WIFI", "INTERNET"), PHONE_NETWORK_METERED},
    {HEAD("100") NETWORK_OF_11("100", "WIFI", "INTERNET"), PHONE_NETWORK_METERED},
    {HEAD("100") NETWORK("100", "CELLULAR", "TEMPORARILY_NOT_METERED"), PHONE_NETWORK_METERED},
    {HEAD("100") NETWORK("100", "WIFI", "INTERNET SSID: \"a Capabilities: NOT_METERED b\""),
     PHONE_NETWORK_METERED},
    {HEAD("10") NETWORK("10", "CELLULAR", "INTERNET") NETWORK("100", "WIFI", "NOT_METERED"),
     PHONE_NETWORK_METERED},

    {FREE_WIFI VPN("INTERNET Uids: <{0-99999}>"), PHONE_NETWORK_METERED},
    {FREE_WIFI VPN("INTERNET Uids: <{0-999, 2000-2000}>"), PHONE_NETWORK_METERED},
    {FREE_WIFI VPN("INTERNET Uid: 2000"), PHONE_NETWORK_METERED},
    {FREE_WIFI VPN("INTERNET OwnerUid: 10123"), PHONE_NETWORK_METERED},
    {FREE_WIFI VPN("NOT_METERED&INTERNET Uids: <{0-99999}>"), PHONE_NETWORK_UNMETERED},
    {FREE_WIFI VPN("INTERNET Uids: <{1000000-1099999}>"), PHONE_NETWORK_UNMETERED},
    {FREE_WIFI VPN("INTERNET Uids: <{0-1999, 2001-99999}>"), PHONE_NETWORK_UNMETERED},
    {FREE_WIFI VPN("INTERNET Uid: 10123"), PHONE_NETWORK_UNMETERED},

    {HEAD("none") VPN("NOT_METERED"), PHONE_NETWORK_NONE},
    {HEAD("100"), PHONE_NETWORK_UNKNOWN},
    {HEAD("100") VPN("NOT_METERED"), PHONE_NETWORK_UNKNOWN},
    {"Can't find service: connectivity", PHONE_NETWORK_UNKNOWN},
    {"", PHONE_NETWORK_UNKNOWN},
};

TEST_EACH(the_default_network_and_our_vpn_decide, COUNT_OF(dumps))
{
    ck_assert_int_eq(phone_network_judge(span_of_text(dumps[_i].dump), 2000), dumps[_i].verdict);
}
