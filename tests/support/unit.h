/* cmocka, with the headers that it needs before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

/* cmocka's fail() gives way to the error contract's; fail_msg() is respelt without it. */
#undef fail
#undef fail_msg
#define fail_msg(...) (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__))

#include "common/base/error.h"

/* For a call that takes `&error`. */
#define assert_succeeds(call, error)                                                               \
    do {                                                                                           \
        if (!(call))                                                                               \
            fail_msg("%s failed: %s", #call, (error).message);                                     \
    } while (0)

#define assert_fails_with(call, error, text)                                                       \
    do {                                                                                           \
        assert_false(call);                                                                        \
        if (!strstr((error).message, text))                                                        \
            fail_msg("the error '%s' does not hold '%s'", (error).message, text);                  \
        error_clear(&(error));                                                                     \
    } while (0)
