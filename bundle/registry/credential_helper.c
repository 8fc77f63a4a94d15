#include "bundle/registry/credential_helper.h"

#include <string.h>

#include "bundle/registry/image_name.h"
#include "common/base/text.h"
#include "common/process/subprocess.h"

/* The protocol's user name for an identity token, and its words for having no entry. */
#define TOKEN_USER "<token>"
#define NO_ENTRY "credentials not found"

const char *credential_key(const char *host)
{
    return text_equal(host, DOCKER_HUB) ? "https://index.docker.io/v1/" : host;
}

const char *credential_helper_name(json_t *config, const char *host)
{
    json_t *helpers = json_object_get(config, "credHelpers");
    json_t *name = json_object_get(helpers, credential_key(host));
    if (!name)
        name = json_object_get(helpers, host);
    if (!name)
        name = json_object_get(config, "credsStore");
    return json_string_length(name) > 0 ? json_string_value(name) : NULL;
}

/* Having no entry is no failure, and leaves `output` empty. */
static bool ask(const char *helper, const char *action, const char *question, struct buffer *output,
                struct error *error)
{
    if (strchr(helper, '/'))
        return fail(error, "'%s' is not the name of a credential helper", helper);
    auto_list struct list argv = {0};
    list_add_format(&argv, "docker-credential-%s", helper);
    list_add(&argv, action);
    auto_buffer struct buffer input = {0};
    buffer_add_text(&input, question);
    if (subprocess_run(&(struct subprocess){.argv = &argv, .input = &input, .output = output},
                       error))
        return true;
    if (strstr(buffer_text(output), NO_ENTRY)) {
        buffer_clear(output);
        error_clear(error);
        return true;
    }
    /* Helpers complain on standard output. What looks like an answer may hold a secret. */
    if (output->size > 0 && !strchr(buffer_text(output), '{'))
        error_add_detail(error, "it said", buffer_last_lines(output, 3));
    error->kind = ERROR_FAILURE;
    return fail_hint(error, "Docker's config names that helper under credsStore or credHelpers");
}

bool credential_helper_get(const char *helper, const char *host, struct credentials *credentials,
                           struct error *error)
{
    auto_buffer struct buffer output = {0};
    if (!ask(helper, "get", credential_key(host), &output, error))
        return false;
    if (output.size == 0)
        return true;
    /* jansson's own complaint would quote the text. */
    json_auto_t *answer = json_loadb(output.data, output.size, 0, NULL);
    const char *user = NULL;
    const char *secret = NULL;
    if (!answer || json_unpack(answer, "{s:s, s:s}", "Username", &user, "Secret", &secret) < 0)
        return fail(error, "docker-credential-%s gave no Username and Secret", helper);
    if (text_equal(user, TOKEN_USER)) {
        credentials->identity_token = text_copy(secret);
    } else if (secret[0]) {
        credentials->user = text_copy(user);
        credentials->password = text_copy(secret);
    }
    return true;
}

bool credential_helper_store(const char *helper, const char *host,
                             const struct credentials *credentials, struct error *error)
{
    json_auto_t *entry = json_pack("{s:s, s:s, s:s}", "ServerURL", credential_key(host), "Username",
                                   credentials->user, "Secret", credentials->password);
    if (!entry)
        return fail(error, "a credential helper takes only names and passwords in UTF-8");
    auto_free char *question = json_canonical(entry);
    auto_buffer struct buffer output = {0};
    return ask(helper, "store", question, &output, error);
}

bool credential_helper_erase(const char *helper, const char *host, struct error *error)
{
    auto_buffer struct buffer output = {0};
    return ask(helper, "erase", credential_key(host), &output, error);
}
