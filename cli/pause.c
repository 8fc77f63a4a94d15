#include "cli/target.h"
#include "cli/verbs.h"

static bool pause_one(struct target *target, void *context, struct error *error)
{
    (void)context;
    return lasting_pause(&target->record, true, error);
}

bool verb_pause(int argc, char **argv, struct error *error)
{
    const struct usage usage = {
        "hardtack pause ID...",
        "Stores what has changed in a sandbox since its bundle, and frees its processes and "
        "memory.\n"
        "A pause survives a restart of the host. If it fails, the sandbox goes on running.",
        .least_operands = 1, .most_operands = SIZE_MAX};
    auto_arguments struct arguments arguments = {0};
    return options_parse(&usage, argc, argv, &arguments, error) &&
           for_each_target(&arguments.operands, pause_one, NULL, error);
}
