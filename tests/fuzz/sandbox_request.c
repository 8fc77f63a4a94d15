/* The body of a request for a sandbox. It never gets more of a network than the server allows. */
#include <assert.h>

#include "server/api/machine.h"
#include "server/api/sandboxes/handlers.h"
#include "server/api/sandboxes/network.h"
#include "server/http/members.h"
#include "server/templates/names.h"
#include "tests/fuzz/fuzz.h"

static void read_network(json_t *body, enum reach reach, const char *of_template)
{
    auto_error struct error error = {0};
    auto_network_setting struct network_setting template = {0};
    auto_hosted struct hosted hosted = HOSTED_INIT;
    const struct record *record = &hosted.record;
    if (!network_setting_parse(of_template, &template, &error))
        abort();
    if (!network_from_request(&(struct server){.reach = reach}, body, &template, &hosted.record,
                              &error))
        return;
    assert(reach == REACH_PRIVATE || record->network_source != NETWORK_TRUSTED);
    assert(reach != REACH_NONE || record->network.mode == NETWORK_NONE);
    assert(template.mode == NETWORK_INTERNET || record->network.mode != NETWORK_INTERNET);
    json_auto_t *view = json_object();
    network_describe(&hosted, view);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const templates[] = {"none", "internet", "a.example:443,203.0.113.0/24"};
    json_auto_t *body = json_loadb((const char *)data, size, 0, NULL);
    if (!json_is_object(body))
        return 0;
    /* Secrets are read, but there is nowhere to keep a key for them. */
    setenv("XDG_CONFIG_HOME", "/dev/null", 1);
    for (size_t i = 0; i < COUNT_OF(templates); i++) {
        for (int reach = REACH_NONE; reach <= REACH_PRIVATE; reach++)
            read_network(body, (enum reach)reach, templates[i]);
    }

    auto_error struct error error = {0};
    auto_list struct list given = {0};
    auto_list struct list found = {0};
    const struct server server = {.limits.memory = GIB};
    struct machine machine = {0};
    assert(!machine_from_request(&server, body, &machine, &error) || machine.memory <= GIB);
    sandboxes_read_retention(body, &found, &error);
    if (member_list(body, "tags", &given, &error))
        template_tags_parse(&given, &found, &error);
    return 0;
}
