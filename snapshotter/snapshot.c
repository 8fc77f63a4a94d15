/* Bakes a bundle, trims the memory, stores the snapshot, and tests a restored copy. */
#include <string.h>

#include "common/base/text.h"
#include "engine/qemu/prime.h"
#include "machine/client/command.h"
#include "runtime-min/sandbox.h"
#include "snapshotter/bake.h"
#include "snapshotter/free_pages.h"
#include "snapshotter/snapshotter.h"
#include "snapshotter/survey.h"

#define OUTPUT_SHOWN_MAX 2000

bool snapshot_fits_host(struct store *store, const struct bundle *bundle, const char *accelerator,
                        bool *fits, struct error *error)
{
    auto_host struct host host = {0};
    if (!host_probe(store, accelerator, &host, error))
        return false;
    const struct snapshot *snapshot = snapshot_for_host(bundle, &host, NULL);
    *fits = snapshot && !snapshot->is_local;
    return true;
}

static bool store_snapshot(struct origin *origin, struct baked *baked, struct error *error)
{
    uint64_t cleared = 0;
    if (!free_pages_clear(baked->files.memory, origin->bundle.portable.settings.machine.memory,
                          baked->kernel_note, &cleared, error))
        return false;
    if (cleared == 0)
        progress_note("this kernel does not say which pages are free (CONFIG_VMCORE_INFO), so the "
                      "snapshot keeps them");
    survey_working_set(origin->store, &origin->bundle, &origin->host, baked);
    auto_task struct task *task = task_begin("storing the snapshot");
    if (!bundle_add_snapshot(origin->store, &origin->bundle, &baked->files, error))
        return false;
    task_succeed(task);
    return true;
}

/* As a JSON string, so that a missing newline or a stray space can be seen. */
static char *quote(const char *data, size_t size)
{
    json_auto_t *string = json_from_bytes(data, smaller(size, OUTPUT_SHOWN_MAX));
    return json_canonical(string);
}

static bool run_test(const struct sandbox *sandbox, const struct template_test *test,
                     struct error *error)
{
    auto_capture struct capture capture = {0};
    auto_outcome struct outcome outcome = {0};
    struct command command = {.argv = &test->command, .timeout_ms = test->timeout_ms};
    if (!command_capture(sandbox, &command, &capture, &outcome, error))
        return false;
    if (outcome.status != test->expected_status) {
        auto_free char *what =
            test->expected_status == 0
                ? text_copy("the test")
                : text_format("the test should end with status %d, and it", test->expected_status);
        return fail_command(error, what, &test->command, &outcome, &capture);
    }
    const char *expected = test->expected_output;
    const char *output = buffer_text(&capture.output);
    if (!expected || (strlen(expected) == capture.output.size && text_equal(expected, output)))
        return true;
    auto_free char *shown = command_show(&test->command);
    auto_free char *wanted = quote(expected, strlen(expected));
    auto_free char *got = quote(output, capture.output.size);
    error_set(error, ERROR_FAILURE, "the test printed %s, and not %s", got, wanted);
    error_add_detail(error, "the command", shown);
    return false;
}

/* With no tests this still shows that the snapshot restores, and leaves it unpacked for the next.
 */
static bool run_tests(struct origin *origin, const struct snapshot_request *request,
                      struct error *error)
{
    auto_task struct task *task = task_begin("testing a restored copy");
    auto_record struct record record = RECORD_INIT;
    auto_sandbox struct sandbox sandbox = SANDBOX_INIT;
    json_auto_t *status = NULL;
    record.id = new_sandbox_id();
    if (!sandbox_choose_snapshot(origin, false, &record, error))
        return false;
    const struct settings *settings =
        request->settings ? request->settings : &origin->bundle.portable.settings;
    if (!sandbox_start(origin, &record, START_NEW, &sandbox, error) ||
        !sandbox_control(&sandbox, OPERATION_STATUS, NULL, &status, error))
        return false;
    prime_note_absence(status);
    for (size_t i = 0; i < settings->test_count; i++) {
        const struct template_test *test = &settings->tests[i];
        if (!run_test(&sandbox, test, error))
            return test->position ? fail_context(error, "%s", test->position)
                                  : fail_context(error, "test %zu", i + 1);
    }
    task_succeed(task);
    return true;
}

bool snapshot_make(struct store *store, struct bundle *bundle,
                   const struct snapshot_request *request, struct error *error)
{
    struct origin origin = {.store = store, .bundle = *bundle};
    struct baked baked = BAKED_INIT;
    bool made = host_probe(store, request->accelerator, &origin.host, error) &&
                bake(store, &origin.bundle, &origin.host, &baked, error) &&
                store_snapshot(&origin, &baked, error);
    baked_close(&baked);
    made = made && run_tests(&origin, request, error);
    *bundle = origin.bundle;
    host_clear(&origin.host);
    return made;
}
