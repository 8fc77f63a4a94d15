noinst_LIBRARIES += libpackages.a
libpackages_a_SOURCES =
libpackages_a_SOURCES += builder/packages/host_network.h builder/packages/packages.h builder/packages/provenance.h
libspec_a_SOURCES += spec/lock.h
