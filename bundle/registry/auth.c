#include "bundle/registry/auth.h"

#include <string.h>

#include "bundle/registry/challenge.h"
#include "common/base/clock.h"
#include "common/base/loopback.h"
#include "common/base/memory.h"
#include "common/base/text.h"

/* The token specification's life for a token that states none. */
#define TOKEN_DEFAULT_SECONDS 60
#define TOKEN_SECONDS_MAX 86400

bool auth_fail_hint(const struct auth *auth, struct error *error)
{
    if (auth->credentials.user)
        return fail_hint(error,
                         "%s refuses the user %s: check the name, the password and their "
                         "rights, and use `hardtack login %s` to change them",
                         auth->host, auth->credentials.user, auth->host);
    return fail_hint(error, "check the name, or log in with `hardtack login %s`", auth->host);
}

static char *basic_authorization(const struct credentials *credentials)
{
    if (!credentials->user)
        return NULL;
    auto_free char *encoded = credentials_encode(credentials);
    return text_format("Basic %s", encoded);
}

static bool authorize_with_password(void *context, char **value, struct error *error)
{
    (void)error;
    *value = basic_authorization(context);
    return true;
}

/* A challenge names what one request needs. What is asked for already is not listed twice. */
static void add_scopes(struct list *scopes, const char *challenged)
{
    auto_list struct list more = {0};
    list_add_split(&more, challenged ? challenged : "", " ");
    for (size_t i = 0; i < more.count; i++) {
        const char *actions = strrchr(more.items[i], ':');
        size_t length = actions ? (size_t)(actions - more.items[i]) + 1 : SIZE_MAX;
        bool known = false;
        for (size_t j = 0; j < scopes->count; j++)
            known = known || strncmp(scopes->items[j], more.items[i], length) == 0;
        if (!known)
            list_add(scopes, more.items[i]);
    }
}

static void add_field(struct list *fields, const char *name, const char *value)
{
    if (!value)
        return;
    auto_free char *escaped = url_escape(value);
    list_add_format(fields, "%s=%s", name, escaped);
}

/* The query of the token specification's GET, or the form of its OAuth POST. */
static char *token_fields(const struct auth *auth)
{
    auto_list struct list scopes = {0};
    list_extend(&scopes, &auth->scopes);
    add_scopes(&scopes, pairs_get(&auth->bearer, "scope"));
    auto_list struct list fields = {0};
    add_field(&fields, "service", pairs_get(&auth->bearer, "service"));
    if (auth->credentials.identity_token) {
        auto_free char *joined = list_join(&scopes, " ");
        add_field(&fields, "scope", scopes.count > 0 ? joined : NULL);
        add_field(&fields, "client_id", "hardtack");
        add_field(&fields, "grant_type", "refresh_token");
        add_field(&fields, "refresh_token", auth->credentials.identity_token);
    } else {
        for (size_t i = 0; i < scopes.count; i++)
            add_field(&fields, "scope", scopes.items[i]);
    }
    return list_join(&fields, "&");
}

static bool parse_realm(const struct auth *auth, struct url *realm, struct error *error)
{
    const char *text = pairs_get(&auth->bearer, "realm");
    if (!text)
        return fail(error, "the registry's challenge does not say where to get a token");
    if (!url_parse(text, auth->origin, realm, error))
        return fail_context(error, "reading the registry's challenge");
    bool stays_here = host_is_loopback(auth->origin->host) && host_is_loopback(realm->host);
    if (realm->secure || stays_here || url_plain_is_asked_for(realm))
        return true;
    error_set(error, ERROR_FAILURE, "its tokens come from %s, which has no TLS", realm->shown);
    return fail_hint(error, "to allow that, add %s:%s to HARDTACK_PLAIN_HTTP", realm->host,
                     realm->port);
}

static bool keep_token(struct auth *auth, const struct http_response *response, uint64_t asked_ms,
                       struct error *error)
{
    json_auto_t *answer = json_loadb(buffer_text(&response->body), response->body.size, 0, NULL);
    json_t *token = json_object_get(answer, "token");
    if (json_string_length(token) == 0)
        token = json_object_get(answer, "access_token");
    if (json_string_length(token) == 0)
        return fail(error, "%s answered with no token", response->url.shown);
    json_int_t stated = json_integer_value(json_object_get(answer, "expires_in"));
    uint64_t seconds =
        stated > 0 ? smaller((uint64_t)stated, TOKEN_SECONDS_MAX) : TOKEN_DEFAULT_SECONDS;

