#include <stdio.h>

#include "cli/target.h"
#include "cli/verbs.h"
#include "common/base/units.h"

#define COPIES_MAX 1000

bool verb_fork(int argc, char **argv, struct error *error)
{
    const char *count_text = "1";
    bool json = false;
    const struct option_row rows[] = {
        {"count", 'n', "N", "how many copies (default: 1)", .text = &count_text},
        {"json", 0, NULL, "print the ids as a JSON list", .flag = &json},
        {0},
    };
    const struct usage usage = {
        "hardtack fork [OPTIONS] ID",
        "Makes independent copies of a running or paused sandbox, with its processes, memory and\n"
        "files, and prints their ids. Each has its own identity and randomness, and runs "
        "on_restore.",
        rows, .least_operands = 1, .most_operands = 1};
    auto_arguments struct arguments arguments = {0};
    auto_target struct target target = TARGET_INIT;
    auto_scratch struct scratch checkpoint = {.lease = -1};
    auto_record struct record saved = RECORD_INIT;
    uint64_t count = 0;
    if (!options_parse(&usage, argc, argv, &arguments, error) ||
        !parse_number(count_text, 1, COPIES_MAX, &count, error) ||
        !target_open(arguments.operands.items[0], &target, error) ||
        !store_scratch(target.store, &checkpoint, error) ||
        !lasting_checkpoint(&target.record, true, checkpoint.path, &saved, error))
        return false;

    /* Those that were made are printed even if a later one fails. */
    json_auto_t *ids = json_array();
    bool made = true;
    while (made && json_array_size(ids) < count) {
        auto_record struct record copy = RECORD_INIT;
        made = lasting_fork(target.store, &saved, checkpoint.path, &copy, error);
        if (made)
            json_array_append_new(ids, json_string(copy.id));
        if (made && !json)
            puts(copy.id);
        fflush(stdout);
    }
    if (json)
        json_print(ids);
    return made;
}
