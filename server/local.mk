noinst_LIBRARIES += libserver.a
libserver_a_SOURCES = \
	server/access.c server/access.h \
	server/address.c server/address.h \
	server/examples.c server/examples.h \
	server/gate.c server/gate.h \
	server/limits.h \
	server/monitoring.c server/monitoring.h \
	server/notice.c server/notice.h \
	server/routes.c server/routes.h \
	server/server.c server/server.h \
	server/status.h \
	server/timestamp.c server/timestamp.h

libserver_a_SOURCES += \
	server/http/addressee.c server/http/addressee.h \
	server/http/connect.c server/http/connect.h \
	server/http/daemon.c server/http/daemon.h \
	server/http/members.c server/http/members.h \
	server/http/patience.h \
	server/http/reply.c \
	server/http/request.c server/http/request.h \
	server/http/route.c server/http/route.h \
	server/http/upgrade.c server/http/upgrade.h

libserver_a_SOURCES += \
	server/proxy/forwarded.c server/proxy/forwarded.h \
	server/proxy/headers.c server/proxy/headers.h \
	server/proxy/port_call.c server/proxy/port_call.h \
	server/proxy/proxy.c server/proxy/proxy.h \
	server/proxy/reply_parser.c server/proxy/reply_parser.h \
	server/proxy/tunnel.c server/proxy/tunnel.h
UNIT_TESTS += tests/unit/port_reply
FUZZ_TARGETS += tests/fuzz/port_reply

libserver_a_SOURCES += \
	server/sandboxes/admission.c server/sandboxes/admission.h \
	server/sandboxes/hosted.c server/sandboxes/hosted.h \
	server/sandboxes/start.c server/sandboxes/start.h

libserver_a_SOURCES += \
	server/api/create.c \
	server/api/filter.c server/api/filter.h \
	server/api/life.c \
	server/api/list.c \
	server/api/metrics.c \
	server/api/network.c server/api/network.h \
	server/api/page.c server/api/page.h \
	server/api/sandboxes.h \
	server/api/views.c server/api/views.h

libserver_a_SOURCES += \
	server/envd/files/download.c \
	server/envd/files/entry.c server/envd/files/entry.h \
	server/envd/files/files.h \
	server/envd/files/list.c \
	server/envd/files/metadata.c server/envd/files/metadata.h \
	server/envd/files/names.c \
	server/envd/files/signature.c \
	server/envd/files/target.c server/envd/files/target.h \
	server/envd/files/upload.c \
	server/envd/files/watch.c server/envd/files/watch.h \
	server/envd/files/watchers.c \
	server/http/gzip.c server/http/gzip.h \
	server/http/multipart.c server/http/multipart.h \
	server/http/range.c server/http/range.h
FUZZ_TARGETS += tests/fuzz/multipart tests/fuzz/transfer

libserver_a_SOURCES += \
	server/envd/process/control.c \
	server/envd/process/events.c server/envd/process/events.h \
	server/envd/process/failure.h \
	server/envd/process/ledger.c server/envd/process/ledger.h \
	server/envd/process/list.c server/envd/process/list.h \
	server/envd/process/login.c server/envd/process/login.h \
	server/envd/process/service.h \
	server/envd/process/start.c \
	server/envd/process/terminal.h \
	server/envd/variables.c server/envd/variables.h

libserver_a_SOURCES += \
	server/envd/user.c server/envd/user.h

libserver_a_SOURCES += \
	server/templates/base.c server/templates/base.h \
	server/templates/build_log.c server/templates/build_log.h \
	server/templates/builds.c \
	server/templates/catalog.c server/templates/catalog.h \
	server/templates/handlers.h \
	server/templates/history.c server/templates/history.h \
	server/templates/job.c server/templates/job.h \
	server/templates/names.c server/templates/names.h \
	server/templates/translation.c server/templates/translation.h \
	server/templates/translation_steps.c server/templates/translation_writer.h \
	server/templates/snapshots.c \
	server/templates/templates.c \
	server/templates/tool.c server/templates/tool.h \
	server/templates/transcript.c server/templates/transcript.h \
	server/templates/uploads.c server/templates/uploads.h \
	server/templates/views.c server/templates/views.h \
	server/templates/words.c server/templates/words.h
EXTRA_DIST += server/templates/prepare.sh
server/templates/translation.$(OBJEXT): server/templates/prepare.sh
FUZZ_TARGETS += tests/fuzz/build_request tests/fuzz/build_transcript

TOOL_VERBS += cli/serve.c

FUZZ_TARGETS += tests/fuzz/server_request

EXTRA_PROGRAMS += bench/programs/operations
CLEANFILES += bench/programs/operations
bench_programs_operations_LDADD = $(runtime_archives) $(RUNTIME_LIBS)
