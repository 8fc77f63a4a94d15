/* The list of engines, and the choice among them. */
#include "common/base/text.h"
#include "engine/engine.h"
#include "engine/qemu/qemu.h"

/* The best comes first. */
static const struct engine *const engines[] = {&qemu_engine};

bool engine_named(const char *name, const struct engine **engine, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(engines); i++) {
        *engine = engines[i];
        if (!name || !*name || text_equal(name, "auto") || text_equal(name, engines[i]->name))
            return true;
    }
    return fail_as(error, ERROR_USAGE, "this hardtack has no engine named '%s'", name);
}

bool engine_choose(const struct engine **engine, struct error *error)
{
    return engine_named(getenv("HARDTACK_ENGINE"), engine, error);
}

bool host_probe(struct store *store, const char *accelerator, struct host *host,
                struct error *error)
{
    return engine_choose(&host->engine, error) &&
           host->engine->probe(store, accelerator, host, error);
}

bool host_probe_for(struct store *store, const char *engine, const struct list *profile,
                    struct host *host, struct error *error)
{
    bool emulated = text_equal(pairs_get(profile, "accelerator"), "tcg");
    return engine_named(engine, &host->engine, error) &&
           host->engine->probe(store, emulated ? "tcg" : "auto", host, error);
}

void host_clear(struct host *host)
{
    free(host->program);
    free(host->version);
    free(host->key);
    free(host->why_no_kvm);
    list_clear(&host->profile);
    *host = (struct host){0};
}

void origin_clear(struct origin *origin)
{
    bundle_clear(&origin->bundle);
    host_clear(&origin->host);
}

struct guest_plan guest_plan_new(const struct origin *origin)
{
    return (struct guest_plan){.origin = origin,
                               .machine = origin->bundle.portable.settings.machine,
                               .disk = -1,
                               .kernel = -1,
                               .initramfs = -1,
                               .saved = -1,
                               .boots = true,
                               .kept.folder = -1};
}

void guest_close(struct guest **guest)
{
    if (*guest)
        (*guest)->engine->close(*guest);
    *guest = NULL;
}

void parts_close(struct snapshot_files *parts)
{
    close_fd(&parts->memory);
    close_fd(&parts->devices);
    close_fd(&parts->disk_changes);
    free(take_pointer(parts->working_set));
}
