#include "server/mcp/protocol.h"

#include <string.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "config.h"

enum {
    PARSE_ERROR = -32700,
    INVALID_REQUEST = -32600,
    METHOD_NOT_FOUND = -32601,
    INVALID_PARAMETERS = -32602,
    UNSUPPORTED_REVISION = -32022,
};

#define META_PREFIX "io.modelcontextprotocol/"
#define STATELESS_REVISION "2026-07-28"
/* The newest comes first. */
static const char *const handshake_revisions[] = {"2025-11-25", "2025-06-18", "2025-03-26",
                                                  "2024-11-05"};

static const char instructions[] =
    "These tools act inside sandboxes: Linux virtual machines that share no files with the user's "
    "computer, and have a network only if the user has allowed it. No set-up is needed: a call "
    "without sandbox_id uses the default sandbox, which starts on first use and keeps its files "
    "and processes from call to call. fork_sandbox copies a running sandbox, which is the cheap "
    "way to try something that may have to be undone.";

static json_t *server_info(void)
{
    return json_pack("{ss ss}", "name", PACKAGE_NAME, "version", PACKAGE_VERSION);
}

json_t *message_answer(const struct message *message, json_t *result)
{
    if (message->names_revision)
        json_object_update_new(result, json_pack("{ss s{so}}", "resultType", "complete", "_meta",
                                                 META_PREFIX "serverInfo", server_info()));
    return json_pack("{ss sO so}", "jsonrpc", "2.0", "id", message->id, "result", result);
}

static PRINTF_LIKE(3) json_t *refusal(const struct message *message, int code, const char *format,
                                      ...)
{
    va_list arguments;
    va_start(arguments, format);
    auto_free char *text = text_vformat(format, arguments);
    va_end(arguments);
    return json_pack("{ss sO? s{si so}}", "jsonrpc", "2.0", "id", message->id, "error", "code",
                     code, "message", json_from_text(text));
}

/* NULL also for one with a NUL in it, which would pass for its beginning. */
static const char *text_of(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    const char *text = json_string_value(value);
    return text && strlen(text) == json_string_length(value) ? text : NULL;
}

static json_t *id_of(const json_t *object, const char *key)
{
    json_t *id = json_object_get(object, key);
    return json_is_string(id) || json_is_integer(id) ? id : NULL;
}

static json_t *introduction(void)
{
    return json_pack("{s{s{}} ss}", "capabilities", "tools", "instructions", instructions);
}

/* A client that asks for a revision which is not known here is offered the newest. */
static json_t *answer_initialize(const json_t *parameters)
{
    const char *revision = handshake_revisions[0];
    for (size_t i = 0; i < COUNT_OF(handshake_revisions); i++) {
        if (text_equal(handshake_revisions[i], text_of(parameters, "protocolVersion")))
            revision = handshake_revisions[i];
    }
    json_t *result = introduction();
    json_object_update_new(
        result, json_pack("{ss so}", "protocolVersion", revision, "serverInfo", server_info()));
    return result;
}

/* Asking again costs nothing, so nothing is worth a cache. */
static json_t *uncached(const struct message *message, json_t *result)
{
    if (message->names_revision)
        json_object_update_new(result, json_pack("{si ss}", "ttlMs", 0, "cacheScope", "private"));
    return result;
}

static json_t *answer_discover(struct message *message)
{
    json_t *result = introduction();
    json_object_set_new(result, "supportedVersions", json_pack("[s]", STATELESS_REVISION));
    message->names_revision = true;
    return uncached(message, result);
}

/* Bad arguments are the tool's failure and not the protocol's, so that the model gets to see it. */
static json_t *read_call(struct message *message, const json_t *parameters)
{
    const char *name = text_of(parameters, "name");
    const struct tool *tool = tool_find(name);
    auto_error struct error error = {0};
    if (!tool)
        return refusal(message, INVALID_PARAMETERS, "there is no tool '%.80s'", name ? name : "");
    message->arguments = json_object_get(parameters, "arguments");
    if (!tool_check(tool, message->arguments, &error))
        return message_answer(message, result_of_failure(&error));
    message->tool = tool;
    message->progress_token = id_of(json_object_get(parameters, "_meta"), "progressToken");
    return NULL;
}

static json_t *read_request(struct message *message, const char *method, const json_t *parameters)
{
    const char *revision =
        text_of(json_object_get(parameters, "_meta"), META_PREFIX "protocolVersion");
    message->names_revision = revision;
    if (revision && !text_equal(revision, STATELESS_REVISION)) {
        json_t *reply = refusal(message, UNSUPPORTED_REVISION, "unsupported protocol version");
        json_object_set_new(
            json_object_get(reply, "error"), "data",
            json_pack("{s[s] ss}", "supported", STATELESS_REVISION, "requested", revision));
        return reply;
    }
    if (text_equal(method, "initialize"))
        return message_answer(message, answer_initialize(parameters));
    if (text_equal(method, "server/discover"))
        return message_answer(message, answer_discover(message));
    if (text_equal(method, "ping"))
        return message_answer(message, json_object());
    if (text_equal(method, "tools/list"))
        return message_answer(message,
                              uncached(message, json_pack("{so}", "tools", tools_describe())));
    if (text_equal(method, "tools/call"))
        return read_call(message, parameters);
    return refusal(message, METHOD_NOT_FOUND, "there is no method '%.80s'", method);
}

static json_t *read_object(struct message *message)
{
    const json_t *json = message->json;
    const char *method = text_of(json, "method");
    const json_t *parameters = json_object_get(json, "params");
    /* An answer to an answer could go back and forth for ever. */
    if (!method && (json_object_get(json, "result") || json_object_get(json, "error")))
        return NULL;
    message->id = id_of(json, "id");
    if (!method || !text_equal(text_of(json, "jsonrpc"), "2.0") ||
        (!message->id && json_object_get(json, "id")))
        return refusal(message, INVALID_REQUEST, "%s",
                       json_is_array(json) ? "batches are not supported; send one message a line"
                                           : "this is not a request of JSON-RPC 2.0");
    if (message->id)
        return read_request(message, method, parameters);
    if (text_equal(method, "notifications/cancelled"))
        message->cancelled = id_of(parameters, "requestId");
    return NULL;
}

void message_read(const struct lines *lines, struct message *message)
{
    const char *text = buffer_text(&lines->line);
    json_error_t problem;
    if (lines->too_long) {
        message->reply = refusal(message, INVALID_REQUEST, "the message is larger than %s",
                                 show_size(lines->limit).text);
    } else if (strspn(text, " \t\r") < lines->line.size) {
        message->json = json_loadb(text, lines->line.size, JSON_ALLOW_NUL, &problem);
        message->reply = message->json ? read_object(message)
                                       : refusal(message, PARSE_ERROR, "%s", problem.text);
    }
}

void message_clear(struct message *message)
{
    json_decref(message->json);
    json_decref(message->reply);
    *message = (struct message){0};
}
