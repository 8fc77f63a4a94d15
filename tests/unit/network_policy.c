#include "tests/support/unit.h"

#include <arpa/inet.h>

#include "common/base/text.h"
#include "network/network.h"
#include "network/policy/policy.h"

static struct policy *policy_of(const char *network, bool trusted)
{
    auto_error struct error error = {0};
    auto_settings struct settings settings = {0};
    struct policy *policy = NULL;
    assert_succeeds(network_setting_parse(network, &settings.network, &error), error);
    assert_succeeds(policy_new(&settings.network, trusted, NULL, &policy, &error), error);
    return policy;
}

static struct target target_of(uint32_t address)
{
    return (struct target){address, address_kind(address)};
}

static uint32_t number_of(const char *address)
{
    return ntohl(inet_addr(address));
}

static void bad_rules_say_what_is_wrong(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "none, internet or a list"},
        {"https://example.com/x", "not a URL"},
        {"example.com/x", "not a host's name"},
        {"a..example", "not a host's name"},
        {":80", "not a host's name"},
        {"a.*.example", "wildcard stands first"},
        {"*example.com", "wildcard stands first"},
        {"b\xc3\xbc.example", "xn--"},
        {"example.com:0", "bad port"},
        {"example.com:", "bad port"},
        {"example.com:90-80", "bad port"},
        {"1.2.3", "not an IPv4 address"},
        {"010.0.0.1", "not an IPv4 address"},
        {"10.0.0.0/33", "bad prefix length"},
        {"10.1.2.3/8", "not the first address"},
        {"[::1]:80", "no IPv6"},
        {"none,example.com", "cannot be combined"},
        {"host", HOST_NAME},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        auto_error struct error error = {0};
        auto_settings struct settings settings = {0};
        assert_fails_with(network_setting_parse(cases[i][0], &settings.network, &error), error,
                          cases[i][1]);
    }
}

static void closed_blocks_end_where_they_should(void **state)
{
    (void)state;
    static const char *const edges[][2] = {
        {"10.0.0.0", "10.255.255.255"},   {"100.64.0.0", "100.127.255.255"},
        {"127.0.0.0", "127.255.255.255"}, {"169.254.0.0", "169.254.255.255"},
        {"172.16.0.0", "172.31.255.255"}, {"192.168.0.0", "192.168.255.255"},
        {"198.18.0.0", "198.19.255.255"},
    };
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        assert_int_equal(address_kind(number_of(edges[i][0]) - 1), ADDRESS_PUBLIC);
        assert_int_not_equal(address_kind(number_of(edges[i][0])), ADDRESS_PUBLIC);
        assert_int_not_equal(address_kind(number_of(edges[i][1])), ADDRESS_PUBLIC);
        assert_int_equal(address_kind(number_of(edges[i][1]) + 1), ADDRESS_PUBLIC);
    }
    static const char *const reserved[] = {"0.0.0.0", "224.0.0.1", "255.255.255.255", "10.0.2.9"};
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        assert_int_equal(address_kind(number_of(reserved[i])), ADDRESS_RESERVED);
}

static void fixed_addresses_stay_as_guests_know_them(void **state)
{
    (void)state;
    assert_int_equal(number_of(GUEST_ADDRESS), IP_GUEST);
    assert_int_equal(number_of(GUEST_NETMASK), IP_GUEST_MASK);
    assert_int_equal(number_of(GUEST_GATEWAY), IP_GATEWAY);
    assert_int_equal(number_of(GUEST_RESOLVER), IP_RESOLVER);
    /* FNV-1a's published value for "a" is e40c292c. */
    assert_int_equal(peer_address("A"), 0xf40c2930);
}

