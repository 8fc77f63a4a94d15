noinst_LIBRARIES += libregistry.a
libregistry_a_SOURCES =
