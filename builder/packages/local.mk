noinst_LIBRARIES += libpackages.a
libpackages_a_SOURCES =
