#include "cli/target.h"

#define WAKINGS_MAX 5

bool target_open(const char *key, struct target *target, struct error *error)
{
    target->sandbox = lasting_sandbox(&target->record);
    return store_open(&target->store, error) &&
           record_open(target->store, key, &target->record, error);
}

bool target_wake(const char *key, struct target *target, struct error *error)
{
    return target_open(key, target, error) &&
           lasting_wake(target->store, &target->record, (struct resume){0}, error);
}

bool target_woke_again(struct target *target, struct error *error)
{
    return error->kind == ERROR_NOT_RUNNING && ++target->wakings <= WAKINGS_MAX &&
           lasting_wake(target->store, &target->record, (struct resume){0}, error);
}

void target_close(struct target *target)
{
    record_clear(&target->record);
    store_close_pointer(&target->store);
}

bool for_each_target(const struct list *keys, target_action *act, void *context,
                     struct error *error)
{
    bool all = true;
    for (size_t i = 0; i < keys->count; i++) {
        auto_target struct target target = TARGET_INIT;
        auto_error struct error failure = {0};
        if (target_open(keys->items[i], &target, &failure) && act(&target, context, &failure))
            continue;
        if (!all)
            error_print(error);
        error_move(error, &failure);
        all = false;
    }
    return all;
}
