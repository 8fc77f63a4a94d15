noinst_LIBRARIES += libbuilder.a libsteps.a
libbuilder_a_SOURCES =
libsteps_a_SOURCES = builder/steps/command.h builder/steps/stage.h
