/*
 * The peer for the server: the same operations straight on the runtime, with no HTTP and no SDK.
 * For each name on standard input it does one on the sandbox ID, and prints the milliseconds.
 */
#include <stdio.h>
#include <string.h>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/process/program.h"
#include "common/process/subprocess.h"
#include "machine/client/command.h"
#include "machine/client/files.h"
#include "sandboxes/lasting.h"

static bool operate(const struct sandbox *sandbox, const char *name, struct error *error)
{
    const struct remote_file file = {sandbox, "/tmp/note"};
    auto_list struct list argv = {0};
    auto_buffer struct buffer bytes = {0};
    if (text_equal(name, "read"))
        return files_read(&file, MIB, &bytes, error);
    if (text_equal(name, "write"))
        return files_write(&file, NULL, "note", 4, NULL, error);
    if (text_equal(name, "stat"))
        return files_stat(&(struct remote_file){sandbox, file.path, .flags = FILE_DETAILS}, NULL,
                          error);
    if (text_equal(name, "run")) {
        list_add_each(&argv, "/bin/bash", "-l", "-c", "true", NULL);
        return command_must_succeed(sandbox, &(struct command){&argv}, name, NULL, error);
    }
    list_add_each(&argv, "hardtack", "create", "--network=internet", "--timeout=5m",
                  "--label=bench=copy", "base", NULL);
    return subprocess_run(&(struct subprocess){&argv, .output = &bytes}, error);
}

static bool obey(const char *id, struct error *error)
{
    auto_store struct store *store = NULL;
    auto_record struct record record = RECORD_INIT;
    if (!store_open(&store, error) || !record_open(store, id, &record, error))
        return false;
    const struct sandbox sandbox = lasting_sandbox(&record);
    for (char name[32]; fgets(name, sizeof name, stdin);) {
        name[strcspn(name, "\n")] = '\0';
        uint64_t began = clock_read(CLOCK_MONOTONIC);
        if (!operate(&sandbox, name, error))
            return false;
        printf("%.3f\n", (double)(clock_read(CLOCK_MONOTONIC) - began) / NS_PER_MS);
        fflush(stdout);
    }
    return true;
}

int main(int argc, char **argv)
{
    program_begin();
    auto_error struct error error = {0};
    return program_finish(argc == 2 ? obey(argv[1], &error) : fail(&error, "give an id"), &error);
}
