/*
 * Where this host finds the distributions' archives, and how its apt reaches them. A lock names a
 * file as ARCHIVE:PATH, so that it holds no mirror and serves on any host.
 */
#pragma once

#include "common/base/list.h"

enum archive {
    ARCHIVE_DEBIAN,
    ARCHIVE_DEBIAN_SECURITY,
    ARCHIVE_UBUNTU,
    ARCHIVE_ALPINE,
    ARCHIVE_COUNT
};

struct archive_facts {
    const char *name;
    const char *variable; /* names a mirror, ahead of the host's apt sources */
    const char *domain;   /* any public address is HOST.DOMAIN/NAME */
    const char *last_resort;
};

extern const struct archive_facts archives[ARCHIVE_COUNT];

struct upstream {
    /* The public addresses: what images hold, and what a host with no mirror of its own uses. */
    char *homes[ARCHIVE_COUNT];
    char *mirrors[ARCHIVE_COUNT]; /* with no slash at the end */
    char *apt_for_host;           /* as apt.conf: the host's way to an archive */
    char *apt_for_steps;          /* the part of it that names no file or program */
    struct list options;          /* `apt_for_host` as NAME=VALUE */
    struct list release;          /* /etc/os-release */
};

/* Reads the host's settings on first use, which any thread may cause. */
const struct upstream *upstream(void);
/* One of its options, or NULL. */
const char *apt_setting(const char *name);
/* apt's proxy for a URL: "" is none, and NULL leaves it to the environment. */
const char *apt_proxy_for(const char *url);
/* Adds the NAME=VALUE pairs of an os-release file. */
void os_release_parse(const char *text, struct list *pairs);

/* What a lock says for a URL. */
char *mirror_source_of(const char *url) __attribute__((returns_nonnull));
/* The reverse. NULL if the source is not in one of the archives. */
char *mirror_url_of(const char *source, enum archive *archive);
/* A list of sources from an image, with the host's mirrors in place of the public addresses. */
char *mirror_rewrite(const char *text) __attribute__((returns_nonnull));

/* Of lines of "SUITE URL", the first URL whose suite is a release and this ending; or NULL. */
char *mirror_choose(const char *targets, const char *ending);
