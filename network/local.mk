noinst_LIBRARIES += libnetwork.a
libnetwork_a_SOURCES = \
	network/card.c network/card.h \
	network/filter/dns.c network/filter/dns.h \
	network/filter/filter.c network/filter/filter.h \
	network/filter/filter_dns.c \
	network/filter/flows.c network/filter/flows.h \
	network/filter/lookup.h \
	network/filter/packet.c network/filter/packet.h \
	network/filter/site.c network/filter/site.h \
	network/filter/site_http.c \
	network/filter/site_tls.c \
	network/gateway/change.c network/gateway/change.h \
	network/gateway/gateway.c network/gateway/gateway.h \
	network/gateway/group.c network/gateway/group.h \
	network/gateway/interface.c \
	network/gateway/jail.c network/gateway/jail.h \
	network/gateway/launch.c \
	network/gateway/link.c network/gateway/link.h \
	network/gateway/refusals.c network/gateway/refusals.h \
	network/gateway/relay.c network/gateway/relay.h \
	network/gateway/resolver.c network/gateway/resolver.h \
	network/gateway/stack.c network/gateway/stack.h \
	network/network.c network/network.h \
	network/policy/address.c network/policy/address.h \
	network/policy/policy.c network/policy/policy.h \
	network/policy/public.c network/policy/public.h \
	network/policy/routes.c network/policy/routes.h

check_PROGRAMS += tests/support/networked
tests_support_networked_LDADD = libnetwork.a libcommon.a $(TOOLS_LIBS) $(RUNTIME_LIBS)
UNIT_TESTS += tests/unit/network_filter tests/unit/network_jail tests/unit/network_policy \
	tests/unit/network_site
FUZZ_TARGETS += tests/fuzz/network_dns tests/fuzz/network_filter tests/fuzz/network_rule \
	tests/fuzz/network_site
