// SPDX-License-Identifier: MIT
#include "report/explain/reasons.h"

#include "analyze/qualified_name.h"
#include "base/units.h"
#include "trace/stack.h"

#define CALLERS_SHOWN 3
#define WHOLE_NAME_BYTES_MAX 40
#define KHZ_PER_MHZ 1000

static const char *const doings[REASON_COUNT] = {
	[REASON_UNKNOWN] = "blocked",
	[REASON_STOPPED] = "stopped by a signal, a debugger or a cgroup's freezer",
	[REASON_FUTEX] = "waiting for a futex",
	[REASON_KERNEL_LOCK] = "waiting for a lock in the kernel",
	[REASON_PIPE] = "waiting for a pipe",
	[REASON_SOCKET] = "waiting for a socket",
	[REASON_CHILD] = "waiting for a child",
	[REASON_DISK] = "waiting for the disk",
	[REASON_DEVICE] = "waiting for a device",
	[REASON_NETWORK] = "waiting for the network",
	[REASON_TIMER] = "asleep",
	[REASON_TIMEOUT] = "waiting for a timeout",
	[REASON_PAGE_FAULT] = "waiting for a page fault's I/O",
	[REASON_RECLAIM] = "reclaiming memory",
	[REASON_USER] = "running",
	[REASON_SYSCALL] = "running in the kernel",
	[REASON_INTERRUPT] = "interrupted",
	[REASON_SLOW_CPU] = "running on a slow CPU",
	[REASON_SPIN] = "spinning",
	[REASON_QUEUED] = "queued",
};

bool has_details(const struct cause *cause)
{
	if (cause->kind == CAUSE_CPU || cause->kind == CAUSE_GPU || cause->kind == CAUSE_UNKNOWN)
		return false;
	return cause->site || cause->syscall || (cause->reason && cause->reason != REASON_USER);
}

/* The arguments of a C++ template run to hundreds of characters. The JSON's keys have them. */
static void say_name(struct phrase *phrase, const char *before, str_id function)
{
	struct text name = trace_text(phrase->trace, function);

	say(phrase, "%s", before);
	if (name.len > WHOLE_NAME_BYTES_MAX)
		put_without_template_arguments(&vec_last(&phrase->out->lines), name);
	else
		say_block(phrase, "", function);
}

void say_site(struct phrase *phrase, const char *before, u32 id)
{
	struct site site = trace_site(phrase->trace, id);
	const char *file = trace_string(phrase->trace, site.file ?: site.object);

	say_name(phrase, before, site.function);
	if (site.file && site.line)
		say(phrase, " (%s:%u)", basename(file), site.line);
	else if (*file)
		say(phrase, " (%s)", basename(file));
}

/* The function of a library that the program's own frame had called, or 0. */
static str_id library_function(const struct trace *trace, const struct cause *cause)
{
	struct stack stack = stack_of(trace, cause->stack);
	size_t own = stack_own_frame(trace, stack);

	if (!own || site_is_kernel(trace, stack.sites[own - 1]))
		return 0;
	return trace_site(trace, stack.sites[own - 1]).function;
}

static const char *doing_of(const struct trace *trace, const struct cause *cause)
{
	if (cause->reason == REASON_SPIN && !trace_has(trace, EVENT_SWITCH))
		return "waiting";
	if (cause->kind == CAUSE_CODE && cause->reason == REASON_PAGE_FAULT)
		return "in page faults";
	if (cause->kind == CAUSE_SLEEP && !cause->reason)
		return "asleep";
	/* Without a stack, only the kind of sleep and of waker suggest a lock. */
	if (cause->reason == REASON_KERNEL_LOCK && !cause->stack)
		return "in uninterruptible sleep, as for a lock in the kernel";
	return doings[cause->reason];
}

static void say_call(struct phrase *phrase, const struct cause *cause)
{
	bool is_lock_or_device =
		cause->reason == REASON_KERNEL_LOCK || cause->reason == REASON_DEVICE;

	if (cause->syscall && cause->reason != REASON_FUTEX)
		say(phrase, "%s in %s()", cause->reason == REASON_SYSCALL ? "," : "",
		    trace_string(phrase->trace, cause->syscall));
	else if (cause->kind != CAUSE_CODE && cause->reason != REASON_SPIN &&
		 (!cause->site || is_lock_or_device))
		say_block(phrase, " in ", cause->kernel_function);
}

