// SPDX-License-Identifier: MIT
#include "record/ftrace/scope.h"

#include <stdio.h>
#include <unistd.h>

#define EVENT_PIDS "set_event_pid"
#define FUNCTION_PIDS "set_ftrace_pid"
#define UNTRACED_PIDS "set_ftrace_notrace_pid"

/* The kernel wants a comma between the words of a mask. */
#define MASK_WORD_DIGITS 8

int scope_add(struct instance *instance, bool traces_functions, pid_t tid, struct error *err)
{
	char digits[16];
	int ret;

	snprintf(digits, sizeof(digits), "%d", tid);
	ret = instance_append(instance, EVENT_PIDS, digits, err);
	return ret || !traces_functions ? ret :
					  instance_append(instance, FUNCTION_PIDS, digits, err);
}

/* With children, also the threads that the process started before we came. */
static int add_running(struct instance *instance, bool traces_functions, pid_t pid, bool children,
		       struct error *err)
{
	pid_list threads = { 0 };
	int ret;

	if (!proc_is_alive(pid))
		return error_set(err, -ESRCH, "there is no process or thread %d", pid);
	ret = scope_add(instance, traces_functions, pid, err);
	if (children)
		proc_list_threads(pid, &threads);
	vec_for_each(tid, &threads)
		ret = ret ?: scope_add(instance, traces_functions, *tid, err);
	vec_release(&threads);
	return ret;
}

/* Reading the buffers calls kernel functions, which would fill them again. */
static int reset_function_pids(struct instance *instance, bool is_limited, bool children,
			       struct error *err)
{
	char own[16] = "";
	int ret = instance_remember(instance, FUNCTION_PIDS, err);

	if (!is_limited && proc_has_kernel_pids())
		snprintf(own, sizeof(own), "%d", getpid());
	ret = ret ?: instance_set(instance, "options/function-fork", children ? "1" : "0", err);
	ret = ret ?: instance_set(instance, FUNCTION_PIDS, "", err);
	if (!ret && instance_has(instance, UNTRACED_PIDS))
		ret = instance_set(instance, UNTRACED_PIDS, own, err);
	return ret;
}

static int limit_threads(const struct scope_options *options, bool traces_functions,
			 struct instance *instance, struct trace *trace, struct error *err)
{
	int ret;

	if (!proc_has_kernel_pids()) {
		error_describe(err, -EINVAL,
			       "-F and -P need the kernel's process ids, which a container hides");
		return error_hint(err, "record on the host");
	}
	ret = instance_remember(instance, EVENT_PIDS, err);
	ret = ret   ?:
		      instance_set(instance, "options/event-fork", options->children ? "1" : "0",
				   err);
	vec_for_each(pid, &options->pids)
		ret = ret ?: add_running(instance, traces_functions, *pid, options->children, err);
	trace_warn(
		trace,
		"kernel events were limited to some threads (-F or -P), so figures for other threads and for CPUs may be wrong");
	return ret;
}

static int limit_cpus(const char *digits, struct instance *instance, struct trace *trace,
		      struct error *err)
{
	struct buf mask = { 0 };
	int ret;

	for (size_t left = strlen(digits), i = 0; left; left--, i++)
		buf_printf(&mask, "%s%c", i && left % MASK_WORD_DIGITS == 0 ? "," : "", digits[i]);
	ret = instance_set(instance, "tracing_cpumask", buf_string(&mask), err);
	buf_release(&mask);
	if (ret == -EOVERFLOW || ret == -EINVAL) {
		error_describe(err, ret, "this machine lacks some CPUs of the mask %s", digits);
		return error_hint(err, "it is hexadecimal, and its lowest bit is CPU 0");
	}
	trace_warn(
		trace,
		"only the CPUs of the mask %s were traced, so markers and switches on the others are missing",
		digits);
	return ret;
}

int scope_set_up(const struct scope_options *options, bool traces_functions,
		 struct instance *instance, struct trace *trace, struct error *err)
{
	bool is_limited = options->command || options->pids.count;
	int ret = 0;

	if (traces_functions)
		ret = reset_function_pids(instance, is_limited, options->children, err);
	if (!ret && is_limited)
		ret = limit_threads(options, traces_functions, instance, trace, err);
	if (!ret && options->cpumask)
		ret = limit_cpus(options->cpumask, instance, trace, err);
	return ret;
}
