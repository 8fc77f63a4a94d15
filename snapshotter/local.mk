noinst_LIBRARIES += libsnapshotter.a
libsnapshotter_a_SOURCES =
