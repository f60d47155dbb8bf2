// SPDX-License-Identifier: MIT
#include "record/ftrace/tracer.h"

#include <tracefs.h>

#include "base/read_file.h"

#define FILTER_FILE "set_ftrace_filter"
#define NOTRACE_FILE "set_ftrace_notrace"
#define GRAPH_FILE "set_graph_function"

static bool is_offered(const struct instance *instance, const char *tracer)
{
	struct buf names = { 0 };
	bool found = false;

	instance_read(instance, "available_tracers", &names);
	for (struct text rest = buf_text(&names); rest.len && !found;)
		found = text_is(text_take_word(&rest), tracer);
	buf_release(&names);
	return found;
}

static bool is_switched_off(void)
{
	struct buf value = { 0 };
	bool is_off = read_file(&value, "/proc/sys/kernel/ftrace_enabled") &&
		      text_is(buf_text(&value), "0\n");

	buf_release(&value);
	return is_off;
}

static int check_kernel(const struct instance *instance, const char *tracer, struct error *err)
{
	if (!is_offered(instance, tracer) || !instance_has(instance, FILTER_FILE)) {
		error_describe(err, -ENODEV, "this kernel has no %s tracer", tracer);
		return error_hint(err,
				  "it takes CONFIG_DYNAMIC_FTRACE, and CONFIG_FUNCTION_%sTRACER",
				  strcmp(tracer, TRACER_GRAPH) ? "" : "GRAPH_");
	}
	if (!is_switched_off())
		return 0;
	error_describe(err, -ENODEV, "the kernel's function tracing is switched off");
	return error_hint(err, "switch it on with: sudo sysctl kernel.ftrace_enabled=1");
}

/* The kernel matches wildcards. libtracefs has to read every function's name to match more. */
static int add_pattern(struct instance *instance, const char *file, const char *pattern,
		       struct error *err)
{
	int ret;

	if (!strpbrk(pattern, "^$\\") || !strcmp(file, GRAPH_FILE))
		return instance_append(instance, file, pattern, err);
	if (!strcmp(file, FILTER_FILE))
		ret = tracefs_function_filter(instance->handle, pattern, NULL, 0);
	else
		ret = tracefs_function_notrace(instance->handle, pattern, NULL, 0);
	return ret ? -EINVAL : 0;
}

static int set_functions(struct instance *instance, const char *file, const string_list *patterns,
			 struct error *err)
{
	/* In this order, somebody's list is written back only once. The kernel is slow at that. */
	int ret = instance_set(instance, file, "", err) ?: instance_remember(instance, file, err);

	vec_for_each(pattern, patterns) {
		ret = ret ?: add_pattern(instance, file, *pattern, err);
		if (ret != -EINVAL)
			continue;
		error_describe(err, ret, "no kernel function that can be traced matches \"%s\"",
			       *pattern);
		return error_hint(err, "the file available_filter_functions in tracefs lists them");
	}
	return ret;
}

static int limit_graph(const struct tracer_options *options, struct instance *instance,
		       struct error *err)
{
	char depth[32];
	int ret = set_functions(instance, GRAPH_FILE, &options->graphed, err);

	snprintf(depth, sizeof(depth), "%lld", options->max_depth);
	ret = ret ?: instance_set(instance, "set_graph_notrace", "", err);
	ret = ret ?: instance_set(instance, "max_graph_depth", depth, err);
	/* With a threshold, the tracer records exits alone. */
	return ret ?: instance_set(instance, "tracing_thresh", "0", err);
}

int tracer_set_up(const struct tracer_options *options, struct instance *instance,
		  struct trace *trace, struct error *err)
{
	int ret;

	if (!options->name)
		return 0;
	ret = check_kernel(instance, options->name, err);
	/* Somebody's tracer must not run on, not even for a moment, with its filters gone. */
	ret = ret ?: instance_set(instance, "current_tracer", "nop", err);
	ret = ret ?: set_functions(instance, FILTER_FILE, &options->only, err);
	ret = ret ?: set_functions(instance, NOTRACE_FILE, &options->never, err);
	if (!ret && tracer_needs_top_level(options))
		ret = limit_graph(options, instance, err);
	else if (!ret && instance_has(instance, "options/func_stack_trace"))
		ret = instance_set(instance, "options/func_stack_trace", "0", err);
	ret = ret ?: instance_set(instance, "current_tracer", options->name, err);
	if (!ret)
		trace_warn(trace, "the %s tracer slows the kernel, so time spent there is inflated",
			   options->name);
	return ret;
}
