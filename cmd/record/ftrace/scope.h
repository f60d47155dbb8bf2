/* SPDX-License-Identifier: MIT */
/* Limits the kernel's events and functions to some threads or CPUs. */
#ifndef RECORD_FTRACE_SCOPE_H
#define RECORD_FTRACE_SCOPE_H

#include "record/ftrace/instance.h"
#include "record/process/procfs.h"

struct scope_options {
	bool command; /* the one that is launched; see scope_add() */
	pid_list pids;
	bool children; /* threads and processes that those start */
	const char *cpumask; /* hexadecimal digits, or NULL */
};

int scope_set_up(const struct scope_options *options, bool traces_functions,
		 struct instance *instance, struct trace *trace, struct error *err);

/* Until the first is added, every thread is recorded. */
int scope_add(struct instance *instance, bool traces_functions, pid_t tid, struct error *err);

#endif
