/* The plain text format that package tools keep their facts in, as NAME=VALUE pairs. */
#pragma once

#include "common/base/list.h"

/*
 * Reads one paragraph of "Name: value" lines, as in dpkg's status, apk's database and a wheel's
 * METADATA, and moves `*text` past it. A value is its first line, and a name may repeat.
 * False if no paragraph is left.
 */
bool paragraph_parse(const char **text, struct list *fields);
