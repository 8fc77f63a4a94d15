noinst_LIBRARIES += libregistry.a
libregistry_a_SOURCES = \
	bundle/registry/connection.c \
	bundle/registry/connection.h \
	bundle/registry/download.c \
	bundle/registry/download.h \
	bundle/registry/exchange.c \
	bundle/registry/exchange.h \
	bundle/registry/file_sink.c \
	bundle/registry/file_sink.h \
	bundle/registry/http.c \
	bundle/registry/http.h \
	bundle/registry/url.c \
	bundle/registry/url.h
