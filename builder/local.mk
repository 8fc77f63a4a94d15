noinst_LIBRARIES += libbuilder.a
libbuilder_a_SOURCES =
