/* Every route. The first that fits is taken. */
#include "server/routes.h"

#include "server/api/sandboxes.h"
#include "server/monitoring.h"

static bool answer_health(struct request *request, struct error *error)
{
    (void)error;
    return reply_json(request, 200, json_pack("{ss}", "status", "ok"));
}

static bool answer_running(struct request *request, struct error *error)
{
    (void)error;
    return reply_empty(request, 204);
}

const struct route api_routes[] = {
    {"GET", "/health", answer_health, .is_open = true},
    {"GET", "/metrics", monitoring_show},

    {"POST", "/sandboxes", sandboxes_create},
    {"POST", "/v2/sandboxes", sandboxes_create},
    {"GET", "/sandboxes", sandboxes_list_running},
    {"GET", "/v2/sandboxes", sandboxes_list},
    {"GET", "/sandboxes/metrics", sandboxes_latest_metrics},
    {"GET", "/sandboxes/*", sandboxes_show},
    {"DELETE", "/sandboxes/*", sandboxes_kill},
    {"POST", "/sandboxes/*/connect", sandboxes_connect},
    {"POST", "/v2/sandboxes/*/connect", sandboxes_connect},
    {"POST", "/sandboxes/*/resume", sandboxes_resume},
    {"POST", "/sandboxes/*/pause", sandboxes_pause},
    {"POST", "/sandboxes/*/timeout", sandboxes_set_timeout},
    {"POST", "/sandboxes/*/refreshes", sandboxes_refresh},
    {"POST", "/sandboxes/*/fork", sandboxes_fork},
    {"GET", "/sandboxes/*/metrics", sandboxes_metrics},

    {0},
};

const struct route envd_routes[] = {
    {"GET", "/health", answer_running},

    {0},
};

const struct route port_routes[] = {
    {0},
};
