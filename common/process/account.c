/* Reads passwd and group by hand: the C library would load the image's NSS modules into us. */
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "common/process/spawn.h"

#define ACCOUNT_FILE_MAX (16 * MIB)
/* The kernel's own limit on supplementary groups. */
#define GROUP_COUNT_MAX 65536

enum {
    NAME = 0,
    ID = 2,
    PASSWD_GID = 3,
    GROUP_MEMBERS = 3,
    PASSWD_HOME = 5,
    FIELD_COUNT = 7
};

struct record {
    const char *fields[FIELD_COUNT];
    uint32_t id;
};

static bool parse_id(const char *text, uint32_t *id)
{
    uint64_t value = 0;
    const char *digit = text;
    for (; *digit >= '0' && *digit <= '9' && value < UINT32_MAX; digit++)
        value = value * 10 + (uint64_t)(*digit - '0');
    *id = (uint32_t)value;
    return digit != text && *digit == '\0' && value < UINT32_MAX;
}

/* Cuts the next well-formed line of `*rest` into fields. */
static bool next_record(char **rest, struct record *record)
{
    for (char *line; (line = strsep(rest, "\r\n"));) {
        for (size_t i = 0; i < FIELD_COUNT; i++)
            record->fields[i] = line ? strsep(&line, ":") : "";
        if (parse_id(record->fields[ID], &record->id))
            return true;
    }
    return false;
}

static bool find_user(const char *user, const char *passwd, struct account *account,
                      struct error *error)
{
    bool numeric = parse_id(user, &account->uid);
    auto_free char *lines = text_copy(passwd);
    struct record record;
    for (char *rest = lines; next_record(&rest, &record);) {
        if ((numeric ? record.id == account->uid : text_equal(record.fields[NAME], user)) &&
            parse_id(record.fields[PASSWD_GID], &account->gid)) {
            account->uid = record.id;
            account->name = text_copy(record.fields[NAME]);
            account->home =
                text_copy(*record.fields[PASSWD_HOME] ? record.fields[PASSWD_HOME] : "/");
            return true;
        }
    }
    if (!numeric && !text_equal(user, "root"))
        return fail_as(error, ERROR_NOT_FOUND, "the image's /etc/passwd has no user '%s'", user);
    account->gid = 0;
    account->name = account->uid == 0 ? text_copy("root") : NULL;
    account->home = text_copy("/");
    return true;
}

static bool find_group(const char *name, const char *group, gid_t *gid, struct error *error)
{
    if (parse_id(name, gid))
        return true;
    auto_free char *lines = text_copy(group);
    struct record record;
    for (char *rest = lines; next_record(&rest, &record);) {
        if (text_equal(record.fields[NAME], name)) {
            *gid = record.id;
            return true;
        }
    }
    *gid = 0;
    return text_equal(name, "root") ||
           fail_as(error, ERROR_NOT_FOUND, "the image's /etc/group has no group '%s'", name);
}

static void add_memberships(const char *group, struct account *account)
{
    auto_free char *lines = text_copy(group);
    struct record record;
    for (char *rest = lines;
         account->group_count < GROUP_COUNT_MAX && next_record(&rest, &record);) {
        auto_list struct list members = {0};
        list_add_split(&members, record.fields[GROUP_MEMBERS], ",");
        if (record.id != account->gid && list_contains(&members, account->name))
            *ARRAY_APPEND(account->groups, account->group_count) = record.id;
    }
}

bool account_parse(const char *user, const char *passwd, const char *group, struct account *account,
                   struct error *error)
{
    *account = (struct account){0};
    auto_free char *name = text_copy(user && *user ? user : "0");
    char *group_name = name;
    strsep(&group_name, ":");
    bool group_named = group_name && *group_name;
    if (!find_user(*name ? name : "0", passwd, account, error) ||
        (group_named && !find_group(group_name, group, &account->gid, error)))
        return false;

    *ARRAY_APPEND(account->groups, account->group_count) = account->gid;
    if (!group_named && account->name)
        add_memberships(group, account);
    return true;
}

static bool read_if_present(const char *path, struct buffer *contents, struct error *error)
{
    if (file_read(AT_FDCWD, path, ACCOUNT_FILE_MAX, contents, error))
        return true;
    if (error->code != ENOENT && error->code != ENOTDIR)
        return false;
    error_clear(error);
    return true;
}

bool account_find(const char *user, struct account *account, struct error *error)
{
    auto_buffer struct buffer passwd = {0};
    auto_buffer struct buffer group = {0};
    return read_if_present("/etc/passwd", &passwd, error) &&
           read_if_present("/etc/group", &group, error) &&
           account_parse(user, buffer_text(&passwd), buffer_text(&group), account, error);
}

void account_clear(struct account *account)
{
    free(account->groups);
    free(account->name);
    free(account->home);
    *account = (struct account){0};
}
