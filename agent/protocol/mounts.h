/*
 * How a guest reaches the host's folders. It speaks a part of LISAFS, gVisor's protocol for files,
 * to one server, whose root holds each mount under its number: "0", "1" and so on. gVisor has a
 * socket to the server. A virtual machine sends the same bytes in MOUNT frames.
 *
 * A message is a size (4 bytes), a type (2) and two zeros, and then that many bytes. Each request
 * gets one reply, of its own type or ERROR, before the next is sent. Numbers are least significant
 * first, and their sizes are given below. A name is a size (2) and its bytes. A node (8) stands for
 * a path or an open file until it is closed, and 0 is none. A status is the start of a struct
 * statx. A maker is a folder's node, a user (4), a group (4) and a mode (8).
 */
#pragma once

#include <stddef.h>
#include <sys/stat.h>

#include "common/base/memory.h"

#define MESSAGE_HEADER_SIZE 8
/* Room for a node and a status of each name in the longest path. */
#define MESSAGE_SIZE_MAX (512 * KIB)
#define STATUS_SIZE (offsetof(struct statx, stx_dev_minor) + sizeof(uint32_t))
/* What one LIST reads of a folder. */
#define LIST_SIZE_MAX (64 * KIB)

/* As the offset of a WRITE: wherever the file ends at that moment. */
#define OFFSET_APPEND UINT64_MAX
/* Under Linux, a pause keeps this many bytes of the open files that have lost their last name. */
#define NAMELESS_IN_GUEST_MAX (32 * MIB)

/* Each is followed by its request, and after a semicolon its reply. "N of" is a count (2). */
enum message {
    MESSAGE_ERROR = 0, /* errno (4) */
    MESSAGE_BEGIN = 1, /* ; the root's node and status, the greatest size (4), N of type (2) */
    MESSAGE_WINDOW =
        2, /* ; offset and size (8 each) of shared memory; see mounts/server/transport.c */
    MESSAGE_STATUS = 3,        /* node; status */
    MESSAGE_CHANGE = 4,        /* node, STATX_ mask, mode, user, group (4 each), size (8), atime and
                                  mtime (16 each); 0 (8) */
    MESSAGE_WALK = 5,          /* node, N of name; how it ended (1), N of node and status */
    MESSAGE_WALK_STATUS = 6,   /* node, N of name, where "" is that node; N of status */
    MESSAGE_OPEN = 7,          /* node, O_ flags (8); the open node */
    MESSAGE_CREATE = 8,        /* maker, O_ flags (4), name; node, status, the open node */
    MESSAGE_CLOSE = 9,         /* N of node; */
    MESSAGE_SYNC = 10,         /* N of node; */
    MESSAGE_WRITE = 11,        /* offset (8), node, size (4), bytes; size (8) */
    MESSAGE_READ = 12,         /* offset (8), node, size (8); size (8), bytes */
    MESSAGE_MAKE_FOLDER = 13,  /* maker, name; node, status */
    MESSAGE_MAKE_SPECIAL = 14, /* maker, device (8), name; node, status */
    MESSAGE_MAKE_SYMLINK = 15, /* node, user, group (4 each), name, target; node, status */
    MESSAGE_MAKE_LINK = 16,    /* node, the file's node, name; node, status */
    MESSAGE_SPACE = 17,        /* node; type, block size, blocks (all, free, available), files (all,
                                  free), longest name (8 each) */
    MESSAGE_ALLOCATE = 18,     /* node, mode, offset, size (8 each); */
    MESSAGE_READ_LINK = 19,    /* node; target */
    MESSAGE_REMOVE = 22,       /* node, AT_ flags (4), name; */
    MESSAGE_RENAME = 23,       /* old folder's node, new folder's node, old name, new name; */
    MESSAGE_LIST = 24,        /* open node, size (4; below 0 to start again), 0 (4); N of inode (8),
                                 device's minor and major (4 each), offset (8), DT_ type (1), name */
    MESSAGE_BIND = 29,        /* always EPERM, at which gVisor keeps a socket to itself */
    MESSAGE_RENAME_WITH = 33, /* as RENAME, and RENAME_ flags (4); */

    /* These are not gVisor's own. */
    MESSAGE_OWNER = 64,    /* user, group (4 each), as whose the files are shown; gVisor gives the
                              root to them instead */
    MESSAGE_STAND_IN = 65, /* mode (4); node and status of a new file with no name */
};

enum walk_ending {
    WALK_WHOLE,
    WALK_MISSING,
    WALK_AT_LINK
};
