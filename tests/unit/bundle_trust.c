/* What a signature vouches for, and which rule of a policy applies. */
#include "tests/support/bundle_samples.h"

#include "bundle/store/parts.h"
#include "bundle/trust/policy.h"
#include "bundle/trust/signing.h"
#include "bundle/trust/trust.h"

/* Makes a pair, signs with it, and adds its public file to `keys`. */
static void sign_as(struct store *store, const char *name, struct bundle *bundle, struct list *keys)
{
    auto_error struct error error = {0};
    auto_free char *prefix = text_format("%s/%s", store_path(store), name);
    auto_free char *file = text_format("%s.key", prefix);
    struct public_key public_key;
    auto_private_key struct private_key key = {0};
    assert_succeeds(key_generate(prefix, &public_key, &error), error);
    assert_succeeds(private_key_read(file, &key, &error), error);
    assert_succeeds(bundle_sign(store, &key, bundle, &error), error);
    list_add_format(keys, "%s.pub", prefix);
}

static void another_hosts_snapshot_is_passed_over_until_it_is_signed(void **state)
{
    auto_error struct error error = {0};
    auto_bundle struct bundle bundle = {0};
    auto_list struct list first = {0};
    auto_list struct list second = {0};
    sample_bundle(*state, 1, &bundle);
    sample_snapshot(*state, &bundle, bundle_add_snapshot, "publisher", 10);
    sign_as(*state, "first", &bundle, &first);
    sample_snapshot(*state, &bundle, bundle_add_snapshot, "other", 11);
    assert_succeeds(trust_check(*state, "sample", &first, &bundle, &error), error);
    assert_int_equal(bundle.snapshot_count, 1);
    assert_string_equal(pairs_get(&bundle.snapshots[0].profile, "engine"), "publisher");

    sample_snapshot(*state, &bundle, bundle_add_local_snapshot, "other", 12);
    assert_int_equal(bundle.snapshot_count, 2);
    assert_true(bundle.snapshots[0].is_local);

    sign_as(*state, "second", &bundle, &second);
    assert_succeeds(trust_check(*state, "sample", &second, &bundle, &error), error);
    assert_int_equal(bundle.snapshot_count, 3);
    assert_succeeds(trust_check(*state, "sample", &first, &bundle, &error), error);
    assert_int_equal(bundle.snapshot_count, 2);
}

static void a_signature_fits_its_own_part_alone(void **state)
{
    auto_error struct error error = {0};
    auto_bundle struct bundle genuine = {0};
    auto_bundle struct bundle other = {0};
    auto_list struct list keys = {0};
    auto_list struct list other_keys = {0};
    sample_bundle(*state, 1, &genuine);
    sample_bundle(*state, 2, &other);
    sign_as(*state, "genuine", &genuine, &keys);
    assert_fails_with(trust_check(*state, "sample", &keys, &other, &error), error, "is not signed");
    sign_as(*state, "other", &other, &other_keys);
    assert_fails_with(trust_check(*state, "sample", &keys, &other, &error), error,
                      "other keys only");

    auto_index struct index index = {0};
    assert_succeeds(index_load(*state, NULL, &genuine.digest, &index, &error), error);
    assert_succeeds(trust_check_index(NULL, &keys, &index, &error), error);
    index.parts[0].manifest.digest = other.portable.digest;
    assert_fails_with(trust_check_index(NULL, &keys, &index, &error), error, "does not match");
}

static void assert_keys(json_t *policy, const char *reference, const char *expected)
{
    auto_error struct error error = {0};
    auto_list struct list keys = {0};
    assert_succeeds(policy_match(policy, reference, &keys, &error), error);
    auto_free char *joined = list_join(&keys, ",");
    assert_string_equal(joined, expected);
}

static void the_closest_rule_applies(void **state)
{
    (void)state;
    json_auto_t *policy =
        json_pack("{s:i, s:{s:[s], s:[s], s:[s], s:[s], s:[], s:[s]}}", "version", 1, "require",
                  "*", "any", "file", "file", "example.com", "host", "example.com/team", "team",
                  "example.com/open", "docker.io", "hub");
    static const char *const cases[][2] = {
        {NULL, "file"},
        {"local", ""},
        {"other.example/app", "any"},
        {"example.com:5000/app", "any"},
        {"example.com.other.example/app", "any"},
        {"example.com/app", "host"},
        {"example.com/teammate", "host"},
        {"example.com/team:1", "team"},
        {"EXAMPLE.com.:0443/team/app", "team"},
        {"example.com/open/app", ""},
        {"index.docker.io/team/app", "hub"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_keys(policy, cases[i][0], cases[i][1]);
}

static void a_rule_fits_both_spellings_of_an_official_image(void **state)
{
    (void)state;
    json_auto_t *policy = json_pack("{s:i, s:{s:[s], s:[s], s:[s], s:[s]}}", "version", 1,
                                    "require", "docker.io", "hub", "docker.io/library", "library",
                                    "docker.io/short", "short", "docker.io/library/long", "long");
    static const char *const cases[][2] = {
        {"docker.io/app", "library"},     {"index.docker.io/library/app", "library"},
        {"docker.io/short:1", "short"},   {"docker.io/library/short", "short"},
        {"docker.io/short/app", "short"}, {"docker.io/long", "long"},
        {"docker.io/long/app", "hub"},    {"example.com/app", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_keys(policy, cases[i][0], cases[i][1]);
}

static void a_mistake_in_a_policy_lets_nothing_through(void **state)
{
    (void)state;
    static const char *const policies[] = {
        "{\"version\": 2, \"require\": {}}",
        "{\"version\": 1, \"requires\": {}}",
        "{\"version\": 1, \"require\": {}, \"example.com\": [\"key\"]}",
        "{\"version\": 1, \"require\": {\"https://example.com\": [\"key\"]}}",
        "{\"version\": 1, \"require\": {\"*.example.com\": [\"key\"]}}",
        "{\"version\": 1, \"require\": {\"example.com/app:1\": [\"key\"]}}",
        "{\"version\": 1, \"require\": {\"example.com\": null}}",
    };
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        auto_error struct error error = {0};
        auto_list struct list keys = {0};
        json_auto_t *policy = json_loads(policies[i], 0, NULL);
        assert_non_null(policy);
        assert_false(policy_match(policy, "example.com/app", &keys, &error));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(another_hosts_snapshot_is_passed_over_until_it_is_signed),
        STORE_TEST(a_signature_fits_its_own_part_alone),
        cmocka_unit_test(the_closest_rule_applies),
        cmocka_unit_test(a_rule_fits_both_spellings_of_an_official_image),
        cmocka_unit_test(a_mistake_in_a_policy_lets_nothing_through),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
