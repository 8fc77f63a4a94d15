noinst_LIBRARIES += libserver.a
libserver_a_SOURCES = \
	server/access.c server/access.h \
	server/examples.c server/examples.h \
	server/lines.c server/lines.h \
	server/server.c server/server.h \
	server/status.h

libserver_a_SOURCES += \
	server/sandboxes/admission.c server/sandboxes/admission.h \
	server/sandboxes/hosted.c server/sandboxes/hosted.h \
	server/sandboxes/retention.c server/sandboxes/retention.h \
	server/sandboxes/start.c server/sandboxes/start.h \
	server/sandboxes/tally.c server/sandboxes/tally.h \
	server/sandboxes/usage.c server/sandboxes/usage.h

libserver_a_SOURCES += \
	server/teams/audit.c server/teams/audit.h \
	server/teams/keys.c server/teams/keys.h \
	server/teams/roster.c server/teams/roster.h \
	server/teams/scope.c server/teams/scope.h

libserver_a_SOURCES += \
	server/http/addressee.c server/http/addressee.h \
	server/http/connect.c server/http/connect.h \
	server/http/daemon.c server/http/daemon.h \
	server/http/gzip.c server/http/gzip.h \
	server/http/listener.c server/http/listener.h \
	server/http/members.c server/http/members.h \
	server/http/multipart.c server/http/multipart.h \
	server/http/patience.h \
	server/http/range.c server/http/range.h \
	server/http/replay.c server/http/replay.h \
	server/http/reply.c \
	server/http/request.c server/http/request.h \
	server/http/route.c server/http/route.h \
	server/http/upgrade.c server/http/upgrade.h

libserver_a_SOURCES += \
	server/templates/base.c server/templates/base.h \
	server/templates/build_log.c server/templates/build_log.h \
	server/templates/catalog.c server/templates/catalog.h \
	server/templates/history.c server/templates/history.h \
	server/templates/job.c server/templates/job.h \
	server/templates/making.c server/templates/making.h \
	server/templates/names.c server/templates/names.h \
	server/templates/shared.c server/templates/shared.h \
	server/templates/tool.c server/templates/tool.h \
	server/templates/pulling.c server/templates/pulling.h \
	server/templates/report.c server/templates/report.h \
	server/templates/translation.c server/templates/translation.h \
	server/templates/translation_steps.c server/templates/translation_writer.h \
	server/templates/uploads.c server/templates/uploads.h \
	server/templates/words.c server/templates/words.h

libserver_a_SOURCES += \
	server/api/volumes/bytes.c \
	server/api/volumes/entries.c \
	server/api/volumes/handlers.h \
	server/api/volumes/place.c server/api/volumes/place.h \
	server/api/volumes/volumes.c

libserver_a_SOURCES += \
	server/proxy/forwarded.c server/proxy/forwarded.h \
	server/proxy/headers.c server/proxy/headers.h \
	server/proxy/port_call.c server/proxy/port_call.h \
	server/proxy/proxy.c server/proxy/proxy.h \
	server/proxy/reply_parser.c server/proxy/reply_parser.h \
	server/proxy/tunnel.c server/proxy/tunnel.h

libserver_a_SOURCES += \
	server/envd/user.c server/envd/user.h

libserver_a_SOURCES += \
	server/envd/files/download.c \
	server/envd/files/entry.c server/envd/files/entry.h \
	server/envd/files/files.h \
	server/envd/files/list.c \
	server/envd/files/names.c \
	server/envd/files/signature.c \
	server/envd/files/target.c server/envd/files/target.h \
	server/envd/files/upload.c \
	server/envd/files/watch.c server/envd/files/watch.h \
	server/envd/files/watchers.c

libserver_a_SOURCES += \
	server/envd/process/bookmark.c server/envd/process/bookmark.h \
	server/envd/process/control.c server/envd/process/control.h \
	server/envd/process/events.c server/envd/process/events.h \
	server/envd/process/failure.h \
	server/envd/process/input.c \
	server/envd/process/ledger.c server/envd/process/ledger.h \
	server/envd/process/list.c server/envd/process/list.h \
	server/envd/process/login.c server/envd/process/login.h \
	server/envd/process/service.h \
	server/envd/process/start.c \
	server/envd/process/terminal.h

libserver_a_SOURCES += \
	server/api/machine.c server/api/machine.h \
	server/api/page.c server/api/page.h \
	server/api/timestamp.c server/api/timestamp.h

