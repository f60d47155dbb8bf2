/* SPDX-License-Identifier: MIT */
/* The tracepoints that every recording enables, where the kernel has them. */
#ifndef RECORD_FTRACE_DEFAULTS_H
#define RECORD_FTRACE_DEFAULTS_H

enum purpose {
	PURPOSE_NONE, /* it is recorded only on request */
	PURPOSE_THREADS,
	PURPOSE_MARKERS,
	PURPOSE_GPU_DRIVER, /* it is there only while a GPU's driver is loaded */
	PURPOSE_GPU_COMMON, /* a kernel may have it without any GPU */
};

/* Why a tracepoint is recorded by default. */
enum purpose default_purpose(const char *system, const char *name);

/* What of it is recorded unless the user asks for it; NULL for all. */
const char *default_filter(const char *name);

#endif