static void rules_open_what_they_name(void **state)
{
    (void)state;
    static const struct {
        const char *network;
        const char *address; /* what a.example resolves to */
        uint16_t port;
        enum verdict verdict;
    } cases[] = {
        {"none", "198.51.100.1", 80, VERDICT_OFF},
        {"internet:443", "198.51.100.1", 80, VERDICT_UNLISTED},
        {"A.Example.", "198.51.100.1", 0, VERDICT_ALLOWED},
        {"a.example:1-65535", "198.51.100.1", 0, VERDICT_UNLISTED},
        {"*.a.example", "198.51.100.1", 80, VERDICT_UNLISTED},
        {"*.example", "198.51.100.1", 80, VERDICT_ALLOWED},
        {"a.example", "10.1.1.1", 80, VERDICT_ALLOWED},
        {"internet,*.example", "10.1.1.1", 80, VERDICT_CLOSED},
        {"internet,a.example", "127.0.0.1", 80, VERDICT_CLOSED},
        {"a.example:80", "127.0.0.1", 80, VERDICT_ALLOWED},
        {"internet,a.example:80", "169.254.7.7", 80, VERDICT_CLOSED},
        {"internet,a.example:80", "100.100.100.200", 80, VERDICT_CLOSED},
        {"100.64.0.0/10", "100.100.100.200", 80, VERDICT_CLOSED},
        {"100.100.100.200", "100.100.100.200", 80, VERDICT_ALLOWED},
        {"8.0.0.0/6", "10.1.1.1", 80, VERDICT_CLOSED},
        {"10.0.0.0/8", "10.1.1.1", 80, VERDICT_ALLOWED},
        {"10.0.0.0/8", "10.0.2.3", 80, VERDICT_RESERVED},
        {"224.0.0.1", "224.0.0.1", 80, VERDICT_RESERVED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        auto_policy struct policy *policy = policy_of(cases[i].network, true);
        struct target target = target_of(number_of(cases[i].address));
        policy_learn(policy, "a.example", target);
        if (policy_judge(policy, target, cases[i].port) != cases[i].verdict)
            fail_msg("%s misjudges %s", cases[i].network, cases[i].address);
    }
}

static void the_oldest_addresses_are_forgotten(void **state)
{
    (void)state;
    auto_policy struct policy *policy = policy_of("*.example", false);
    const uint32_t first = IPV4(11, 0, 0, 0);
    for (uint32_t i = 0; i <= LEARNED_ADDRESSES_MAX; i++)
        policy_learn(policy, "a.example", target_of(first + i));
    assert_int_equal(policy_judge(policy, target_of(first), 80), VERDICT_UNLISTED);
    assert_int_equal(policy_judge(policy, target_of(first + 1), 80), VERDICT_ALLOWED);
    assert_int_equal(policy_judge(policy, target_of(first + LEARNED_ADDRESSES_MAX), 80),
                     VERDICT_ALLOWED);
}

static uint32_t random_address(unsigned *seed)
{
    static const uint32_t near[] = {0,
                                    IPV4(10, 0, 2, 0),
                                    IPV4(127, 0, 0, 0),
                                    IPV4(169, 254, 7, 0),
                                    IPV4(192, 168, 0, 0),
                                    IPV4(203, 0, 113, 0),
                                    IPV4(224, 0, 0, 0)};
    return near[rand_r(seed) % COUNT_OF(near)] + (uint32_t)(rand_r(seed) % 5 - 1);
}

static char *random_rules(unsigned *seed)
{
    static const char *const words[] = {"*", "a.example", "*.example", "b.test", "localhost"};
    static const char *const ports[] = {"", ":1", ":2-3"};
    auto_list struct list rules = {0};
    for (int count = 1 + rand_r(seed) % 3; count > 0; count--) {
        int bits = rand_r(seed) % 33;
        uint32_t address = random_address(seed) & (uint32_t)(UINT64_MAX << (32 - bits));
        const char *port = ports[rand_r(seed) % COUNT_OF(ports)];
        if (rand_r(seed) % 2)
            list_add_format(&rules, "%s%s", words[rand_r(seed) % COUNT_OF(words)], port);
        else
            list_add_format(&rules, "%s/%d%s", address_show(address).text, bits, port);
    }
    return list_join(&rules, ",");
}

static bool allows(const char *network, bool trusted, struct target target, uint16_t port)
{
    auto_policy struct policy *policy = policy_of(network, trusted);
    bool told = policy_learn(policy, "a.example", target) == VERDICT_ALLOWED;
    bool allowed = policy_judge(policy, target, port) == VERDICT_ALLOWED;
    assert_true(told || !allowed);
    return allowed;
}

static void lists_add_up_and_a_bundle_gets_only_public_addresses(void **state)
{
    (void)state;
    unsigned seed = 1;
    size_t closed_opened = 0;
    for (int round = 0; round < 3000; round++) {
        auto_free char *first = random_rules(&seed);
        auto_free char *second = random_rules(&seed);
        auto_free char *both = text_format("%s,%s", first, second);
        struct target target = target_of(random_address(&seed));
        if (target.kind <= ADDRESS_PRIVATE && rand_r(&seed) % 4 == 0)
            target.kind = ADDRESS_HOST;
        uint16_t port = rand_r(&seed) % 5;

        bool allowed = allows(both, true, target, port);
        assert_int_equal(allowed,
                         allows(first, true, target, port) || allows(second, true, target, port));
        assert_int_equal(allows(both, false, target, port),
                         allowed && target.kind == ADDRESS_PUBLIC);
        assert_false(allowed && target.kind == ADDRESS_RESERVED);
        closed_opened += allowed && target.kind != ADDRESS_PUBLIC;
    }
    assert_true(closed_opened > 100);
}

static void denials_narrow_the_internet_and_no_other_rule(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    auto_network_setting struct network_setting setting = {.mode = NETWORK_ALLOW};
    list_add_each(&setting.allow, "internet", "198.51.100.1", "one.example", NULL);
    list_add_each(&setting.deny, "198.51.100.0/24", "203.0.113.1:25", NULL);
    json_auto_t *json = network_setting_to_json(&setting);
    auto_network_setting struct network_setting stored = {0};
    auto_policy struct policy *policy = NULL;
    assert_succeeds(network_setting_from_json(json, &stored, &error), error);
    assert_succeeds(policy_new(&stored, false, NULL, &policy, &error), error);

    struct target named = target_of(number_of("198.51.100.2"));
    struct target mail = target_of(number_of("203.0.113.1"));
    assert_int_equal(policy_judge(policy, target_of(number_of("198.51.100.1")), 80),
                     VERDICT_ALLOWED);
    assert_int_equal(policy_learn(policy, "two.example", named), VERDICT_DENIED);
    assert_int_equal(policy_judge(policy, named, 80), VERDICT_DENIED);
    assert_int_equal(policy_learn(policy, "one.example", named), VERDICT_ALLOWED);
    assert_int_equal(policy_judge(policy, named, 80), VERDICT_ALLOWED);
    assert_int_equal(policy_learn(policy, "mail.example", mail), VERDICT_ALLOWED);
    assert_int_equal(policy_judge(policy, mail, 25), VERDICT_DENIED);
    assert_int_equal(policy_judge(policy, mail, 80), VERDICT_ALLOWED);

    list_add(&setting.deny, "two.example");
    assert_fails_with(network_setting_check(&setting, &error), error, "only addresses and ranges");
}

static void a_new_policy_inherits_only_the_answers_that_it_allows(void **state)
{
    (void)state;
    struct target kept = target_of(number_of("198.51.100.1"));
    struct target other = target_of(number_of("198.51.100.2"));
    struct target private = target_of(number_of("192.168.7.2"));
    auto_policy struct policy *earlier = policy_of("internet,db.example", true);
    policy_learn(earlier, "a.cdn.example", kept);
    policy_learn(earlier, "two.example", other);
    assert_int_equal(policy_learn(earlier, "db.example", private), VERDICT_ALLOWED);

    auto_policy struct policy *policy = policy_of("*.cdn.example,db.example", false);
    policy_inherit(policy, earlier);
    assert_int_equal(policy_judge(policy, kept, 443), VERDICT_ALLOWED);
    assert_int_equal(policy_judge(policy, other, 443), VERDICT_UNLISTED);
    assert_int_equal(policy_judge(policy, private, 443), VERDICT_UNLISTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_rules_say_what_is_wrong),
        cmocka_unit_test(closed_blocks_end_where_they_should),
        cmocka_unit_test(fixed_addresses_stay_as_guests_know_them),
        cmocka_unit_test(rules_open_what_they_name),
        cmocka_unit_test(the_oldest_addresses_are_forgotten),
        cmocka_unit_test(lists_add_up_and_a_bundle_gets_only_public_addresses),
        cmocka_unit_test(denials_narrow_the_internet_and_no_other_rule),
        cmocka_unit_test(a_new_policy_inherits_only_the_answers_that_it_allows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
