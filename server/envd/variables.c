#include "server/envd/variables.h"

void hosted_variables(const struct hosted *hosted, struct list *env)
{
    const char *template = json_string_value(json_object_get(hosted->details, "template"));
    pairs_merge(env, &hosted->record.env);
    /* These are not in the record, which a fork takes over. */
    pairs_set(env, "E2B_SANDBOX", "true");
    pairs_set(env, "E2B_SANDBOX_ID", hosted->record.id);
    pairs_set(env, "E2B_TEMPLATE_ID", template ? template : "");
}

bool envd_variables(struct request *request, struct error *error)
{
    (void)error;
    auto_list struct list env = {0};
    hosted_variables(&request->hosted, &env);
    return reply_json(request, 200, json_from_pairs(&env));
}
