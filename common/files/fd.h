/* Files by their descriptors alone. These return false or -1 with errno set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/un.h>

/* Returned by value, so that `fd_path(fd).text` can be an argument. */
struct fd_path {
    char text[sizeof "/proc/self/fd/-2147483648"];
};

/* A path that leads to the descriptor's file, whether or not that has a name. */
static inline struct fd_path fd_path(int fd)
{
    struct fd_path path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", fd);
    return path;
}

/* Gives the file one more name, or its first if it was made with O_TMPFILE. */
bool fd_link(int fd, int at, const char *path);
/* The same, in place of whatever has that name. */
bool fd_link_over(int fd, int at, const char *path);
/* Another descriptor for the same file, with other access. */
int reopen(int fd, int flags);
/* openat() for a path that must stay below the folder. One that leads out is EXDEV. */
int open_beneath(int folder, const char *path, int flags);
/* openat() with the folder taken for the root, by absolute links too. */
int open_in_root(int folder, const char *path, int flags);
/* open() for a path that has no symbolic link in it. One that has is ELOOP. */
int open_without_links(const char *path, int flags);
/* The address of a socket in an open folder, whose own path may be too long for one. */
struct sockaddr_un socket_address_in(int folder, const char *name);

/* Closes every descriptor above 2 that is not in `kept`, which may hold -1. */
void close_all_but(const int *kept, size_t count);
