/* Names in registries, as Docker spells them. */
#pragma once

#include "bundle/format/reference.h"

#define DOCKER_HUB "docker.io"

/* Like reference_parse(), but a name with no host is on Docker Hub, and so always has one. */
bool image_name_parse(const char *text, struct reference *name, struct error *error);

/* Gives Docker Hub's several names as DOCKER_HUB, and any other host as it is. */
const char *registry_canonical_host(const char *host);
/* The host that serves a registry's API. */
const char *registry_api_host(const char *host);
/* A repository's name in the API: on Docker Hub, a single word lies under library/. */
char *registry_repository_path(const struct reference *name) __attribute__((returns_nonnull));

/* The host of a key in Docker's config, or of what is typed to log in: either may be a URL. */
char *registry_host_of_address(const char *address) __attribute__((returns_nonnull));
