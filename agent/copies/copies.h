/*
 * What keeps the copies of one machine apart, and alike.
 *
 * A restore or a fork copies every generator of random numbers, the kernel's too. So commands are
 * held from the freeze until the kernel has been reseeded (hold.c), the pages by which libraries
 * notice a fork are wiped (wipe.c), and OpenSSL is configured to keep no generator (openssl.c).
 *
 * Only some copies start after a rehearsal, so that must leave no trace (apart.c).
 */
#pragma once

#include "common/base/error.h"
#include "common/base/list.h"
#include "common/base/reader.h"

/* Before the first child is forked. */
bool copies_prepare(struct error *error);
/* In each round of the loop. */
void copies_advance(void);
/* At FREEZE. */
void copies_hold(void);
/* At THAW, and at HELLO once the identity is renewed, with that frame's fields. */
void copies_release(struct reader fields);
/* For a build step, which must find what it would on the host. */
void copies_uncover(void);
