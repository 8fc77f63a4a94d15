/* Descriptors between processes. These return false or -1 with errno set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Sends a short message whole, with `fd` unless that is -1. */
bool send_with_descriptor(int socket, const void *data, size_t size, int fd);
/* Takes one byte and the descriptor that came with it. The end of the input is EPIPE. */
int receive_descriptor(int socket);

/* A connected pair of stream sockets. */
bool socket_pair(int *first, int *second);
/* Another descriptor for the same file, with other access. */
int reopen(int fd, int flags);
/* Closes every descriptor above 2 that is not in `kept`, which may hold -1. */
void close_all_but(const int *kept, size_t count);
