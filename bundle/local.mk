noinst_LIBRARIES += libbundle.a
libbundle_a_SOURCES =