libserver_a_SOURCES += \
	server/api/sandboxes/create.c \
	server/api/sandboxes/filter.c server/api/sandboxes/filter.h \
	server/api/sandboxes/handlers.h \
	server/api/sandboxes/life.c \
	server/api/sandboxes/list.c \
	server/api/sandboxes/logs.c \
	server/api/sandboxes/metrics.c \
	server/api/sandboxes/network.c server/api/sandboxes/network.h \
	server/api/sandboxes/transforms.c server/api/sandboxes/transforms.h \
	server/api/sandboxes/views.c server/api/sandboxes/views.h

libserver_a_SOURCES += \
	server/api/templates/builds.c \
	server/api/templates/handlers.h \
	server/api/templates/listing.c \
	server/api/templates/snapshots.c \
	server/api/templates/templates.c \
	server/api/templates/views.c server/api/templates/views.h

libserver_a_SOURCES += \
	server/front/address.c server/front/address.h \
	server/front/auditing.c server/front/auditing.h \
	server/front/caller.c server/front/caller.h \
	server/front/gate.c server/front/gate.h \
	server/front/monitoring.c server/front/monitoring.h \
	server/front/notice.c server/front/notice.h \
	server/front/team_metrics.c server/front/team_metrics.h \
	server/front/relaying.c server/front/relaying.h \
	server/front/routes.c server/front/routes.h

libserver_a_SOURCES += \
	server/local/tls.c server/local/tls.h \
	server/local/variables.c server/local/variables.h

libserver_a_SOURCES += \
	server/fleet/holding.c server/fleet/holding.h \
	server/fleet/hooks.h \
	server/fleet/kubernetes.c server/fleet/kubernetes.h \
	server/fleet/objects.c server/fleet/objects.h \
	server/fleet/patience.h \
	server/fleet/presence.c server/fleet/presence.h \
	server/fleet/relay.h \
	server/fleet/routine.c server/fleet/routine.h \
	server/fleet/view.c server/fleet/view.h

libserver_a_SOURCES += \
	server/gateway/carry.c server/gateway/carry.h \
	server/gateway/directory.c server/gateway/directory.h \
	server/gateway/dispatch.c server/gateway/dispatch.h \
	server/gateway/gateway.c server/gateway/gateway.h \
	server/gateway/uplink.c server/gateway/uplink.h \
	server/gateway/latest.c server/gateway/latest.h \
	server/gateway/metrics.c server/gateway/metrics.h \
	server/gateway/splice.c server/gateway/splice.h

libserver_a_SOURCES += \
	server/worker/replica.c server/worker/replica.h \
	server/worker/custody.c server/worker/custody.h \
	server/worker/depot.c server/worker/depot.h \
	server/worker/identity.c server/worker/identity.h \
	server/worker/likeness.c server/worker/likeness.h \
	server/worker/publishing.c server/worker/publishing.h \
	server/worker/quota.c server/worker/quota.h \
	server/worker/requests.c server/worker/requests.h \
	server/worker/rounds.c server/worker/rounds.h \
	server/worker/self.h \
	server/worker/templates.c server/worker/templates.h \
	server/worker/turns.c server/worker/turns.h \
	server/worker/volumes.c server/worker/volumes.h \
	server/worker/worker.c server/worker/worker.h

# Other people's programs load this, so it has no sanitizers.
pkglibexec_SCRIPTS = hardtack-localhost.so
CLEANFILES += hardtack-localhost.so
hardtack-localhost.so: server/local/resolver.c
	$(AM_V_CCLD)$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -Os -fPIC -shared -s \
		-Wl,-z,relro,-z,now -o $@ $<

EXTRA_DIST += server/local/resolver.c server/templates/prepare.sh
server/templates/translation.$(OBJEXT): server/templates/prepare.sh

UNIT_TESTS += tests/unit/port_reply
FUZZ_TARGETS += tests/fuzz/build_request tests/fuzz/build_report tests/fuzz/fleet \
	tests/fuzz/guest_replies tests/fuzz/multipart tests/fuzz/sandbox_request \
	tests/fuzz/port_reply tests/fuzz/roster tests/fuzz/server_request tests/fuzz/transfer

TOOL_VERBS += cli/key.c cli/publish.c cli/serve.c cli/stow.c

EXTRA_PROGRAMS += bench/programs/operations
CLEANFILES += bench/programs/operations
bench_programs_operations_LDADD = $(runtime_archives) $(RUNTIME_LIBS)

TOOL_VERBS += cli/receive.c cli/resume_options.c server/moving/moving.c server/moving/moving.h \
	server/moving/receive.c
