/* Files go into the store and come back the same, in few bytes. */
#include "tests/support/bundle_samples.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include "bundle/store/flat.h"
#include "bundle/store/layout.h"
#include "bundle/store/parts.h"

static void drop_flat_files(struct store *store)
{
    auto_error struct error error = {0};
    assert_succeeds(tree_remove(store_fd(store), FOLDER_FLAT, &error), error);
}

static void assert_unpacks_to(struct store *store, const struct content *content, int original)
{
    auto_error struct error error = {0};
    auto_close int flat = -1;
    assert_succeeds(content_open(store, content, &flat, &error), error);
    assert_same_digest(sample_digest(flat), sample_digest(original));
    assert_int_equal(fcntl(flat, F_GETFL) & O_ACCMODE, O_RDONLY);
}

static struct content_facts facts_of(struct store *store, const struct content *content)
{
    auto_error struct error error = {0};
    struct content_facts facts;
    assert_succeeds(content_describe(store, content, &facts, &error), error);
    return facts;
}

static void any_layout_comes_back(void **state)
{
    static const char zeros[3 * BLOCK_BYTES];
    for (uint64_t round = 0, seed = 1; round < 12; round++) {
        auto_close int disk = sample_file(*state, 0, 0);
        for (uint64_t i = 0; i < round; i++) {
            uint64_t block = sample_random(&seed) % 600;
            sample_fill(disk, block, sample_random(&seed) % 90, block % 3);
            assert_true(write_all_at(disk, zeros, sizeof zeros, sample_random(&seed) % (2 * MIB)));
        }
        assert_int_equal(ftruncate(disk, round ? sample_random(&seed) % (3 * MIB) : 0), 0);
        auto_bundle struct bundle bundle = {0};
        sample_write(*state, disk, &bundle);
        drop_flat_files(*state);
        assert_unpacks_to(*state, &bundle.portable.disk, disk);
    }
}

static void holes_and_written_zeros_are_alike(void **state)
{
    static const char zeros[16 * BLOCK_BYTES];
    auto_close int sparse = sample_file(*state, 1, 1);
    auto_close int dense = sample_file(*state, 1, 1);
    assert_true(write_all_at(dense, zeros, sizeof zeros, BLOCK_BYTES));
    sample_fill(sparse, 100 * GIB / BLOCK_BYTES, 1, 2);
    sample_fill(dense, 100 * GIB / BLOCK_BYTES, 1, 2);
    auto_bundle struct bundle first = {0};
    auto_bundle struct bundle second = {0};
    sample_write(*state, sparse, &first);
    sample_write(*state, dense, &second);
    assert_same_digest(first.digest, second.digest);
    assert_int_equal(facts_of(*state, &first.portable.disk).data_size, 2 * BLOCK_BYTES);
}

static void an_insertion_changes_few_packs(void **state)
{
    auto_close int before = sample_file(*state, 2000, 1);
    sample_fill(before, 2000, 2000, 5);
    auto_close int after = sample_file(*state, 2000, 1);
    sample_fill(after, 2000, 3, 9);
    sample_fill(after, 2003, 2000, 5);

    auto_error struct error error = {0};
    auto_digests struct digests packs = {0};
    size_t new_packs = 0;
    for (int i = 0; i < 2; i++) {
        auto_bundle struct bundle bundle = {0};
        auto_inventory struct inventory inventory = {0};
        sample_write(*state, i == 0 ? before : after, &bundle);
        assert_succeeds(inventory_load(*state, NULL, &bundle.portable.digest, &inventory, &error),
                        error);
        assert_true(inventory.packs.count >= 20);
        new_packs = 0;
        for (size_t j = 0; j < inventory.packs.count; j++)
            new_packs += digests_add(&packs, &inventory.packs.items[j].blob.digest);
    }
    assert_in_range(new_packs, 1, 3);
}

static void memory_keeps_only_what_the_bundle_lacks(void **state)
{
    auto_error struct error error = {0};
    auto_close int disk = sample_file(*state, 300, 1);
    auto_bundle struct bundle bundle = {0};
    sample_write(*state, disk, &bundle);

    auto_close int memory = sample_file(*state, 0, 0);
    sample_fill(memory, 7, 300, 1);
    sample_fill(memory, 20, 5, 77);
    sample_fill(memory, SAMPLE_KERNEL_ADDRESS / BLOCK_BYTES, SAMPLE_KERNEL_BLOCKS, 2);
    for (uint64_t i = 0; i < SAMPLE_KERNEL_BLOCKS; i++)
        assert_true(write_all_at(memory, "patch", 5, SAMPLE_KERNEL_ADDRESS + i * BLOCK_BYTES + i));
    sample_add_memory(*state, &bundle, bundle_add_snapshot, "one", memory);

    struct content_facts facts = facts_of(*state, &bundle.snapshots[0].memory);
    assert_int_equal(facts.data_size, (5 + SAMPLE_KERNEL_BLOCKS) * BLOCK_BYTES);
    assert_in_range(facts.stored_size, 5 * BLOCK_BYTES, 6 * BLOCK_BYTES);
    drop_flat_files(*state);
    auto_close int flat = -1;
    assert_succeeds(snapshot_open_memory(*state, &bundle, bundle.snapshots, &flat, &error), error);
    assert_same_digest(sample_digest(flat), sample_digest(memory));
}

