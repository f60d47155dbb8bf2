// SPDX-License-Identifier: MIT
#include "write/writer.h"

#include <fnmatch.h>
#include <strings.h>

#include "analyze/line_totals.h"

/* What Valgrind calls its files, and KCachegrind looks for. */
#define CALLGRIND_NAMES "callgrind.out*"

const struct writer *writer_find(const char *name)
{
	registry_for_each(writer, writers)
		if (!strcmp((*writer)->name, name))
			return *writer;
	return NULL;
}

static bool ends_with(const char *path, const char *extension)
{
	size_t path_len = strlen(path), len = strlen(extension);

	return path_len >= len && !strcasecmp(path + path_len - len, extension);
}

const struct writer *writer_for_path(const char *path)
{
	registry_for_each(writer, writers) {
		const char *const *extensions = (*writer)->extensions;

		for (size_t i = 0; i < ARRAY_SIZE((*writer)->extensions) && extensions[i]; i++)
			if (ends_with(path, extensions[i]))
				return *writer;
	}
	return fnmatch(CALLGRIND_NAMES, basename(path), 0) ? NULL : writer_find("callgrind");
}

void writer_warn_of_stacks(struct trace *trace, const char *format)
{
	if (trace_has_samples_or_wait_stacks(trace))
		trace_warn(
			trace,
			"samples and the stacks of waits are left out of %s; perfetto, folded, callgrind and tmk keep them",
			format);
}

void writer_warn_of_lines(struct trace *trace, const char *format)
{
	if (trace_has_costs_by_line(trace))
		trace_warn(trace, "costs by line are left out of %s; callgrind and tmk keep them",
			   format);
}

/* Passes on the warnings that are the writer's own, and not the capture's. */
static int write_and_say(const struct writer *writer, struct conversion *conversion,
			 void (*say)(const char *message))
{
	const struct trace *trace = conversion->trace;
	size_t known = trace->notes.count;
	int ret = writer->write(conversion);

	for (size_t i = known; say && ret >= 0 && i < trace->notes.count; i++) {
		const struct note *note = &trace->notes.items[i];

		if (note->is_warning && !note->concluded)
			say(trace_string(trace, note->text));
	}
	return ret;
}

int writer_convert_file(const struct writer *writer, struct export_options how, const char *path,
			FILE *out, struct error *err)
{
	struct capture_options options = { .paths = &path, .count = 1 };
	struct conversion conversion = { .out = out,
					 .err = err,
					 .min_percent = DEFAULT_MIN_PERCENT,
					 .for_gpuvis = how.for_gpuvis };
	int ret = capture_open(&options, &conversion.capture, err);

	if (ret < 0)
		return ret;
	conversion.trace = capture_trace(conversion.capture);
	ret = capture_scan(conversion.capture);
	if (ret >= 0)
		ret = write_and_say(writer, &conversion, how.say);
	capture_close(conversion.capture);
	return ret;
}
