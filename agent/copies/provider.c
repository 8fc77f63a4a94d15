/*
 * An OpenSSL 3 provider whose generator has no state to copy: each draw goes to the kernel. It is
 * loaded into the sandbox's programs, whichever C library they have, so it is linked with none.
 */
#include <errno.h>
#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STRENGTH_BITS 256
#define REQUEST_MAX 65536

/* OpenSSL passes these functions more arguments than they have a use for. */
static int succeed(void)
{
    return 1;
}

static void *new_context(void)
{
    static char nothing;
    return &nothing;
}

static int generate(void *context, unsigned char *bytes, size_t size)
{
    (void)context;
    for (size_t done = 0; done < size;) {
        long count = syscall(SYS_getrandom, bytes + done, size - done, 0);
        if (count < 0 && errno != EINTR)
            return 0;
        done += count > 0 ? (size_t)count : 0;
    }
    return 1;
}

/* For a program that hangs a generator of its own below OpenSSL's. */
static size_t get_seed(void *context, unsigned char **seed, int bits, size_t least, size_t most)
{
    size_t size = (size_t)bits / 8 > least ? (size_t)bits / 8 : least;
    if (size <= most && (*seed = malloc(size)) && !generate(context, *seed, size)) {
        free(*seed);
        *seed = NULL;
    }
    return size <= most && *seed ? size : 0;
}

static void clear_seed(void *context, unsigned char *seed, size_t size)
{
    (void)context;
    for (volatile unsigned char *byte = seed; byte < seed + size; byte++)
        *byte = 0;
    free(seed);
}

static void answer(OSSL_PARAM *question, const char *key, uint32_t value)
{
    if (strcmp(question->key, key) != 0 || !question->data)
        return;
    if (question->data_size == sizeof(uint64_t))
        *(uint64_t *)question->data = value;
    else if (question->data_size == sizeof(uint32_t))
        *(uint32_t *)question->data = value;
    question->return_size = question->data_size;
}

static int get_parameters(void *context, OSSL_PARAM *questions)
{
    (void)context;
    for (; questions && questions->key; questions++) {
        answer(questions, OSSL_RAND_PARAM_STATE, EVP_RAND_STATE_READY);
        answer(questions, OSSL_RAND_PARAM_STRENGTH, STRENGTH_BITS);
        answer(questions, OSSL_RAND_PARAM_MAX_REQUEST, REQUEST_MAX);
    }
    return 1;
}

#define ANY(function) ((void (*)(void))(function))

static const OSSL_DISPATCH generator[] = {
    {OSSL_FUNC_RAND_NEWCTX, ANY(new_context)},
    {OSSL_FUNC_RAND_FREECTX, ANY(succeed)},
    {OSSL_FUNC_RAND_INSTANTIATE, ANY(succeed)},
    {OSSL_FUNC_RAND_UNINSTANTIATE, ANY(succeed)},
    {OSSL_FUNC_RAND_RESEED, ANY(succeed)},
    {OSSL_FUNC_RAND_ENABLE_LOCKING, ANY(succeed)},
    {OSSL_FUNC_RAND_LOCK, ANY(succeed)},
    {OSSL_FUNC_RAND_UNLOCK, ANY(succeed)},
    {OSSL_FUNC_RAND_GENERATE, ANY(generate)},
    {OSSL_FUNC_RAND_GET_SEED, ANY(get_seed)},
    {OSSL_FUNC_RAND_CLEAR_SEED, ANY(clear_seed)},
    {OSSL_FUNC_RAND_GET_CTX_PARAMS, ANY(get_parameters)},
    {0},
};

/* Under the usual generator's name, so that a program which cannot load this still finds one. */
static const OSSL_ALGORITHM *query(void *context, int operation, int *no_cache)
{
    static const OSSL_ALGORITHM generators[] = {{"CTR-DRBG", "provider=hardtack", generator}, {0}};
    (void)context;
    *no_cache = 0;
    return operation == OSSL_OP_RAND ? generators : NULL;
}

/* `openssl list -providers` fails without an answer. */
static int describe(void *context, OSSL_PARAM *questions)
{
    (void)context;
    for (; questions && questions->key; questions++) {
        answer(questions, OSSL_PROV_PARAM_STATUS, 1);
        if (questions->data_type == OSSL_PARAM_UTF8_PTR && questions->data) {
            *(const char **)questions->data = "hardtack";
            questions->return_size = strlen("hardtack");
        }
    }
    return 1;
}

int OSSL_provider_init(const OSSL_CORE_HANDLE *handle, const OSSL_DISPATCH *in,
                       const OSSL_DISPATCH **out, void **context)
{
    static const OSSL_DISPATCH functions[] = {{OSSL_FUNC_PROVIDER_QUERY_OPERATION, ANY(query)},
                                              {OSSL_FUNC_PROVIDER_GET_PARAMS, ANY(describe)},
                                              {0}};
    (void)handle, (void)in;
    *out = functions;
    *context = new_context();
    return 1;
}
