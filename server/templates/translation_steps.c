/* The five kinds of step that the SDKs send. */
#include <stdio.h>
#include <string.h>

#include "common/base/digest.h"
#include "common/base/hex.h"
#include "common/base/text.h"
#include "server/http/members.h"
#include "server/templates/translation_writer.h"
#include "server/templates/words.h"
#include "spec/bounds.h"
#include "spec/values.h"

/* A step may take two of a template's, and so does the base. */
#define REQUEST_STEPS_MAX (STEPS_MAX / 2 - 1)

/* One that is absent is empty. */
static const char *argument(json_t *step, size_t index)
{
    return json_string_value(json_array_get(json_object_get(step, "args"), index)) ?: "";
}

static const char *user_in(const struct writer *writer, json_t *step, size_t index)
{
    return *argument(step, index) ? argument(step, index) : writer->user;
}

static void write_enter(struct writer *writer, const char *folder)
{
    writer_add(writer, "- {mkdir: %q, owner: %q, enter: true}", folder, writer->user);
    writer_end_line(writer);
}

/* If the path may be relative, this first adds the step that gives it its meaning. */
static char *path_in_image(struct writer *writer, const char *path)
{
    auto_free char *home = home_of(writer->user);
    if (!writer->has_workdir && path[0] != '/')
        write_enter(writer, home);
    return word_with_variables(path, EXPAND_PATH, home);
}

static bool write_run(struct writer *writer, json_t *step, struct error *error)
{
    const char *user = user_in(writer, step, 1);
    if (!check_user(user, error))
        return false;
    auto_free char *home = home_of(user);
    writer_add(writer, "- {run: %c, user: %q", argument(step, 0), user);
    if (!writer->has_workdir)
        writer_add(writer, ", workdir: %q", home);
    writer_end_run(writer);
    return true;
}

static bool write_copy(struct writer *writer, json_t *step, struct error *error)
{
    const char *owner = user_in(writer, step, 2);
    const char *hash = "";
    struct digest digest;
    if (!member_text(step, "filesHash", &hash, error) || !check_user(owner, error) ||
        !check_inside(argument(step, 0), error))
        return false;
    if (!hex_decode(hash, digest.bytes, DIGEST_SIZE))
        return fail(error, "filesHash is not 64 hexadecimal digits");
    if (!pairs_get(&writer->translation->uploads, hash))
        pairs_set(&writer->translation->uploads, hash, writer->translation->step);

    auto_free char *above = word_above_wildcards(argument(step, 0));
    auto_free char *source = word_with_variables(above, EXPAND_NOTHING, NULL);
    auto_free char *destination = path_in_image(writer, argument(step, 1));
    writer_add(writer, "- {copy: %q, archive: " TRANSLATION_UPLOADS "/%s, to: %q, owner: %q",
               source, hash, destination, owner);
    if (*argument(step, 3))
        writer_add(writer, ", mode: %q", argument(step, 3));
    writer_add(writer, "}");
    writer_end_line(writer);
    return true;
}

static bool write_env(struct writer *writer, json_t *step, struct error *error)
{
    size_t count = json_array_size(json_object_get(step, "args"));
    if (count % 2 != 0)
        return fail(error, "ENV takes names and values in turn");
    auto_free char *home = home_of(writer->user);
    writer_add(writer, "- env: {");
    for (size_t i = 0; i < count; i += 2) {
        if (!check_variable(argument(step, i), error))
            return false;
        auto_free char *value = word_with_variables(argument(step, i + 1), EXPAND_VALUE, home);
        writer_add(writer, "%s%q: %q", i > 0 ? ", " : "", argument(step, i), value);
    }
    writer_add(writer, "}");
    writer_end_line(writer);
    return true;
}

static bool write_user(struct writer *writer, json_t *step, struct error *error)
{
    writer->user = argument(step, 0);
    if (!check_user(writer->user, error))
        return false;
    writer_add(writer, "- add_user: %q", writer->user);
    writer_end_line(writer);
    return true;
}

static bool write_workdir(struct writer *writer, json_t *step, struct error *error)
{
    if (!check_path(argument(step, 0), error))
        return false;
    auto_free char *folder = path_in_image(writer, argument(step, 0));
    write_enter(writer, folder);
    writer->has_workdir = true;
    return true;
}

static const struct {
    const char *type;
    size_t least_arguments;
    size_t most_arguments;
    bool (*write)(struct writer *writer, json_t *step, struct error *error);
} kinds[] = {
    {"RUN", 1, 2, write_run},
    {"COPY", 2, 4, write_copy},
    {"ENV", 2, 2 * (size_t)PAIRS_MAX, write_env},
    {"USER", 1, 1, write_user},
    {"WORKDIR", 1, 1, write_workdir},
};

static bool write_step(struct writer *writer, json_t *step, struct error *error)
{
    const char *type = "";
    bool force = false;
    auto_list struct list arguments = {0};
    if (!member_text(step, "type", &type, error) || !member_flag(step, "force", &force, error) ||
        !member_list(step, "args", &arguments, error))
        return false;
    writer->skips_cache |= force;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcasecmp(type, kinds[i].type) != 0)
            continue;
        if (arguments.count < kinds[i].least_arguments || arguments.count > kinds[i].most_arguments)
            return fail(error, "%s takes from %zu to %zu arguments, not %zu", kinds[i].type,
                        kinds[i].least_arguments, kinds[i].most_arguments, arguments.count);
        return kinds[i].write(writer, step, error);
    }
    return fail(error, "a step is RUN, COPY, ENV, USER or WORKDIR, not '%.40s'", type);
}

bool write_steps(struct writer *writer, json_t *steps, struct error *error)
{
    if (json_array_size(steps) > REQUEST_STEPS_MAX)
        return fail(error, "there are more steps than the limit of %d", REQUEST_STEPS_MAX);
    for (size_t i = 0; i < json_array_size(steps); i++) {
        snprintf(writer->translation->step, sizeof writer->translation->step, "%u",
                 (unsigned)i + 1);
        if (!write_step(writer, json_array_get(steps, i), error))
            return false;
    }
    return true;
}
