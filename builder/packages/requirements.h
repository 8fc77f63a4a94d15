/* Finds what a requirements file needs from its surroundings. pip reads the rest. */
#pragma once

#include "common/base/cleanup.h"
#include "common/base/list.h"

struct requirements {
    struct list includes;     /* -r and -c */
    struct list link_folders; /* local --find-links */
    struct list packages;     /* local files and folders */
    struct list options;      /* the other lines of options, such as --index-url */
    bool includes_remote;     /* a -r or -c names a URL */
};

void requirements_scan(const char *text, struct requirements *found);
void requirements_clear(struct requirements *found);
#define auto_requirements CLEANUP(requirements_clear)

/* Whether a file's name is that of a wheel or a source archive. */
bool is_python_archive(const char *name);
