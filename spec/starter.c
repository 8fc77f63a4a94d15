#include "spec/starter.h"

#include "common/base/buffer.h"
#include "common/base/cleanup.h"
#include "spec/locate.h"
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

struct starter starter_for(const char *folder, const char *image)
{
    auto_free char *name = name_from_folder(folder);
    struct buffer text = {0};
    struct starter starter = {0};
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
            starter.ignored =
                python ? ".git\n.env\n.venv\n**/__pycache__\n" : ".git\n.env\n**/node_modules\n";
    }
    buffer_add_text(&text, running);
    starter.template = buffer_take_text(&text);
    return starter;
}
