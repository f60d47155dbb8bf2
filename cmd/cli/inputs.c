// SPDX-License-Identifier: MIT
#include "cli/inputs.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/descriptors.h"
#include "base/units.h"
#include "cli/progress.h"

/* Which input an --offset is for: the one that it names, or else the next. -1 if there is none. */
static int offset_input(const struct capture_options *options, const char **value, size_t *next)
{
	const char *equals = strrchr(*value, '=');
	struct text name = { *value, equals ? (size_t)(equals - *value) : 0 };

	if (!equals)
		return *next < options->count ? (int)(*next)++ : -1;
	*value = equals + 1;
	for (size_t i = 0; i < options->count; i++)
		if (text_is(name, options->paths[i]))
			return (int)i;
	return -1;
}

static int parse_offsets(const struct capture_options *options, const string_list *offsets,
			 s64 *offsets_ns)
{
	size_t next = options->count > 1;

	for (size_t i = 0; i < options->count; i++)
		offsets_ns[i] = TIME_UNKNOWN;
	for (size_t i = 0; offsets && i < offsets->count; i++) {
		const char *value = offsets->items[i];
		int input = offset_input(options, &value, &next);

		if (input < 0)
			return cli_misuse("there is no input for --offset %s", offsets->items[i]);
		if (!parse_duration(value, &offsets_ns[input]))
			return cli_misuse("--offset takes a time such as 1.5s or -20ms, not \"%s\"",
					  value);
	}
	return EXIT_DONE;
}

void cli_inherit_privacy(const char *const *paths, size_t count)
{
	mode_t mask = umask(0);
	struct stat status;

	for (size_t i = 0; i < count; i++)
		if (!stat(paths[i], &status) && !(status.st_mode & S_IROTH))
			mask |= ~status.st_mode & (S_IRWXG | S_IRWXO);
	umask(mask);
}

int cli_open_capture(int argc, char **argv, const string_list *offsets, struct capture **out,
		     struct error *err)
{
	static const char *const default_paths[] = { DEFAULT_TRACE };
	s64 *offsets_ns = xcalloc((size_t)argc, sizeof(*offsets_ns));
	struct capture_options options = {
		.paths = argc ? (const char *const *)argv : default_paths,
		.count = argc ? (size_t)argc : 1,
		.offsets_ns = offsets_ns,
		.progress = progress_show,
	};
	int status = parse_offsets(&options, offsets, offsets_ns);

	descriptors_raise_limit(); /* every input stays open, and the usual limit is 1,024 */
	if (status == EXIT_DONE && capture_open(&options, out, err) < 0) {
		if (!argc && access(DEFAULT_TRACE, F_OK))
			error_hint(err, "name a capture, or make one: tracemark record -- PROGRAM");
		if (error_code(err) == -EMFILE)
			error_hint(err, "merge fewer files at a time, and then the results");
		status = cli_fail(err);
	}
	cli_inherit_privacy(options.paths, options.count);
	free(offsets_ns);
	return status;
}

void cli_print_warnings(const struct trace *trace)
{
	vec_for_each(note, &trace->notes)
		if (note->is_warning)
			cli_say("warning: %s", trace_string(trace, note->text));
}

/* A timestamp is in seconds unless it has a unit. */
static bool parse_timestamp(const char *string, s64 *ns)
{
	char *seconds = xasprintf("%ss", string);
	bool parsed = parse_duration(string, ns) || parse_duration(seconds, ns);

	free(seconds);
	return parsed;
}

int cli_parse_time(const struct trace *trace, const char *option, const char *string, s64 *ns)
{
	if (!string)
		return EXIT_DONE;
	if (string[0] == '@' && parse_timestamp(string + 1, ns))
		return EXIT_DONE;
	if (!parse_duration(string, ns))
		return cli_misuse(
			"--%s takes a time from the start, such as 1.5s, or a timestamp, such as @5.38; not \"%s\"",
			option + strspn(option, "-"), string);
	if (trace->summary.start_ns != TIME_UNKNOWN)
		*ns = add_saturating(*ns,
				     *ns < 0 ? trace->summary.end_ns : trace->summary.start_ns);
	return EXIT_DONE;
}
