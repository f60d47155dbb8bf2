/* SPDX-License-Identifier: MIT */
/* Which kernel events a recording takes. */
#ifndef RECORD_FTRACE_TRACEPOINTS_H
#define RECORD_FTRACE_TRACEPOINTS_H

#include "record/ftrace/instance.h"
#include "trace/ftrace/event_format.h"

/* One -e, with its -f and -R. */
struct event_choice {
	const char *pattern; /* see tracepoints_choose() */
	char *filter; /* in the kernel's syntax, or NULL */
	string_list triggers; /* likewise */
};

struct tracepoint {
	const char *system, *name;
	bool chosen;
	bool asked_for; /* with -e, rather than chosen by default */
};

/* All that the kernel has. */
struct tracepoints {
	struct buf names;
	VEC(struct tracepoint) list;
};

/* The defaults start out chosen. Release it after a failure too. */
int tracepoints_load(struct tracepoints *all, struct error *err);
void tracepoints_release(struct tracepoints *all);

/* NULL if the kernel lacks it. */
struct tracepoint *tracepoints_find(const struct tracepoints *all, const char *system,
				    const char *name);

/*
 * Takes trace-cmd's forms: SYSTEM:EVENT, SYSTEM/EVENT, either alone, or "all",
 * with shell wildcards. After a "!", the matches are left out instead.
 */
int tracepoints_choose(struct tracepoints *all, const char *pattern, struct error *err);

/* Enables the chosen ones, and teaches kernel every format that the buffer can then hold. */
int tracepoints_enable(const struct tracepoints *all, struct instance *instance,
		       struct kernel *kernel, struct error *err);

/*
 * Sets the filter on the chosen ones that match. As in trace-cmd, those that
 * lack its fields are left unfiltered; it is an error if all do.
 */
int tracepoints_filter(const struct tracepoints *all, const struct event_choice *choice,
		       struct instance *instance, struct trace *trace, struct error *err);

/* Sets the triggers on all that match, chosen or not, and teaches kernel what they enable. */
int tracepoints_trigger(const struct tracepoints *all, const struct event_choice *choice,
			struct instance *instance, struct kernel *kernel, struct error *err);

#endif
