libbuilder_a_SOURCES += \
	builder/bases/base.c builder/bases/base.h \
	builder/bases/bundle.c \
	builder/bases/image.c \
	builder/bases/laying.h \
	builder/bases/oci/base.c \
	builder/bases/oci/base.h \
	builder/bases/oci/documents.c \
	builder/bases/oci/documents.h \
	builder/bases/oci/local.c \
	builder/bases/oci/remote.c \
	builder/bases/oci/source.h

FUZZ_TARGETS += tests/fuzz/oci_archive tests/fuzz/oci_documents
