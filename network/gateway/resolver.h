/*
 * Looks names up as any program of the host would, so /etc/hosts, search domains and a VPN's
 * servers all count. That takes files and threads, which the filter must not have: hence a process
 * of its own, which sees nothing of the guest's but names that were already allowed.
 */
#pragma once

#include "network/filter/lookup.h"

/* Gives a socket that takes a `lookup` and returns a `lookup_result`, in any order. */
bool resolver_start(int *socket, struct error *error);
