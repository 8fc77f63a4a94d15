noinst_LIBRARIES += libnetwork.a
libnetwork_a_SOURCES = \
	network/address.c network/address.h \
	network/change.c network/change.h \
	network/dns.c network/dns.h \
	network/filter.c network/filter.h \
	network/filter_dns.c \
	network/flows.c network/flows.h \
	network/gateway.c network/gateway.h \
	network/group.c network/group.h \
	network/interface.c network/interface.h \
	network/jail.c network/jail.h \
	network/launch.c \
	network/link.c network/link.h \
	network/lookup.h \
	network/network.c network/network.h \
	network/packet.c network/packet.h \
	network/policy.c network/policy.h \
	network/public.c network/public.h \
	network/refusals.c network/refusals.h \
	network/relay.c network/relay.h \
	network/resolver.c network/resolver.h \
	network/routes.c network/routes.h \
	network/site.c network/site.h \
	network/site_http.c \
	network/site_tls.c \
	network/stack.c network/stack.h \
	network/waits.h

check_PROGRAMS += tests/support/networked
tests_support_networked_LDADD = libnetwork.a libcommon.a $(RUNTIME_LIBS)
UNIT_TESTS += tests/unit/network_filter tests/unit/network_jail tests/unit/network_policy \
	tests/unit/network_site
FUZZ_TARGETS += tests/fuzz/network_dns tests/fuzz/network_filter tests/fuzz/network_rule \
	tests/fuzz/network_site
