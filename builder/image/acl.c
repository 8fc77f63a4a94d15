#include "builder/image/acl.h"

#include <archive_entry.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>

#include "common/base/cleanup.h"
#include "common/base/memory.h"
#include "common/base/reader.h"

#define EXT4_ACL_VERSION 1
#define NO_ID UINT32_MAX
/* More than this do not fit in ext4's block of xattrs. */
#define RULES_MAX 512

struct rule {
    uint32_t tag;
    uint32_t permissions;
    uint32_t id;
};

static bool is_named(uint32_t tag)
{
    return tag == ACL_USER || tag == ACL_GROUP;
}

static uint32_t kernel_tag(int archive_tag)
{
    switch (archive_tag) {
    case ARCHIVE_ENTRY_ACL_USER_OBJ:
        return ACL_USER_OBJ;
    case ARCHIVE_ENTRY_ACL_USER:
        return ACL_USER;
    case ARCHIVE_ENTRY_ACL_GROUP_OBJ:
        return ACL_GROUP_OBJ;
    case ARCHIVE_ENTRY_ACL_GROUP:
        return ACL_GROUP;
    case ARCHIVE_ENTRY_ACL_MASK:
        return ACL_MASK;
    default:
        return ACL_OTHER;
    }
}

static int compare_rules(const void *first, const void *second)
{
    const struct rule *one = first;
    const struct rule *other = second;
    if (one->tag != other->tag)
        return one->tag < other->tag ? -1 : 1;
    return (one->id > other->id) - (one->id < other->id);
}

bool acl_from_archive(struct archive_entry *header, int type, struct buffer *value,
                      struct error *error)
{
    int total = archive_entry_acl_reset(header, type);
    if (total <= 0)
        return true;
    if (total > RULES_MAX)
        return fail(error, "its ACL has more than %d rules", RULES_MAX);

    auto_free struct rule *rules = NULL;
    size_t count = 0;
    int found_type = 0;
    int permissions = 0;
    int tag = 0;
    int id = 0;
    const char *name = NULL;
    while (archive_entry_acl_next(header, type, &found_type, &permissions, &tag, &id, &name) == 0) {
        struct rule rule = {kernel_tag(tag), (uint32_t)permissions & 7, NO_ID};
        if (is_named(rule.tag) && id < 0) {
            error_set(error, ERROR_FAILURE, "its ACL names %s without a number",
                      show_path(name).text);
            return fail_hint(error, "pack it with tar --xattrs --xattrs-include='*', or bsdtar");
        }
        rule.id = is_named(rule.tag) ? (uint32_t)id : NO_ID;
        *ARRAY_APPEND(rules, count) = rule;
    }
    if (!rules)
        return true;

    qsort(rules, count, sizeof *rules, compare_rules);
    buffer_add_number(value, POSIX_ACL_XATTR_VERSION, 4);
    for (size_t i = 0; i < count; i++) {
        buffer_add_number(value, rules[i].tag, 2);
        buffer_add_number(value, rules[i].permissions, 2);
        buffer_add_number(value, rules[i].id, 4);
    }
    return true;
}

static struct rule read_rule(struct reader *reader)
{
    struct rule rule = {0};
    rule.tag = (uint32_t)reader_number(reader, 2);
    rule.permissions = (uint32_t)reader_number(reader, 2);
    rule.id = (uint32_t)reader_number(reader, 4);
    return rule;
}

uint32_t acl_apply_to_mode(const struct xattr *acl, uint32_t mode)
{
    struct reader reader = reader_of(acl->value, acl->size);
    reader_number(&reader, 4);
    while (reader.left > 0) {
        struct rule rule = read_rule(&reader);
        if (rule.tag == ACL_MASK)
            return (mode & ~(uint32_t)S_IRWXG) | (rule.permissions & 7) << 3;
    }
    return mode;
}

bool acl_ids_are_below(const struct xattr *acl, uint32_t users, uint32_t groups)
{
    struct reader reader = reader_of(acl->value, acl->size);
    reader_number(&reader, 4); /* the version */
    while (reader.left > 0) {
        struct rule rule = read_rule(&reader);
        if (is_named(rule.tag) && rule.id >= (rule.tag == ACL_USER ? users : groups))
            return false;
    }
    return !reader.failed;
}

bool acl_to_disk(const struct xattr *acl, struct buffer *value)
{
    struct reader reader = reader_of(acl->value, acl->size);
    if (reader_number(&reader, 4) != POSIX_ACL_XATTR_VERSION)
        return false;
    buffer_add_number(value, EXT4_ACL_VERSION, 4);

    /* Tags are single bits, and rise from each rule to the next. Only named ones repeat. */
    uint32_t seen = 0;
    while (reader.left > 0) {
        struct rule rule = read_rule(&reader);
        bool is_tag = rule.tag <= ACL_OTHER && __builtin_popcount(rule.tag) == 1;
        bool is_in_order = seen < (is_named(rule.tag) ? rule.tag * 2 : rule.tag);
        if (reader.failed || !is_tag || !is_in_order || rule.permissions > 7)
            return false;
        seen |= rule.tag;
        buffer_add_number(value, rule.tag, 2);
        buffer_add_number(value, rule.permissions, 2);
        if (is_named(rule.tag))
            buffer_add_number(value, rule.id, 4);
    }
    uint32_t needed = ACL_USER_OBJ | ACL_GROUP_OBJ | ACL_OTHER;
    if (seen & (ACL_USER | ACL_GROUP))
        needed |= ACL_MASK;
    return (seen & needed) == needed;
}
