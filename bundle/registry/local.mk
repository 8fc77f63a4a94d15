noinst_LIBRARIES += libregistry.a
libregistry_a_SOURCES = \
	bundle/registry/auth.c \
	bundle/registry/auth.h \
	bundle/registry/challenge.c \
	bundle/registry/challenge.h \
	bundle/registry/connection.c \
	bundle/registry/connection.h \
	bundle/registry/credential_helper.c \
	bundle/registry/credential_helper.h \
	bundle/registry/credentials.c \
	bundle/registry/credentials.h \
	bundle/registry/download.c \
	bundle/registry/download.h \
	bundle/registry/exchange.c \
	bundle/registry/exchange.h \
	bundle/registry/file_sink.c \
	bundle/registry/file_sink.h \
	bundle/registry/http.c \
	bundle/registry/http.h \
	bundle/registry/image_name.c \
	bundle/registry/image_name.h \
	bundle/registry/repository.c \
	bundle/registry/repository.h \
	bundle/registry/upload.c \
	bundle/registry/upload.h \
	bundle/registry/url.c \
	bundle/registry/url.h

libcommon_a_SOURCES += common/parallel.c common/parallel.h
