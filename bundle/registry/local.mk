noinst_LIBRARIES += libregistry.a
libregistry_a_SOURCES = bundle/registry/download.h