static void a_temporary_file_becomes_the_flat_copy(void **state)
{
    auto_error struct error error = {0};
    auto_close int disk = sample_file(*state, 4, 1);
    auto_bundle struct bundle bundle = {0};
    sample_write(*state, disk, &bundle);
    auto_close int flat = -1;
    assert_succeeds(content_open(*state, &bundle.portable.disk, &flat, &error), error);
    struct stat first;
    struct stat second;
    assert_int_equal(fstat(disk, &first) | fstat(flat, &second), 0);
    assert_int_equal(first.st_ino, second.st_ino);

    auto_close int original = sample_file(*state, 4, 1);
    assert_true(write_all_at(disk, "written to by mistake", 21, 0));
    assert_unpacks_to(*state, &bundle.portable.disk, original);
}

static void a_snapshot_replaces_that_of_its_profile(void **state)
{
    auto_error struct error error = {0};
    auto_bundle struct bundle bundle = {0};
    sample_bundle(*state, 1, &bundle);
    struct digest portable = bundle.portable.digest;
    sample_snapshot(*state, &bundle, bundle_add_snapshot, "one", 10);
    sample_snapshot(*state, &bundle, bundle_add_snapshot, "two", 11);
    struct digest replaced = bundle.snapshots[1].digest;
    sample_snapshot(*state, &bundle, bundle_add_snapshot, "one", 12);
    assert_int_equal(bundle.snapshot_count, 2);
    assert_null(bundle_find_snapshot(&bundle, &replaced));
    assert_same_digest(bundle.portable.digest, portable);

    assert_succeeds(bundle_tag(*state, &bundle, "sample", &error), error);
    struct digest digest = bundle.digest;
    sample_snapshot(*state, &bundle, bundle_add_local_snapshot, "three", 13);
    auto_bundle struct bundle opened = {0};
    assert_succeeds(bundle_open(*state, "sample:latest", &opened, &error), error);
    assert_same_digest(opened.digest, digest);
    assert_int_equal(opened.snapshot_count, 3);
    assert_true(opened.snapshots[0].is_local);
    assert_string_equal(pairs_get(&opened.snapshots[0].profile, "engine"), "three");
}

static void a_snapshot_of_another_disk_is_refused(void **state)
{
    auto_error struct error error = {0};
    auto_bundle struct bundle first = {0};
    auto_bundle struct bundle second = {0};
    sample_bundle(*state, 1, &first);
    sample_bundle(*state, 2, &second);
    sample_snapshot(*state, &second, bundle_add_snapshot, "one", 10);

    auto_index struct index mixed = {0};
    auto_index struct index other = {0};
    assert_succeeds(index_load(*state, NULL, &first.digest, &mixed, &error), error);
    assert_succeeds(index_load(*state, NULL, &second.digest, &other, &error), error);
    index_add(&mixed, &other.parts[1]);
    auto_transaction struct transaction *transaction = NULL;
    auto_bundle struct bundle bundle = {0};
    assert_succeeds(transaction_begin(*state, &transaction, &error), error);
    assert_fails_with(bundle_write_index(transaction, &mixed, &bundle, &error), error,
                      "belongs to the boot image");
}

static void more_than_the_disk_holds_is_refused_at_once(void **state)
{
    auto_error struct error error = {0};
    struct statvfs space;
    assert_int_equal(fstatvfs(store_fd(*state), &space), 0);
    assert_fails_with(flat_check_room(*state, 2 * space.f_blocks * space.f_frsize, &error), error,
                      "unpacking needs");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(any_layout_comes_back),
        STORE_TEST(holes_and_written_zeros_are_alike),
        STORE_TEST(an_insertion_changes_few_packs),
        STORE_TEST(memory_keeps_only_what_the_bundle_lacks),
        STORE_TEST(a_temporary_file_becomes_the_flat_copy),
        STORE_TEST(a_snapshot_replaces_that_of_its_profile),
        STORE_TEST(more_than_the_disk_holds_is_refused_at_once),
        STORE_TEST(a_snapshot_of_another_disk_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