    /* The last quarter of its life is left for the requests that are under way. */
    auth->stale_at_ms = asked_ms + seconds * 1000 * 3 / 4;
    free(auth->authorization);
    auth->authorization = text_format("Bearer %s", json_string_value(token));
    return true;
}

static bool fetch_token(struct auth *auth, struct error *error)
{
    auto_url struct url realm = {0};
    if (!parse_realm(auth, &realm, error))
        return false;
    auto_free char *fields = token_fields(auth);
    auto_free char *with_query =
        text_format("%s%c%s", realm.text, strchr(realm.text, '?') ? '&' : '?', fields);
    struct http_authority password = {&realm, authorize_with_password, NULL, &auth->credentials};
    struct http_body form = {.data = fields, .size = strlen(fields)};
    struct http_request request = {.url = with_query, .authority = &password};
    if (auth->credentials.identity_token)
        request = (struct http_request){
            .method = "POST",
            .url = realm.text,
            .content_type = "application/x-www-form-urlencoded",
            .body = &form,
            .body_is_secret = true,
        };

    uint64_t asked_ms = monotonic_ms();
    auto_response struct http_response response = {0};
    if (!http_send(&request, &response, error))
        return false;
    if (http_succeeded(&response))
        return keep_token(auth, &response, asked_ms, error);
    http_fail(&response, error);
    error->kind = ERROR_FAILURE;
    return response.status <= 403 ? auth_fail_hint(auth, error) : false;
}

static bool authorize(void *context, char **value, struct error *error)
{
    struct auth *auth = context;
    pthread_mutex_lock(&auth->lock);
    bool fresh =
        auth->stale_at_ms == 0 || monotonic_ms() < auth->stale_at_ms || fetch_token(auth, error);
    *value = text_copy(auth->authorization);
    pthread_mutex_unlock(&auth->lock);
    return fresh;
}

static bool answer_challenge(struct auth *auth, const char *header, bool *renewed,
                             struct error *error)
{
    if (!auth->has_looked) {
        credentials_clear(&auth->credentials);
        if (!credentials_find(auth->host, auth->repository, &auth->credentials, error))
            return false;
        auth->has_looked = true;
    }
    auto_list struct list parameters = {0};
    auto_free char *fixed = NULL;
    if (auth->credentials.registry_token) {
        fixed = text_format("Bearer %s", auth->credentials.registry_token);
    } else if (challenge_find(header, "Bearer", &parameters)) {
        list_clear(&auth->bearer);
        list_extend(&auth->bearer, &parameters);
        *renewed = true;
        return fetch_token(auth, error);
    } else if (challenge_find(header, "Basic", &parameters)) {
        fixed = basic_authorization(&auth->credentials);
    }
    *renewed = fixed && !text_equal(fixed, auth->authorization);
    if (*renewed) {
        free(auth->authorization);
        auth->authorization = take_pointer(fixed);
        auth->stale_at_ms = 0;
    }
    return true;
}

static bool renew(void *context, const char *refused, const struct http_response *response,
                  bool *renewed, struct error *error)
{
    struct auth *auth = context;
    const char *header = pairs_get(&response->headers, "www-authenticate");
    pthread_mutex_lock(&auth->lock);
    *renewed = !text_equal(refused, auth->authorization);
    bool answered = *renewed || answer_challenge(auth, header ? header : "", renewed, error);
    pthread_mutex_unlock(&auth->lock);
    return answered;
}

struct http_authority auth_authority(struct auth *auth)
{
    return (struct http_authority){auth->origin, authorize, renew, auth};
}

void auth_clear(struct auth *auth)
{
    list_clear(&auth->scopes);
    list_clear(&auth->bearer);
    credentials_clear(&auth->credentials);
    free(auth->authorization);
    auth->authorization = NULL;
}
