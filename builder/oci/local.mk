libbuilder_a_SOURCES += \
	builder/oci_base.c \
	builder/oci_base.h \
	builder/oci/documents.c \
	builder/oci/documents.h \
	builder/oci/local.c \
	builder/oci/members.c \
	builder/oci/members.h \
	builder/oci/remote.c \
	builder/oci/source.h

FUZZ_TARGETS += tests/fuzz/oci_archive tests/fuzz/oci_documents
