libsnapshotter_a_SOURCES += snapshotter/capture.c snapshotter/capture.h
TOOL_VERBS += cli/commit.c
