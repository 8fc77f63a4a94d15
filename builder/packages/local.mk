noinst_LIBRARIES += libpackages.a
libpackages_a_SOURCES = \
	builder/packages/apt_plan.c builder/packages/apt_plan.h \
	builder/packages/downloads.c builder/packages/downloads.h \
	builder/packages/fetch.c builder/packages/fetch.h \
	builder/packages/fields.c builder/packages/fields.h \
	builder/packages/host_apt.c builder/packages/host_apt.h \
	builder/packages/host_network.c builder/packages/host_network.h \
	builder/packages/kernel.c \
	builder/packages/mirrors.c builder/packages/mirrors.h \
	builder/packages/packages.h \
	builder/packages/provenance.h \
	builder/packages/url.c builder/packages/url.h
libspec_a_SOURCES += \
	spec/lock.c spec/lock.h spec/lock_entry.c spec/lock_private.h spec/lock_report.c
