# Each folder's local.mk adds the verbs that are a front for it.

AM_CPPFLAGS += -DPKGLIBEXECDIR='"$(pkglibexecdir)"'

bin_PROGRAMS += hardtack
hardtack_SOURCES = cli/hardtack.c cli/verbs.h $(RUNTIME_VERBS)
hardtack_LDADD = $(runtime_archives) $(RUNTIME_LIBS)

pkglibexec_PROGRAMS += hardtack-tools
hardtack_tools_SOURCES = cli/hardtack-tools.c $(TOOL_VERBS)
hardtack_tools_LDADD = $(tools_archives) $(TOOLS_LIBS) $(RUNTIME_LIBS)
