libserver_a_SOURCES += \
	server/mcp/catalogue.c \
	server/mcp/cell.c server/mcp/cell.h \
	server/mcp/keeper.c server/mcp/keeper.h \
	server/mcp/protocol.c server/mcp/protocol.h \
	server/mcp/result.c server/mcp/result.h \
	server/mcp/serve.c \
	server/mcp/session.c server/mcp/session.h \
	server/mcp/tool_code.c \
	server/mcp/tool_command.c \
	server/mcp/tool_files.c \
	server/mcp/tool_sandboxes.c \
	server/mcp/tools.c server/mcp/tools.h \
	server/mcp/work.c server/mcp/work.h

TOOL_VERBS += cli/mcp.c

FUZZ_TARGETS += tests/fuzz/mcp tests/fuzz/mcp_cell
