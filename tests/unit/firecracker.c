/* The parts of the Firecracker engine that need no machine: its disk, its API, its profile. */
#include "tests/support/unit.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "common/base/text.h"
#include "common/files/descriptors.h"
#include "common/files/io.h"
#include "engine/firecracker/api.h"
#include "engine/firecracker/layers.h"
#include "engine/firecracker/state.h"
#include "engine/vm/overlay_format.h"

/* Two second-level tables, and a last cluster that is not whole. The model is of its end. */
#define DISK_SIZE (ENTRIES * CLUSTER + 4 * CLUSTER + 4096)
#define MODEL_SIZE (8 * CLUSTER + 4096)
#define MODEL_START (DISK_SIZE - MODEL_SIZE)

static char model[MODEL_SIZE];
static char bytes[MODEL_SIZE];

static void add_overlay(struct monitor_plan *plan)
{
    auto_error struct error error = {0};
    int overlay = plan->disks[plan->disk_count++] = memfd_create("overlay", 0);
    assert_succeeds(overlay_merge(NULL, 0, DISK_SIZE, overlay, &error), error);
}

static struct monitor_plan new_disk(void)
{
    struct monitor_plan plan = {.disks = {memfd_create("image", 0)}, .disk_count = 1};
    memset(model, 'i', MODEL_SIZE);
    assert_true(write_all_at(plan.disks[0], model, MODEL_SIZE, MODEL_START));
    add_overlay(&plan);
    return plan;
}

static void close_disk(struct monitor_plan *plan)
{
    for (size_t i = 0; i < plan->disk_count; i++)
        close(plan->disks[i]);
}

static void assert_holds_model(struct layers *layers)
{
    auto_error struct error error = {0};
    assert_succeeds(layers_read(layers, MODEL_START, bytes, MODEL_SIZE, &error), error);
    assert_memory_equal(bytes, model, MODEL_SIZE);
}

/* As after a crash, or a pause. */
static void assert_files_hold_model(const struct monitor_plan *plan)
{
    auto_error struct error error = {0};
    auto_layers struct layers layers = {0};
    auto_close int image = memfd_create("image", 0);
    assert_succeeds(layers_open(plan, &layers, &error), error);
    assert_holds_model(&layers);
    assert_true(copy_sparse(plan->disks[0], image));
    for (size_t i = 1; i < plan->disk_count; i++)
        assert_succeeds(overlay_apply(plan->disks[i], DISK_SIZE, image, &error), error);
    assert_true(read_exactly_at(image, bytes, MODEL_SIZE, MODEL_START));
    assert_memory_equal(bytes, model, MODEL_SIZE);
}

static void writes_reach_only_the_last_overlay(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    CLEANUP(close_disk) struct monitor_plan plan = new_disk();
    for (unsigned round = 0, seed = 1; round < 12; round++) {
        auto_layers struct layers layers = {0};
        assert_succeeds(layers_open(&plan, &layers, &error), error);
        for (int i = 0; i < 3; i++) {
            size_t offset = (size_t)rand_r(&seed) % MODEL_SIZE;
            size_t size = smaller((size_t)rand_r(&seed) % (3 * CLUSTER), MODEL_SIZE - offset);
            memset(model + offset, rand_r(&seed) % 3, size);
            assert_succeeds(
                layers_write(&layers, MODEL_START + offset, model + offset, size, &error), error);
            assert_holds_model(&layers);
        }
        assert_succeeds(layers_flush(&layers, &error), error);
        assert_files_hold_model(&plan);
        if (round % 2 == 0)
            continue;
        /* A merge turns clusters of zeros into marks, which a write must then replace. */
        auto_close int written = plan.disks[plan.disk_count - 1];
        int merged = plan.disks[plan.disk_count - 1] = memfd_create("merged", 0);
        assert_succeeds(overlay_merge(&written, 1, DISK_SIZE, merged, &error), error);
        if (round % 4 == 1)
            add_overlay(&plan);
    }
    assert_true(read_exactly_at(plan.disks[0], bytes, MODEL_SIZE, MODEL_START));
    memset(model, 'i', MODEL_SIZE);
    assert_memory_equal(bytes, model, MODEL_SIZE);
}

static void a_full_host_disk_loses_nothing(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    CLEANUP(close_disk) struct monitor_plan plan = new_disk();
    auto_layers struct layers layers = {0};
    static const char data[3 * CLUSTER] = "new";
    const uint64_t offset = 2 * CLUSTER + 512;
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    assert_succeeds(layers_open(&plan, &layers, &error), error);
    int refusals = 0;
    for (uint64_t room = layers.end;; room += CLUSTER / 2, refusals++) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, usual.rlim_max});
        bool written = layers_write(&layers, MODEL_START + offset, data, sizeof data, &error);
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_files_hold_model(&plan);
        if (written)
            break;
        assert_int_equal(error.code, EFBIG);
    }
    /* Two tables and four clusters, each in two halves. */
    assert_int_equal(refusals, 12);
    memcpy(model + offset, data, sizeof data);
    assert_succeeds(layers_flush(&layers, &error), error);
    assert_files_hold_model(&plan);
    assert_fails_with(layers_write(&layers, DISK_SIZE - 1, data, 2, &error), error,
                      "beyond the end");
}

static void a_sync_that_failed_never_succeeds(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    CLEANUP(close_disk) struct monitor_plan plan = new_disk();
    auto_layers struct layers layers = {0};
    plan.durable = true;
    assert_succeeds(layers_open(&plan, &layers, &error), error);
    assert_succeeds(layers_write(&layers, MODEL_START, "x", 1, &error), error);
    auto_close int overlay = dup(plan.disks[1]);
    auto_close int unsyncable = open("/dev/null", O_WRONLY);
    dup2(unsyncable, plan.disks[1]);
    assert_fails_with(layers_flush(&layers, &error), error, strerror(EINVAL));
    dup2(overlay, plan.disks[1]);
    assert_fails_with(layers_flush(&layers, &error), error, strerror(EINVAL));
    assert_files_hold_model(&plan);
}

