#include "network/network.h"

#include "common/base/text.h"
#include "network/gateway/gateway.h"
#include "network/gateway/interface.h"

bool network_setting_parse(const char *text, struct network_setting *setting, struct error *error)
{
    network_setting_clear(setting);
    setting->mode = text_equal(text, "none")       ? NETWORK_NONE
                    : text_equal(text, "internet") ? NETWORK_INTERNET
                                                   : NETWORK_ALLOW;
    if (setting->mode != NETWORK_ALLOW)
        return true;
    list_add_split(&setting->allow, text, ", ");
    if (setting->allow.count == 0)
        return fail_as(error, ERROR_USAGE, "the network is none, internet or a list of hosts");
    return network_setting_check(setting, error);
}

bool network_setting_check(const struct network_setting *setting, struct error *error)
{
    auto_policy struct policy *policy = NULL;
    return policy_new(setting, true, NULL, &policy, error);
}

/* The parent's copies of what the child was given. */
static void gateway_clear(struct gateway *gateway)
{
    close_fd(&gateway->group.folder);
    close_fd(&gateway->group.socket);
    for (size_t i = 0; i < gateway->relay.listener_count; i++)
        close_fd(&gateway->relay.listeners[i]);
}

#define auto_gateway CLEANUP(gateway_clear)

static struct gateway gateway_for(const struct network_plan *plan)
{
    return (struct gateway){
        .link = {plan->link, plan->link_fd},
        .log = {plan->log_fd},
        .group = {.folder = -1, .socket = -1},
        .control = -1,
    };
}

static bool launch(const struct network_plan *plan, struct gateway *gateway, pid_t *pid,
                   struct error *error)
{
    /* Here a mistake is still reported to the caller. */
    if (!network_setting_check(plan->setting, error))
        return false;
    if (plan->group_folder) {
        if (!group_join(&gateway->group, plan->group_folder, plan->name, error))
            return false;
        gateway->peer_address = peer_address(plan->name);
    }
    return gateway_launch(plan, gateway, pid, error);
}

bool gateway_start(const struct network_plan *plan, const struct link *earlier, int control,
                   pid_t *pid, struct error *error)
{
    auto_gateway struct gateway gateway = gateway_for(plan);
    gateway.control = control;
    if (earlier) {
        gateway.link.input = earlier->input;
        gateway.link.output = earlier->output;
    }
    return launch(plan, &gateway, pid, error);
}

bool network_attach(const struct network_plan *plan, pid_t process, pid_t *pid, struct error *error)
{
    auto_gateway struct gateway gateway = gateway_for(plan);
    auto_close int link = -1;
    if (!interface_create(process, plan->services, &link, &gateway.relay, error))
        return false;
    gateway.link = (struct link){NETWORK_LINK_TAP, link};
    return launch(plan, &gateway, pid, error);
}
