// SPDX-License-Identifier: MIT
/* Has the program load the libraries of lib/preload/, each named after its option. */
#include <elf.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "lib/protocol/ext_instrument.h"
#include "record/feature.h"
#include "record/process/launch.h"

#define LAYER_FOLDER "tracemark-frames"
#define LAYER_MANIFEST "vulkan/implicit_layer.d/tracemark.json"

static char *library_in(const char *directory, const char *name)
{
	char *path = xasprintf("%s/libtracemark-%s.so", directory, name);
	char *resolved = realpath(path, NULL);

	free(path);
	return resolved;
}

/* Beside us in a build tree, in the lib beside our bin, or where we were built to be installed. */
static char *library_find(const char *name)
{
	char *self = realpath("/proc/self/exe", NULL), *path = NULL;

	if (self) {
		const char *bin = dirname(self);
		char *lib = xasprintf("%s/../lib", bin);

		path = library_in(bin, name) ?: library_in(lib, name);
		free(lib);
		free(self);
	}
	return path ? path : library_in(TRACEMARK_LIBDIR, name);
}

static int try_to_read(void *path)
{
	return access(path, R_OK) == 0 ? 0 : -errno;
}

/* The dynamic linker would merely complain, and run the program without it. */
static int library_check(struct session *session, const char *name, char *path)
{
	int ret;

	if (!path) {
		error_describe(
			session->err, -ENOENT,
			"--%s needs libtracemark-%s.so, which is neither beside the command nor in %s",
			name, name, TRACEMARK_LIBDIR);
		return error_hint(session->err, "run \"make\" or \"make install\" again");
	}
	if (strpbrk(path, " :"))
		ret = error_set(session->err, -EINVAL,
				"cannot preload %s: LD_PRELOAD allows no space or colon in a path",
				path);
	else if ((ret = session_as_user(session, try_to_read, path)) < 0)
		ret = error_set(session->err, ret, "the program's user cannot read %s: %s", path,
				strerror(-ret));
	return ret < 0 ? error_hint(session->err, "install tracemark with \"make install\"") : 0;
}

static int preload(struct session *session, const char *name)
{
	char *path;
	int ret;

	if (session->attached) {
		error_describe(session->err, -EINVAL,
			       "--%s cannot be used with a program that is already running", name);
		return error_hint(session->err, "start the program under \"tracemark record --%s\"",
				  name);
	}
	path = library_find(name);
	ret = library_check(session, name, path);
	if (ret == 0)
		session_preload(session, path);
	free(path);
	return ret;
}

/*
 * The layer is implicit, so that a program which cannot load it still starts. Its manifest is in a
 * folder beside the library, where the Vulkan loader looks only when it is told to.
 */
static int add_vulkan_layer(struct session *session)
{
	char *library = library_find("frames") ?: xstrdup(TRACEMARK_LIBDIR "/.");
	char *folder = xasprintf("%s/" LAYER_FOLDER, dirname(library));
	char *manifest = xasprintf("%s/" LAYER_MANIFEST, folder);
	int ret = session_as_user(session, try_to_read, manifest);

	if (ret < 0) {
		error_describe(session->err, ret, "--frames needs its Vulkan layer, %s: %s",
			       manifest, strerror(-ret));
		error_hint(session->err, "run \"make\" or \"make install\" again");
	} else {
		session_append_env(session, "XDG_DATA_DIRS", folder, "/usr/local/share:/usr/share");
	}
	free(manifest);
	free(folder);
	free(library);
	return ret;
}

/* The dynamic linker of such a program would complain of our libraries. */
static bool has_other_word_size(const char *command)
{
	char *path = program_find(command), ident[EI_NIDENT];
	int fd = path ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	bool is_elf = fd >= 0 && read(fd, ident, sizeof(ident)) == sizeof(ident) &&
		      !memcmp(ident, ELFMAG, SELFMAG);

	if (fd >= 0)
		close(fd);
	free(path);
	return is_elf && ident[EI_CLASS] != (sizeof(long) == sizeof(u64) ? ELFCLASS64 : ELFCLASS32);
}

/* All else in a simulation works without it, and costs/dumps.c warns where it was missed. */
static void preload_for_simulation(struct session *session)
{
	if (has_other_word_size(session->command[0]) || preload(session, "cache") == 0)
		return;
	trace_note(session->trace, "%s", session->err->message);
	*session->err = (struct error){ 0 };
}

static void set_number(struct session *session, const char *variable, s64 value)
{
	char text[sizeof("-9223372036854775808")];

	snprintf(text, sizeof(text), "%lld", value);
	session_setenv(session, variable, text);
}

static int hooks_prepare(struct session *session, void *state)
{
	const struct feature_options *options = &session->options;
	int ret = 0;

	if (trace_meta(session->trace, META_SIMULATED_CACHES))
		preload_for_simulation(session);
	if (options->stacks)
		session_setenv(session, TRACEMARK_ENV_STACKS, "1");
	if (options->functions) {
		trace_set_meta(session->trace, META_FUNCTIONS, text_of("yes"));
		set_number(session, TRACEMARK_ENV_FUNCTION_DEPTH, options->function_depth);
		set_number(session, TRACEMARK_ENV_FUNCTION_MIN_NS, options->min_duration_ns);
		ret = preload(session, "functions");
	}
	if (options->allocs && ret == 0)
		ret = preload(session, "allocs");
	if (options->locks && ret == 0)
		ret = preload(session, "locks");
	if (options->frames && ret == 0)
		ret = preload(session, "frames") ?: add_vulkan_layer(session);
	return ret;
}

static bool hooks_wanted(const struct session *session)
{
	const struct feature_options *options = &session->options;

	return options->functions || options->allocs || options->locks || options->frames ||
	       options->stacks || trace_meta(session->trace, META_SIMULATED_CACHES);
}

const struct record_feature hooks_feature = {
	.wanted = hooks_wanted,
	.prepare = hooks_prepare,
};