static void crashes_do_not_grow_the_overlay(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    CLEANUP(close_disk) struct monitor_plan plan = new_disk();
    plan.durable = true;
    uint64_t synced_size = 0;
    for (int round = 0; round < 3; round++) {
        auto_layers struct layers layers = {0};
        uint64_t size = 0;
        assert_succeeds(layers_open(&plan, &layers, &error), error);
        assert_true(size_of_fd(plan.disks[1], &size));
        /* Each round syncs one cluster, and the first a table too. */
        assert_int_equal(size, synced_size ?: 4 * CLUSTER);
        model[round * CLUSTER] = 'x';
        assert_succeeds(layers_write(&layers, MODEL_START + round * CLUSTER, "x", 1, &error),
                        error);
        assert_succeeds(layers_flush(&layers, &error), error);
        synced_size = (6 + round) * CLUSTER;
        assert_succeeds(layers_write(&layers, DISK_SIZE - 1, "y", 1, &error), error);
    }
    assert_files_hold_model(&plan);
}

static uint64_t room_taken(int fd)
{
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    return (uint64_t)status.st_blocks * 512;
}

static void discards_free_whole_clusters_whose_places_are_used_again(void **state)
{
    (void)state;
    auto_error struct error error = {0};
    CLEANUP(close_disk) struct monitor_plan plan = new_disk();
    /* The second round has a cluster of the first in the overlay below. */
    for (int round = 0; round < 2; round++, add_overlay(&plan)) {
        auto_layers struct layers layers = {0};
        int last = plan.disks[plan.disk_count - 1];
        assert_succeeds(layers_open(&plan, &layers, &error), error);
        size_t size = (4 - round) * CLUSTER;
        memset(model, 'a' + round, size);
        assert_succeeds(layers_write(&layers, MODEL_START, model, size, &error), error);
        uint64_t taken = room_taken(last);
        uint64_t end = layers.end;
        assert_succeeds(layers_discard(&layers, MODEL_START + 1, 6 * CLUSTER, &error), error);
        memset(model + CLUSTER, 0, 3 * CLUSTER);
        assert_holds_model(&layers);
        assert_int_equal(taken - room_taken(last), size - CLUSTER);

        size_t again = (3 - round) * CLUSTER + 5;
        model[again] = 'x';
        assert_succeeds(layers_write(&layers, MODEL_START + again, "x", 1, &error), error);
        assert_int_equal(layers.end, end);
        assert_succeeds(layers_flush(&layers, &error), error);
        assert_files_hold_model(&plan);
        assert_fails_with(layers_discard(&layers, CLUSTER, UINT64_MAX, &error), error,
                          "beyond the end");
    }
}

static void a_request_waits_for_the_whole_of_the_last_reply(void **state)
{
    (void)state;
    static const char accepted[] = "HTTP/1.1 200 \r\nContent-Length: 2\r\n\r\n{}";
    static const char refused[] =
        "HTTP/1.1 400 \r\nContent-Length: 22\r\n\r\n{\"fault_message\":\"no\"}";
    auto_error struct error error = {0};
    CLEANUP(api_close) struct api api = {0};
    auto_close int monitor = -1;
    assert_true(socket_pair(&api.socket, &monitor) && set_nonblocking(api.socket));
    api_add(&api, "PUT /one", json_object());
    api_add(&api, "PUT /two", json_object());
    for (const char *byte = accepted; *byte; byte++) {
        assert_succeeds(api_advance(&api, &error), error);
        assert_int_equal(api.sent, 1);
        assert_true(write_all(monitor, byte, 1));
    }
    assert_succeeds(api_advance(&api, &error), error);
    assert_true(write_all(monitor, refused, strlen(refused)));
    assert_fails_with(api_advance(&api, &error), error, "Firecracker refused PUT /two: no");
    assert_true(write_all(monitor, accepted, strlen(accepted)));
    assert_fails_with(api_advance(&api, &error), error, "not asked");
}

static void a_pause_needs_only_the_features_that_it_had(void **state)
{
    (void)state;
    static const struct {
        const char *field;
        bool pause_fits, snapshot_fits;
    } cases[] = {
        {"feature_mask=f0 3", true, true},
        {"feature_mask=70 1", true},
        {"host_kernel=6.1", true},
        {"feature_mask=f0 7"},
        {"feature_mask=f0"},
        {"cpu=amd 2"},
    };
    auto_host struct host host = {0};
    list_add_each(&host.profile, "cpu=amd 1", "feature_mask=f0 3", "host_kernel=6.12", NULL);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        auto_list struct list theirs = {0};
        list_extend(&theirs, &host.profile);
        pairs_put(&theirs, cases[i].field);
        assert_int_equal(firecracker_fits(&host, &theirs, true, NULL), cases[i].pause_fits);
        assert_int_equal(firecracker_fits(&host, &theirs, false, NULL), cases[i].snapshot_fits);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_reach_only_the_last_overlay),
        cmocka_unit_test(a_full_host_disk_loses_nothing),
        cmocka_unit_test(a_sync_that_failed_never_succeeds),
        cmocka_unit_test(crashes_do_not_grow_the_overlay),
        cmocka_unit_test(discards_free_whole_clusters_whose_places_are_used_again),
        cmocka_unit_test(a_request_waits_for_the_whole_of_the_last_reply),
        cmocka_unit_test(a_pause_needs_only_the_features_that_it_had),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
