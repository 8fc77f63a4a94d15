/* libext2fs, on a descriptor. */
#pragma once

#include <sys/types.h>

#include <ext2fs/ext2fs.h>

#include "common/base/cleanup.h"
#include "common/base/error.h"

/*
 * Takes the descriptor's number for a device's name, and makes only pread() and pwrite() calls:
 * it neither syncs nor closes, and works in a jail.
 */
extern struct struct_io_manager descriptor_io;

struct device_name {
    char text[16];
};

struct device_name descriptor_name(int fd);

/* True for 0. Otherwise it fails with "doing: the library's message". */
bool library_check(errcode_t code, const char *doing, struct error *error);

DEFINE_POINTER_CLEANUP(struct struct_ext2_filsys, ext2fs_free)
#define auto_file_system CLEANUP(ext2fs_free_pointer)
