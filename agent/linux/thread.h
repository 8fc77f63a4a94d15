#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* Starts a thread that leaves every signal to the agent's loop. */
static inline bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return started;
}
