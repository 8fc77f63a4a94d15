#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "cli/target.h"
#include "cli/verbs.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/files/io.h"
#include "machine/supervisor/log.h"
#include "sandboxes/life.h"

#define FOLLOW_INTERVAL_MS 100

struct follower {
    const char *name;
    int fd;
    struct buffer unprinted;
};

static void follower_close(struct follower *follower)
{
    close_fd(&follower->fd);
    buffer_clear(&follower->unprinted);
}

static void read_more(const struct record *record, struct follower *follower, bool from_start)
{
    if (from_start) {
        auto_free char *old = text_format("%s.old", follower->name);
        follower->fd = openat(record->folder, old, O_RDONLY | O_CLOEXEC);
    }
    struct stat open_one = {0};
    struct stat named = {0};
    fstat(follower->fd, &open_one);
    bool replaced =
        fstatat(record->folder, follower->name, &named, 0) == 0 && named.st_ino != open_one.st_ino;
    read_to_end(follower->fd, 2 * LOG_FILE_MAX, &follower->unprinted);
    if (replaced) {
        close_fd(&follower->fd);
        follower->fd = openat(record->folder, follower->name, O_RDONLY | O_CLOEXEC);
        read_to_end(follower->fd, 2 * LOG_FILE_MAX, &follower->unprinted);
    }
}

/* What the guest wrote must not drive the terminal of someone who only came to look. */
static void print_new(struct follower *follower)
{
    struct buffer *text = &follower->unprinted;
    auto_free char *safe = isatty(STDOUT_FILENO) ? text_printable(text->data, text->size) : NULL;
    if (safe)
        fputs(safe, stdout);
    else
        fwrite(buffer_text(text), 1, text->size, stdout);
    fflush(stdout);
    buffer_clear(text);
}

/* The answer comes after all the output that the agent had, so the log is then up to date. */
static void catch_up(const struct target *target)
{
    auto_call struct call call = CALL_INIT;
    auto_error struct error ignored = {0};
    call.deadline_ms = monotonic_ms() + 1000;
    if (call_open(&target->sandbox, OPERATION_METRICS, NULL, &call, &ignored))
        call_finish(&call, NULL, &ignored);
}

static bool still_runs(const struct target *target)
{
    auto_error struct error ignored = {0};
    return sandbox_control(&target->sandbox, OPERATION_STATUS, NULL, NULL, &ignored);
}

bool verb_logs(int argc, char **argv, struct error *error)
{
    bool only_start = false;
    bool only_console = false;
    bool follow = false;
    bool json = false;
    const struct option_row rows[] = {
        {"start", 0, NULL, "show only the start command's output", .flag = &only_start},
        {"console", 0, NULL, "show only the console and refused connections",
         .flag = &only_console},
        {"follow", 'f', NULL, "go on for as long as the sandbox runs", .flag = &follow},
        {"json", 0, NULL, "print both as one JSON object", .flag = &json},
        {0},
    };
    const struct usage usage = {
        "hardtack logs [OPTIONS] ID",
        "Shows the start command's output, and then the console with the connections that were\n"
        "refused. It works on a sandbox that is paused or has crashed.",
        rows, .least_operands = 1, .most_operands = 1};
    auto_arguments struct arguments arguments = {0};
    auto_target struct target target = TARGET_INIT;
    if (!options_parse(&usage, argc, argv, &arguments, error))
        return false;
    if (json && follow)
        return fail_as(error, ERROR_USAGE, "--json and --follow do not go together");
    if (!target_open(arguments.operands.items[0], &target, error))
        return false;

    CLEANUP(follower_close) struct follower start = {START_LOG, -1};
    CLEANUP(follower_close) struct follower console = {CONSOLE_LOG, -1};
    catch_up(&target);
    for (bool first = true, more = true; more; first = false) {
        more = follow && still_runs(&target) && !ferror(stdout);
        if (only_start || !only_console)
            read_more(&target.record, &start, first);
        if (only_console || !only_start)
            read_more(&target.record, &console, first);
        if (json)
            break;
        print_new(&start);
        print_new(&console);
        sleep_ms(more ? FOLLOW_INTERVAL_MS : 0);
    }
    if (json) {
        json_auto_t *both = json_pack(
            "{so so}", "start", json_from_bytes(start.unprinted.data, start.unprinted.size),
            "console", json_from_bytes(console.unprinted.data, console.unprinted.size));
        json_print(both);
    }
    return true;
}
