#include <stdio.h>

#include "cli/target.h"
#include "cli/verbs.h"

bool verb_port(int argc, char **argv, struct error *error)
{
    bool json = false;
    const struct option_row rows[] = {{"json", 0, NULL, "print JSON", .flag = &json}, {0}};
    const struct usage usage = {
        "hardtack port [OPTIONS] ID [HOSTPORT:]PORT",
        "Forwards a port of the host's loopback to a port of the sandbox, for the rest of its "
        "life,\n"
        "and prints the address. With no HOSTPORT, a free one is chosen. It needs no network.",
        rows, .least_operands = 2, .most_operands = 2};
    auto_arguments struct arguments arguments = {0};
    auto_target struct target target = TARGET_INIT;
    uint16_t host = 0;
    uint16_t guest = 0;
    if (!options_parse(&usage, argc, argv, &arguments, error) ||
        !port_pair_parse(arguments.operands.items[1], &host, &guest, error) ||
        !target_wake(arguments.operands.items[0], &target, error) ||
        !sandbox_forward(&target.sandbox, arguments.operands.items[1], &host, error))
        return false;
    json_auto_t *result =
        json_pack("{ss si si}", "address", "127.0.0.1", "host", host, "guest", guest);
    if (json)
        json_print(result);
    else
        printf("127.0.0.1:%u\n", host);
    return true;
}
