/*
 * The client's file operations from a shell, for tests and benchmarks.
 *
 *     file_calls [OPTIONS] ID OPERATION PATH [ARGUMENT]
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/files/io.h"
#include "common/process/options.h"
#include "common/process/parallel.h"
#include "common/process/program.h"
#include "machine/client/files.h"
#include "sandboxes/lasting.h"

#define READ_LIMIT MIB
#define THREADS 8

static const char *const flag_names[] = {"home",    "follow", "parents",  "recursive",
                                         "details", "append", "exclusive"};
static const char *const change_names[] = {"",           "created",  "written", "removed",
                                           "moved-away", "metadata", "lost"};

static bool print_entry(void *context, const struct file_entry *entry, struct error *error)
{
    (void)context;
    (void)error;
    printf("%s %o %u:%u", entry->path, entry->mode, entry->uid, entry->gid);
    if (S_ISREG(entry->mode))
        printf(" %" PRIu64, entry->size);
    if (entry->target)
        printf(" -> %s %o", entry->target, entry->target_mode);
    if (entry->owner)
        printf(" %s:%s", entry->owner, entry->group ? entry->group : "?");
    for (size_t i = 0; i < entry->attributes.count; i++)
        printf(" %s", entry->attributes.items[i]);
    return puts("") >= 0;
}

static bool watch(const struct remote_file *folder, struct error *error)
{
    auto_call struct call call = CALL_INIT;
    if (!files_watch_open(folder, &call, error))
        return false;
    puts("watching");
    for (;;) {
        auto_file_event struct file_event event = {0};
        struct frame frame;
        fflush(stdout);
        if (!call_receive(&call, &frame, error) || !files_watch_event(&frame, &event, error))
            return false;
        if (event.ended)
            return true;
        printf("%s %s\n", change_names[event.change], event.name ? event.name : "");
    }
}

/* Prints how many milliseconds each took. */
static bool time_reads(const struct remote_file *file, uint64_t count, struct error *error)
{
    for (uint64_t i = 0; i < count; i++) {
        auto_buffer struct buffer contents = {0};
        uint64_t start = clock_read(CLOCK_MONOTONIC);
        if (!files_read(file, READ_LIMIT, &contents, error))
            return false;
        printf("%.3f\n", (double)(clock_read(CLOCK_MONOTONIC) - start) / (double)NS_PER_MS);
    }
    return true;
}

/* Users take turns, so that an identity which leaked from one job to another would show. */
static bool write_and_read_back(void *context, size_t index, struct error *error)
{
    struct remote_file file = *(const struct remote_file *)context;
    auto_free char *path = text_format("%s/%zu", file.path, index);
    auto_free char *user = text_format("%zu", index % 3);
    auto_buffer struct buffer sent = {0};
    auto_buffer struct buffer got = {0};
    auto_file_entry struct file_entry entry = {0};
    file.path = path;
    file.user = user;
    for (size_t i = 0; i < 1000 * index; i++)
        buffer_add_format(&sent, "%zu ", i + index);
    return files_write(&file, NULL, sent.data, sent.size, &entry, error) &&
           files_read(&file, READ_LIMIT, &got, error) &&
           ((entry.uid == index % 3 && text_equal(buffer_text(&sent), buffer_text(&got))) ||
            fail(error, "%s came back changed", path));
}

static bool read_part(const struct remote_file *file, uint64_t offset, uint64_t size,
                      struct error *error)
{
    auto_call struct call call = CALL_INIT;
    struct reader piece = {0};
    bool going = files_read_open(file, offset, size, &call, NULL, error);
    while (going && (going = files_read_next(&call, &piece, error)) && piece.left > 0)
        fwrite(piece.next, 1, piece.left, stdout);
    return going;
}

/* Keeps the root frozen until standard input ends. */
static bool hold(const struct sandbox *sandbox, struct error *error)
{
    auto_call struct call call = CALL_INIT;
    auto_buffer struct buffer ignored = {0};
    struct frame frame;
    return call_open(sandbox, OPERATION_HOLD_DISK, NULL, &call, error) &&
           call_receive(&call, &frame, error) && puts("held") >= 0 && fflush(stdout) == 0 &&
           read_to_end(STDIN_FILENO, KIB, &ignored);
}

