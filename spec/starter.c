#include "spec/starter.h"

#include <string.h>

#include "common/base/cleanup.h"
#include "common/files/file.h"
#include "common/files/io.h"
#include "spec/locate.h"
#include "spec/template.h"
#include "spec/values.h"

static const char for_anything[] = "# packages:\n"
                                   "#   apt: [git, python3]\n"
                                   "#   pip: [requests]\n"
                                   "# env: {GREETING: hello}\n"
                                   "# steps:\n"
                                   "#   - {copy: ., to: /workspace, owner: user}\n"
                                   "#   - run: make -C /workspace\n";

static const char for_python[] = "steps:\n"
                                 "  - pip: {requirements: requirements.txt}\n"
                                 "  - {copy: ., to: /workspace, owner: user}\n";

static const char for_node[] = "steps:\n"
                               "  - {copy: package*.json, to: /workspace/, owner: user}\n"
                               "  - {run: npm install, workdir: /workspace, user: user}\n"
                               "  - {copy: ., to: /workspace, owner: user}\n";

static const char running[] = "machine: {cpus: 1, memory: 512M, disk: 2G}\n"
                              "\n"
                              "# Started once, by the build, and still running in every sandbox:\n"
                              "# start: python3 -m http.server 8000\n"
                              "# ready: {port: 8000}\n"
                              "\n"
                              "# Run on a restored copy; a failure fails the build:\n"
                              "# tests:\n"
                              "#   - {run: echo hello, stdout: \"hello\\n\"}\n";

static bool holds(const char *folder, const char *name)
{
    auto_free char *path = locate_beside(folder, name);
    return access(path, F_OK) == 0;
}

/* `*ignored` is for .hardtackignore, and is left alone if nothing is copied. */
static char *starter_for(const char *folder, const char *image, const char **ignored)
{
    auto_free char *name = name_from_folder(folder);
    struct buffer text = {0};
    buffer_add_format(&text, "# hardtack build && hardtack run %s\nname: %s\n", name, name);
    const char *dockerfile = holds(folder, "Dockerfile")      ? "Dockerfile"
                             : holds(folder, "Containerfile") ? "Containerfile"
                                                              : NULL;
    if (dockerfile && !image) {
        buffer_add_format(&text, "from: {dockerfile: %s}\n", dockerfile);
    } else {
        bool python = holds(folder, "requirements.txt");
        bool node = !python && holds(folder, "package.json");
        if (image)
            buffer_add_format(&text, "from: \"%s\"\n", image);
        else
            buffer_add_text(&text, "from: {debian: bookworm}\n");
        if (!image && (python || node))
            buffer_add_format(&text, "packages:\n  apt: [%s]\n",
                              python ? "python3" : "nodejs, npm");
        buffer_add_text(&text, python ? for_python : node ? for_node : for_anything);
        buffer_add_text(&text, "user: user\nworkdir: /workspace\n");
        if (python || node)
            *ignored =
                python ? ".git\n.env\n.venv\n**/__pycache__\n" : ".git\n.env\n**/node_modules\n";
    }
    buffer_add_text(&text, running);
    return buffer_take_text(&text);
}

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

bool starter_write(const char *folder, const char *image, struct list *written, struct error *error)
{
    auto_free char *real = NULL;
    if (!folder_make(AT_FDCWD, folder, 0777, error) || !locate_real(folder, &real, error))
        return false;
    /* A new hardtack.yaml would hide this one. */
    auto_free char *other = locate_beside(folder, "hardtack.yml");
    if (access(other, F_OK) == 0)
        return fail(error, "%s already exists, and was left as it is", other);
    const char *ignored = NULL;
    auto_free char *template = starter_for(real, image, &ignored);
    auto_free char *ignore_file = locate_ignore_file(real, NULL);
    return write_new(folder, TEMPLATE_FILE_NAME, template, written, error) &&
           (!ignored || ignore_file ||
            write_new(folder, ".hardtackignore", ignored, written, error));
}
