noinst_LIBRARIES += libpackages.a
libpackages_a_SOURCES = \
	builder/packages/apk.c \
	builder/packages/apt.c \
	builder/packages/apt_plan.c builder/packages/apt_plan.h \
	builder/packages/bootstrap.c \
	builder/packages/distribution.c builder/packages/distribution.h \
	builder/packages/downloads.c builder/packages/downloads.h \
	builder/packages/fetch.c builder/packages/fetch.h \
	builder/packages/fields.c builder/packages/fields.h \
	builder/packages/host_apt.c builder/packages/host_apt.h \
	builder/packages/job.c builder/packages/job.h \
	builder/packages/kernel.c \
	builder/packages/lean_kernel.c builder/packages/lean_kernel.h \
	builder/packages/local_files.c builder/packages/local_files.h \
	builder/packages/npm.c \
	builder/packages/packages.h \
	builder/packages/pip.c \
	builder/packages/plans.c builder/packages/plans.h \
	builder/packages/provenance.c builder/packages/provenance.h \
	builder/packages/requirements.c builder/packages/requirements.h \
	builder/packages/sbom.c \
	builder/packages/step.c

EXTRA_DIST += builder/packages/bootstrap.sh
builder/packages/bootstrap.$(OBJEXT): builder/packages/bootstrap.sh
LEAN_KERNEL_RECIPE = builder/packages/lean_kernel.config builder/packages/lean_kernel.sh
EXTRA_DIST += $(LEAN_KERNEL_RECIPE)
builder/packages/lean_kernel.$(OBJEXT): $(LEAN_KERNEL_RECIPE)

TOOL_VERBS += cli/lock.c
UNIT_TESTS += tests/unit/packages
FUZZ_TARGETS += tests/fuzz/package_text
