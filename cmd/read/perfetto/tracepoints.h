/* SPDX-License-Identifier: MIT */
/* Turns the kernel's events, which Perfetto has made messages of, back into records. */
#ifndef READ_PERFETTO_TRACEPOINTS_H
#define READ_PERFETTO_TRACEPOINTS_H

#include "read/ftrace/layout.h"
#include "read/perfetto/perfetto.h"

/* Perfetto's numbers, for the events that the reader has to tell from the rest. */
enum tracepoint_number {
	TP_PRINT = 3,
	TP_SCHED_SWITCH = 4,
	TP_SCHED_WAKING = 20,
	TP_TASK_RENAME = 236,
	TP_GENERIC = 327,
	TP_GPU_FREQUENCY = 332,
	TP_DRM_VBLANK_EVENT = 409,
	TP_DRM_SCHED_JOB = 411,
	TP_DRM_RUN_JOB = 412,
	TP_DRM_SCHED_PROCESS_JOB = 413,
	TP_DRM_SCHED_JOB_DONE = 592,
	TP_DRM_SCHED_JOB_QUEUE = 593,
	TP_DRM_SCHED_JOB_RUN = 594,
};

/* An event that has a fixed number. Its fields are in the order of their numbers, from 1. */
struct known_tracepoint {
	u32 number;
	const char *system, *name;
	struct layout_field fields[LAYOUT_FIELDS_MAX];
};

const struct known_tracepoint *known_tracepoint(u32 number); /* or NULL */

/* Where and when an event happened. */
struct kernel_context {
	s64 ts;
	s32 cpu, tid;
	u8 common_flags;
	bool is_counted; /* as part of its packet */
};

struct named_value {
	const char *name;
	s64 number;
	struct text text;
};

/* Sends a known event. Values for fields that it does not have are ignored. */
int tracepoint_send(struct pftrace_pass *pass, const struct kernel_context *context,
		    enum tracepoint_number number, const struct named_value *values, size_t count);

/* Sends any event, given as its message; one that is unknown is only counted. */
int tracepoint_send_message(struct pftrace_pass *pass, const struct kernel_context *context,
			    u32 number, struct text message);

void tracepoint_describe(struct pftrace *file, const Pb__EventDescriptor *descriptor);
void tracepoints_free(struct pftrace_tracepoints *tracepoints);

#endif
