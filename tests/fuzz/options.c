/* A command line, with a word on each line. */
#include <assert.h>
#include <string.h>

#include "common/base/cleanup.h"
#include "common/base/text.h"
#include "common/process/options.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_free char *text = text_copy_span((const char *)data, size);
    auto_list struct list words = {0};
    list_add_split(&words, text, "\n");
    bool flag = false;
    const char *value = NULL;
    auto_list struct list values = {0};
    /* -h is taken and --help is passed over, to keep the help off standard output. */
    const struct option_row rows[] = {{"tty", 't', NULL, "", .flag = &flag},
                                      {"host", 'h', "HOST", "", .text = &value},
                                      {"env", 'e', "K=V", "", .list = &values},
                                      {0}};
    const struct usage usage = {"", "", rows, 1, 2, size % 2};
    auto_error struct error error = {0};
    auto_arguments struct arguments arguments = {0};
    if (words.count > 0 && !strstr(text, "--help") &&
        options_parse(&usage, (int)words.count, words.items, &arguments, &error)) {
        assert(arguments.operands.count == 1 || arguments.operands.count == 2);
        assert(arguments.operands.count + arguments.command.count + values.count < words.count);
    }
    return 0;
}
