/* Adds an account as useradd would, to images that have no useradd. */
#include <string.h>

#include "builder/steps/file_steps.h"
#include "common/base/text.h"

#define FIRST_ORDINARY_ID 1000
#define SKELETON "/etc/skel"

/* Finds a line of /etc/passwd or /etc/group by `name`, or by `*id` if that is NULL. */
static bool table_find(const struct buffer *table, const char *name, uint32_t *id)
{
    auto_free char *lines = text_copy(buffer_text(table));
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        const char *line_name = strsep(&line, ":");
        strsep(&line, ":");
        if (!line)
            continue;
        uint32_t line_id = (uint32_t)strtoul(line, NULL, 10);
        if (name ? text_equal(name, line_name) : line_id == *id) {
            *id = line_id;
            return true;
        }
    }
    return false;
}

/* A number needs no line, and nor does root. Unless it is missing, this gives its id. */
static bool is_missing(const struct buffer *table, const char *name, uint32_t *id)
{
    *id = (uint32_t)strtoul(name, NULL, 10);
    return name[strspn(name, "0123456789")] != '\0' && !text_equal(name, "root") &&
           !table_find(table, name, id);
}

static uint32_t free_id(const struct buffer *table, uint32_t id)
{
    while (table_find(table, NULL, &id))
        id++;
    return id;
}

/* A file that the image lacks is made with `first_line`, or not at all if that is NULL. */
static bool append(struct draft *draft, const char *path, const char *first_line, const char *line,
                   struct error *error)
{
    auto_buffer struct buffer text = {0};
    if (!stage_read_account_file(draft->stage, path, &text, error))
        return false;
    struct entry file;
    if (!tree_find(draft->below, path, true, &file)) {
        if (!first_line)
            return true;
        file = draft_entry(draft, path, S_IFREG | 0644, (struct owner){0});
        buffer_add_text(&text, first_line);
    }
    if (text.size > 0 && text.data[text.size - 1] != '\n')
        buffer_add_text(&text, "\n");
    buffer_add_text(&text, line);
    auto_free char *resolved = text_copy(file.path);
    file.path = resolved;
    file.mtime = draft->recorder.time;
    file.mtime_ns = 0;
    file.size = text.size;
    file.data = (struct file_data){.place = DATA_IN_MEMORY, .bytes = text.data};
    return draft_add(draft, &file, error);
}

static bool add_group(struct draft *draft, const char *name, uint32_t gid, struct error *error)
{
    auto_free char *line = text_format("%s:x:%u:\n", name, gid);
    auto_free char *shadow = text_format("%s:!::\n", name);
    return append(draft, "/etc/group", "root:x:0:\n", line, error) &&
           append(draft, "/etc/gshadow", NULL, shadow, error);
}

struct home {
    struct draft *draft;
    const char *path;
    struct owner owner;
};

static bool copy_from_skeleton(void *context, const struct entry *entry, struct error *error)
{
    const struct home *home = context;
    const char *below = text_after(entry->path, SKELETON "/");
    if (!below)
        return true;
    auto_free char *path = text_format("%s/%s", home->path, below);
    struct entry copy;
    if (tree_find(home->draft->below, path, false, &copy))
        return true;
    copy = *entry;
    copy.path = path;
    copy.hard_link = NULL;
    copy.uid = home->owner.uid;
    copy.gid = home->owner.gid;
    return draft_add(home->draft, &copy, error);
}

static bool add_account(struct draft *draft, const char *name, struct owner owner,
                        struct error *error)
{
    struct entry found;
    const char *shell = tree_find(draft->below, "/bin/bash", true, &found) ? "bash" : "sh";
    auto_free char *home = text_format("/home/%s", name);
    auto_free char *line =
        text_format("%s:x:%u:%u::%s:/bin/%s\n", name, owner.uid, owner.gid, home, shell);
    auto_free char *shadow = text_format("%s:!:::::::\n", name);
    struct entry folder = draft_entry(draft, home, S_IFDIR | 0755, owner);
    if (!append(draft, "/etc/passwd", "root:x:0:0:root:/root:/bin/sh\n", line, error) ||
        !append(draft, "/etc/shadow", NULL, shadow, error) ||
        !draft_make_folder(draft, "/home", (struct owner){0}, error) ||
        !draft_add(draft, &folder, error))
        return false;
    return !tree_find(draft->below, SKELETON, false, &found) ||
           tree_walk(draft->below, SKELETON, copy_from_skeleton, &(struct home){draft, home, owner},
                     error);
}

bool step_add_user(struct build_stage *stage, const struct step *step, struct error *error)
{
    auto_free char *name = text_copy(step->user);
    char *group = name;
    strsep(&group, ":");
    auto_buffer struct buffer users = {0};
    auto_buffer struct buffer groups = {0};
    if (!stage_read_account_file(stage, "/etc/passwd", &users, error) ||
        !stage_read_account_file(stage, "/etc/group", &groups, error))
        return false;

    struct owner owner = {0};
    bool new_user = is_missing(&users, name, &owner.uid);
    if (new_user)
        owner.uid = free_id(&users, FIRST_ORDINARY_ID);
    if (!group || !*group)
        group = new_user ? name : "root";
    bool new_group = is_missing(&groups, group, &owner.gid);
    if (new_group)
        owner.gid = free_id(&groups, new_user ? owner.uid : FIRST_ORDINARY_ID);
    if (!new_user && !new_group)
        return true;

    auto_draft struct draft draft = {0};
    return draft_begin(&draft, stage, error) &&
           draft_make_folder(&draft, "/etc", (struct owner){0}, error) &&
           (!new_group || add_group(&draft, group, owner.gid, error)) &&
           (!new_user || add_account(&draft, name, owner, error)) && draft_commit(&draft, error);
}
