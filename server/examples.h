/* The examples that stand in for the templates which E2B's SDKs ask for by default. */
#pragma once

#define TEMPLATE_BASE "base"
#define TEMPLATE_INTERPRETER "code-interpreter-v1"

/* The command that builds one of those two, in any folder. NULL for another name. */
char *example_build_command(const char *template);
