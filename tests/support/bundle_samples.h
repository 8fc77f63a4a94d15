/* Small bundles made of seeded bytes, in a store of the test's own. */
#pragma once

#include "tests/support/unit.h"

#include <elf.h>
#include <sys/stat.h>

#include "bundle/format/recipe.h"
#include "bundle/writer/writer.h"
#include "common/base/text.h"
#include "common/files/file.h"
#include "common/files/io.h"

#define SAMPLE_KERNEL_ADDRESS (4 * MIB)
#define SAMPLE_KERNEL_BLOCKS 64

static inline int sample_store_begin(void **state)
{
    auto_error struct error error = {0};
    auto_free char *path = text_format("%s/hardtack-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    assert_non_null(mkdtemp(path));
    setenv("HARDTACK_HOME", path, 1);
    setenv("XDG_CONFIG_HOME", path, 1);
    assert_succeeds(store_open((struct store **)state, &error), error);
    return 0;
}

static inline int sample_store_end(void **state)
{
    auto_error struct error error = {0};
    assert_succeeds(tree_remove(AT_FDCWD, store_path(*state), &error), error);
    store_close(*state);
    return 0;
}

#define STORE_TEST(test) cmocka_unit_test_setup_teardown(test, sample_store_begin, sample_store_end)

static inline uint64_t sample_random(uint64_t *seed)
{
    uint64_t value = *seed += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    return value ^ value >> 27;
}

/* Writes blocks that do not compress. */
static inline void sample_fill(int fd, uint64_t block, uint64_t count, uint64_t seed)
{
    uint64_t words[BLOCK_BYTES / sizeof(uint64_t)];
    for (uint64_t i = 0; i < count; i++) {
        for (size_t j = 0; j < COUNT_OF(words); j++)
            words[j] = sample_random(&seed);
        assert_true(write_all_at(fd, words, sizeof words, (block + i) * BLOCK_BYTES));
    }
}

static inline int sample_file(struct store *store, uint64_t blocks, uint64_t seed)
{
    auto_error struct error error = {0};
    int fd = -1;
    assert_succeeds(store_temporary_file(store, &fd, &error), error);
    sample_fill(fd, 0, blocks, seed);
    return fd;
}

/* An ELF file whose one segment is its blocks from the second on, filled from seed 2. */
static inline int sample_kernel(struct store *store)
{
    int fd = sample_file(store, 0, 0);
    const struct {
        Elf64_Ehdr file;
        Elf64_Phdr segment;
    } headers = {
        {.e_ident = ELFMAG "\2", .e_phoff = sizeof(Elf64_Ehdr), .e_phnum = 1},
        {.p_type = PT_LOAD,
         .p_offset = BLOCK_BYTES,
         .p_paddr = SAMPLE_KERNEL_ADDRESS,
         .p_filesz = SAMPLE_KERNEL_BLOCKS * BLOCK_BYTES},
    };
    assert_true(write_all_at(fd, &headers, sizeof headers, 0));
    sample_fill(fd, 1, SAMPLE_KERNEL_BLOCKS, 2);
    return fd;
}

static inline void sample_write(struct store *store, int disk, struct bundle *bundle)
{
    auto_error struct error error = {0};
    auto_close int kernel = sample_kernel(store);
    auto_close int initramfs = sample_file(store, 1, 3);
    json_auto_t *provenance = json_pack("{s:s}", "base", "sample");
    const struct settings settings = {
        .machine = {MACHINE_CPUS_DEFAULT, MACHINE_MEMORY_MIN, MACHINE_DISK_DEFAULT}};
    const struct portable_files files = {disk, kernel, initramfs, 1, &settings, provenance};
    assert_succeeds(bundle_write(store, &files, bundle, &error), error);
}

static inline void sample_bundle(struct store *store, uint64_t seed, struct bundle *bundle)
{
    auto_close int disk = sample_file(store, 8, seed);
    sample_write(store, disk, bundle);
}

typedef bool snapshot_adder(struct store *, struct bundle *, const struct snapshot_files *,
                            struct error *);

static inline void sample_add_memory(struct store *store, struct bundle *bundle,
                                     snapshot_adder *add, const char *engine, int memory)
{
    auto_error struct error error = {0};
    auto_list struct list profile = {0};
    pairs_set(&profile, "engine", engine);
    auto_close int devices = sample_file(store, 1, 4);
    auto_close int changes = sample_file(store, 0, 0);
    assert_int_equal(ftruncate(memory, MACHINE_MEMORY_MIN), 0);
    const struct snapshot_files files = {&profile, memory, devices, changes};
    assert_succeeds(add(store, bundle, &files, &error), error);
}

static inline void sample_snapshot(struct store *store, struct bundle *bundle, snapshot_adder *add,
                                   const char *engine, uint64_t seed)
{
    auto_close int memory = sample_file(store, 2, seed);
    sample_add_memory(store, bundle, add, engine, memory);
}

/* Changes one byte of a file of the store. */
static inline void sample_damage(struct store *store, const char *path, uint64_t offset)
{
    assert_int_equal(fchmodat(store_fd(store), path, 0600, 0), 0);
    auto_close int fd = openat(store_fd(store), path, O_RDWR | O_CLOEXEC);
    unsigned char byte = 0;
    assert_true(pread(fd, &byte, 1, (off_t)offset) >= 0);
    byte ^= 1;
    assert_true(write_all_at(fd, &byte, 1, offset));
}

static inline struct digest sample_digest(int fd)
{
    auto_error struct error error = {0};
    struct digest digest;
    assert_succeeds(digest_of_fd(fd, &digest, &error), error);
    return digest;
}

#define assert_same_digest(first, second)                                                          \
    assert_memory_equal((first).bytes, (second).bytes, DIGEST_SIZE)
