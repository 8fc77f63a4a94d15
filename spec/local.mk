noinst_LIBRARIES += libspec.a
libspec_a_SOURCES = \
	spec/ignore.c spec/ignore.h \
	spec/path.c spec/path.h \
	spec/step.c spec/step.h \
	spec/template.h
