/* Whatever lock is accepted can be claimed, compared and written, and is then accepted again. */
#include "spec/lock.h"

#include <string.h>

#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_error struct error error = {0};
    auto_lock struct lock *lock = NULL;
    if (!lock_parse("hardtack.lock", data, size, LOCK_EXTEND, &lock, &error))
        return 0;
    struct lock_entry *entry = NULL;
    struct digest digest = {0};
    if (!lock_claim(lock, "apt", &(struct list){(char *[]){"git", NULL}, 1}, &entry, &error) ||
        !lock_pin_image(lock, "a:b", &digest, &error))
        abort();
    json_auto_t *changes = lock_changes(lock);
    for (size_t i = 0; i < json_array_size(changes); i++)
        free(lock_change_show(json_array_get(changes, i)));

    auto_free char *text = lock_text(lock);
    auto_lock struct lock *again = NULL;
    if (!lock_parse("hardtack.lock", text, strlen(text), LOCK_FROZEN, &again, &error))
        abort();
    return 0;
}
