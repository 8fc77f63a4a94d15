/* What is found out once in a build, when its first command is about to run. */
#include <string.h>

#include "builder/steps/stage_state.h"
#include "common/memory.h"
#include "common/text.h"

void workshop_choose_executor(struct workshop *workshop)
{
    struct executor *fallback = take_pointer(workshop->fallback);
    auto_error struct error refusal = {0};
    if (!fallback || workshop->executor->check(workshop->executor, &refusal))
        return;
    progress_note("%s", refusal.message);
    progress_note("steps will run in a guest, which is slower%s%s",
                  refusal.hint ? "; to run them natively: " : "", refusal.hint ? refusal.hint : "");
    workshop->executor = fallback;
}

static char *replace_all(const char *text, const char *old, const char *new)
{
    auto_buffer struct buffer result = {0};
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old))
        buffer_add_format(&result, "%.*s%s", (int)(found - text), text, new);
    buffer_add_text(&result, text);
    return buffer_take_text(&result);
}

static char *rename_loopback(const char *text, const char *name)
{
    static const char *const spellings[] = {
        "//localhost:", "@localhost:", "//127.0.0.1:", "@127.0.0.1:"};
    char *result = text_copy(text);
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        auto_free char *renamed =
            text_format("%.*s%s:", (int)strspn(spellings[i], "/@"), spellings[i], name);
        auto_free char *before = result;
        result = replace_all(before, spellings[i], renamed);
    }
    return result;
}

bool workshop_prepare(struct workshop *workshop, struct error *error)
{
    struct host_network *network = &workshop->network;
    if (workshop->prepared)
        return true;
    workshop_choose_executor(workshop);
    if (!workshop->executor->check(workshop->executor, error) || !host_network_read(network, error))
        return false;
    workshop->prepared = true;
    if (workshop->anonymous)
        host_network_drop_credentials(network);
    const char *name = workshop->executor->loopback_name;
    if (!name)
        return true;
    for (size_t i = 0; i < network->env.count; i++) {
        auto_free char *pair = network->env.items[i];
        network->env.items[i] = rename_loopback(pair, name);
    }
    auto_free char *apt_settings = rename_loopback(buffer_text(&network->apt_settings), name);
    buffer_clear(&network->apt_settings);
    buffer_add_text(&network->apt_settings, apt_settings);
    return true;
}
