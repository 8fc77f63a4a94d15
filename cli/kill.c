#include "cli/target.h"
#include "cli/verbs.h"

static bool kill_one(struct target *target, void *context, struct error *error)
{
    (void)context;
    return lasting_kill(target->store, &target->record, error);
}

bool verb_kill(int argc, char **argv, struct error *error)
{
    const struct usage usage = {
        "hardtack kill ID...",
        "Destroys sandboxes, whether running, paused or crashed, with all that they hold.",
        .least_operands = 1, .most_operands = SIZE_MAX};
    auto_arguments struct arguments arguments = {0};
    return options_parse(&usage, argc, argv, &arguments, error) &&
           for_each_target(&arguments.operands, kill_one, NULL, error);
}
