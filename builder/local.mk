noinst_LIBRARIES += libbuilder.a libsteps.a
libcommon_a_SOURCES += common/user_namespace.c common/user_namespace.h
libbuilder_a_SOURCES =
libsteps_a_SOURCES = builder/steps/command.h builder/steps/stage.h
