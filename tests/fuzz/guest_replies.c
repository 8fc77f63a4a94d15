/* What a guest says of a file, a change or a command. It must always make sound JSON for the SDKs.
 */
#include <assert.h>

#include "server/envd/files/entry.h"
#include "server/envd/process/list.h"
#include "tests/fuzz/fuzz.h"

/* Takes over `json`. */
static void check(json_t *json)
{
    assert(json);
    auto_free char *text = json_canonical(json);
    json_auto_t *again = json_loads(text, 0, NULL);
    assert(json_equal(json, again));
    json_decref(json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_error struct error error = {0};
    const struct frame frame = {1, FRAME_EVENT, reader_of(data, size)};
    CLEANUP(file_event_clear) struct file_event event = {0};
    json_t *json = NULL;
    if (files_watch_event(&frame, &event, &error) && event_to_json(&event, true, &json, &error))
        check(json);
    if (event.entry.path) {
        check(entry_to_json(&event.entry));
        check(upload_to_json(&event.entry));
    }
    if ((json = process_to_json(frame.payload)))
        check(json);
    return 0;
}
