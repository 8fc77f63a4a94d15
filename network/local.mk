noinst_LIBRARIES += libnetwork.a
libnetwork_a_SOURCES =
