/* hardtack init */
#include <stdio.h>
#include <string.h>

#include "cli/verbs.h"
#include "common/base/cleanup.h"
#include "common/files/file.h"
#include "common/files/io.h"
#include "common/process/options.h"
#include "spec/locate.h"
#include "spec/starter.h"
#include "spec/template.h"
#include "spec/values.h"

static bool write_new(const char *folder, const char *name, const char *text, struct list *written,
                      struct error *error)
{
    auto_free char *path = locate_beside(folder, name);
    auto_close int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 && errno == EEXIST)
        return fail(error, "%s already exists, and was left as it is", path);
    if (fd < 0 || !write_all(fd, text, strlen(text))) {
        error_set_errno(error, "cannot write %s", path);
        if (fd >= 0)
            unlink(path);
        return false;
    }
    list_add(written, path);
    return true;
}

static bool write_starter(const char *folder, const char *image, struct list *written,
                          struct error *error)
{
    auto_free char *real = NULL;
    if (!folder_make(AT_FDCWD, folder, 0777, error) || !locate_real(folder, &real, error))
        return false;
    /* A new hardtack.yaml would hide this one. */
    auto_free char *other = locate_beside(folder, "hardtack.yml");
    if (access(other, F_OK) == 0)
        return fail(error, "%s already exists, and was left as it is", other);
    struct starter starter = starter_for(real, image);
    auto_free char *template = starter.template;
    auto_free char *ignore_file = locate_ignore_file(real, NULL);
    return write_new(folder, TEMPLATE_FILE_NAME, template, written, error) &&
           (!starter.ignored || ignore_file ||
            write_new(folder, ".hardtackignore", starter.ignored, written, error));
}

bool verb_init(int argc, char **argv, struct error *error)
{
    bool json = false;
    const char *image = NULL;
    const struct option_row options[] = {
        {"from", .value_name = "IMAGE", .help = "start from this image, not Debian",
         .text = &image},
        {"json", .help = "print the files that were written as JSON", .flag = &json},
        {0},
    };
    const struct usage usage = {
        .synopsis = "hardtack init [OPTIONS] [FOLDER]",
        .description = "Writes a " TEMPLATE_FILE_NAME " to start from. It builds on a Dockerfile,\n"
                       "requirements.txt or package.json that the folder holds.",
        .options = options,
        .most_operands = 1,
    };
    auto_arguments struct arguments arguments = {0};
    auto_list struct list written = {0};
    if (!options_parse(&usage, argc, argv, &arguments, error))
        return false;
    if (image && !check_image(image, error))
        return fail_as(error, ERROR_USAGE, "%s", error->message);
    if (!write_starter(arguments.operands.count > 0 ? arguments.operands.items[0] : ".", image,
                       &written, error))
        return false;
    if (json) {
        json_auto_t *result = json_pack("{so}", "written", json_from_list(&written));
        json_print(result);
    }
    for (size_t i = 0; !json && i < written.count; i++)
        puts(written.items[i]);
    return true;
}