static void say_function(struct phrase *phrase, const struct cause *cause)
{
	bool is_user = cause->reason == REASON_USER;
	str_id callee = is_user ? library_function(phrase->trace, cause) : 0;

	if (!is_user)
		say_call(phrase, cause);
	if (callee)
		say_name(phrase, " ", callee);
	if (!cause->site)
		return;
	if (cause->reason == REASON_FUTEX || (cause->reason == REASON_SPIN && !cause->syscall))
		say_site(phrase, " in ", cause->site);
	else
		say_site(phrase, is_user && !callee ? " " : ", from ", cause->site);
}

/* As TRACEMARK_FUNC() has it: naming the function has named the block. */
static bool block_is_function(const struct trace *trace, const struct cause *cause)
{
	return cause->site && cause_place_matters(cause) && !cause->text &&
	       trace_site(trace, cause->site).function == cause->block;
}

void say_reason(struct phrase *phrase, const struct cause *cause)
{
	say(phrase, "%s", doing_of(phrase->trace, cause));
	if (cause->reason == REASON_INTERRUPT)
		say(phrase, " by %s",
		    cause->interrupt ? trace_string(phrase->trace, cause->interrupt) : "softirqs");
	if (cause_place_matters(cause))
		say_function(phrase, cause);
	if (cause->block_count > 1 || !block_is_function(phrase->trace, cause))
		say_place(phrase, cause->block_count > 1 ? ", in " : ", in block ", cause);
	if (cause->reason == REASON_DEVICE && cause->interrupt)
		say(phrase, ", until %s woke it", trace_string(phrase->trace, cause->interrupt));
	else if (cause->kind == CAUSE_SLEEP && !cause->reason)
		say(phrase, ", until a timer or an interrupt woke it");
	else if (cause->reason == REASON_TIMER && !cause->stack && !cause->syscall)
		say(phrase, ", until a timer woke it");
}

static void say_callers(struct phrase *phrase, const struct cause *cause)
{
	struct stack stack = stack_of(phrase->trace, cause->stack);
	size_t own = stack_own_frame(phrase->trace, stack), shown = 0;

	/* These sentences have no room for the function. */
	if (!has_details(cause)) {
		new_line(phrase);
		say_site(phrase, "called from ", cause->site);
		shown++;
	}
	for (size_t i = own + 1; i < stack.depth && shown < CALLERS_SHOWN; i++) {
		if (site_is_runtime(phrase->trace, stack.sites[i]))
			continue;
		if (!shown)
			new_line(phrase);
		say_site(phrase, shown++ ? ", from " : "called from ", stack.sites[i]);
	}
}

static void say_clock(struct phrase *phrase, const char *before, struct cpu_clock clock)
{
	say(phrase, "%sCPU %d at %s MHz", before, clock.cpu,
	    format_count((clock.khz + KHZ_PER_MHZ / 2) / KHZ_PER_MHZ).text);
}

/* A deep recursion in a library, as in std::regex, fills all that was copied of the stack. */
static void say_stack_end(struct phrase *phrase, const struct cause *cause)
{
	struct stack stack = stack_of(phrase->trace, cause->stack);

	if (stack_kernel_depth(phrase->trace, stack) == stack.depth)
		return;
	new_line(phrase);
	say_site(phrase, "its stack reaches none of the program's functions, and ends at ",
		 stack.sites[stack.depth - 1]);
}

void say_evidence(struct phrase *phrase, const struct cause *cause)
{
	if (!cause->site && cause_place_matters(cause))
		say_stack_end(phrase, cause);
	if (cause->site && cause_place_matters(cause)) {
		say_callers(phrase, cause);
		if (cause->site_ns < cause_excess(cause) / 3 * 2 && cause->reason != REASON_SPIN) {
			new_line(phrase);
			say(phrase, "that function accounts for about %s of it",
			    format_duration(cause->site_ns).text);
		}
	}
	if (cause->clock.khz) {
		new_line(phrase);
		say_clock(phrase, "it ran on ", cause->clock);
		say_clock(phrase, ", against the usual ", cause->typical_clock);
	}
}
