#include "runtime-min/run.h"
#include "cli/fetch.h"
#include "cli/verbs.h"

bool verb_run(int argc, char **argv, int *status, struct error *error)
{
    return run("hardtack run [OPTIONS] REF [-- COMMAND...]", fetch_bundle, argc, argv, status,
               error);
}