static bool change(const struct remote_file *file, const char *operation, const char *argument,
                   const struct file_metadata *metadata, struct error *error)
{
    auto_file_entry struct file_entry entry = {0};
    bool done = false;
    if (text_equal(operation, "stat"))
        done = files_stat(file, &entry, error);
    else if (text_equal(operation, "write"))
        done = files_write(file, metadata, argument, strlen(argument), &entry, error);
    else if (text_equal(operation, "mkdir"))
        done = files_make_folder(file, metadata->mode, &entry, error);
    else if (text_equal(operation, "symlink"))
        done = files_relate(file, OPERATION_SYMLINK, argument, &entry, error);
    else if (text_equal(operation, "link"))
        done = files_relate(file, OPERATION_HARD_LINK, argument, &entry, error);
    else if (text_equal(operation, "move"))
        done = files_relate(file, OPERATION_MOVE, argument, &entry, error);
    else
        return fail_as(error, ERROR_USAGE, "there is no operation %s", operation);
    return done && print_entry(NULL, &entry, error);
}

static bool perform(struct remote_file *file, const char *operation, const char *argument,
                    const struct file_metadata *metadata, struct error *error)
{
    char *rest = NULL;
    uint64_t number = strtoull(argument, &rest, 10);
    if (text_equal(operation, "read"))
        return read_part(file, number, *rest ? strtoull(rest, NULL, 10) : UINT64_MAX, error);
    if (text_equal(operation, "list"))
        return files_list(file, number, print_entry, NULL, error);
    if (text_equal(operation, "remove"))
        return files_remove(file, error);
    if (text_equal(operation, "watch"))
        return watch(file, error);
    if (text_equal(operation, "time"))
        return time_reads(file, number, error);
    if (text_equal(operation, "threads"))
        return parallel_for(number, THREADS, write_and_read_back, file, error);
    if (text_equal(operation, "hold"))
        return hold(file->sandbox, error);
    return change(file, operation, argument, metadata, error);
}

static bool call(int argc, char **argv, struct error *error)
{
    struct remote_file file = {0};
    auto_list struct list flags = {0};
    auto_list struct list attributes = {0};
    const char *mode = NULL;
    const char *seconds = NULL;
    const struct option_row rows[] = {{"user", 'u', "USER", "", .text = &file.user},
                                      {"flag", 'f', "NAME", "", .list = &flags},
                                      {"mode", 'm', "OCTAL", "", .text = &mode},
                                      {"time", 't', "SECONDS", "", .text = &seconds},
                                      {"attribute", 'a', "NAME=VALUE", "", .list = &attributes},
                                      {0}};
    const struct usage usage = {"file_calls [OPTIONS] ID OPERATION PATH [ARGUMENT]", "", rows,
                                .least_operands = 3, .most_operands = 4};
    auto_arguments struct arguments arguments = {0};
    auto_store struct store *store = NULL;
    auto_record struct record record = RECORD_INIT;
    if (!options_parse(&usage, argc, argv, &arguments, error) || !store_open(&store, error) ||
        !record_open(store, arguments.operands.items[0], &record, error))
        return false;

    char **operands = arguments.operands.items;
    struct sandbox sandbox = lasting_sandbox(&record);
    file.sandbox = &sandbox;
    file.path = operands[2];
    for (size_t i = 0; i < COUNT_OF(flag_names); i++)
        file.flags |= (uint64_t)list_contains(&flags, flag_names[i]) << i;
    const struct timespec modified = {seconds ? strtol(seconds, NULL, 10) : 0};
    const struct file_metadata metadata = {mode, mode ? (mode_t)strtoul(mode, NULL, 8) : 0,
                                           seconds ? &modified : NULL, &attributes, NULL};
    if (perform(&file, operands[1], operands[3] ? operands[3] : "", &metadata, error))
        return true;
    int code = error->kind == ERROR_NO_SUCH_USER ? EUSERS : error->code;
    return fail_context(error, "%s", code ? strerrorname_np(code) : "failed");
}

int main(int argc, char **argv)
{
    auto_error struct error error = {0};
    program_begin();
    return program_finish(call(argc, argv, &error), &error);
}
