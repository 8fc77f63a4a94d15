noinst_LIBRARIES += libcommon.a
libcommon_a_SOURCES = \
	common/account.c \
	common/base64.c common/base64.h \
	common/buffer.c common/buffer.h \
	common/cleanup.h \
	common/clock.h \
	common/destination.c common/destination.h \
	common/digest.c common/digest.h \
	common/environment.c common/environment.h \
	common/error.c common/error.h \
	common/escape.c common/escape.h \
	common/fd.c common/fd.h \
	common/file.c common/file.h \
	common/filters.c common/filters.h \
	common/helper.c common/helper.h \
	common/hex.h \
	common/io.c common/io.h \
	common/json.c common/json.h \
	common/landlock.c common/landlock.h \
	common/list.c common/list.h \
	common/loopback.c common/loopback.h \
	common/memory.c common/memory.h \
	common/network_rule.c common/network_rule.h \
	common/options.c common/options.h \
	common/parallel.c common/parallel.h \
	common/program.c common/program.h \
	common/progress.c common/progress.h \
	common/random.h \
	common/reader.h \
	common/self.c common/self.h \
	common/settings.c common/settings.h \
	common/spawn.c common/spawn.h \
	common/subprocess.c common/subprocess.h \
	common/text.c common/text.h \
	common/text_file.c common/text_file.h \
	common/units.c common/units.h \
	common/url.c common/url.h \
	common/userinfo.h \
	common/user_namespace.c common/user_namespace.h
