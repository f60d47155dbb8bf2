/* SPDX-License-Identifier: MIT */
/* One pass over a perf recording, in either of its forms: records go in, and events come out. */
#ifndef READ_PERF_SENDER_H
#define READ_PERF_SENDER_H

#include "read/perf/switches.h"

/* A zeroed one is ready after perf_sender_start(). */
struct perf_sender {
	const struct perf_profile *profile;
	struct trace *trace;
	struct sink *sink;
	struct perf_switches switches;
	struct map threads; /* struct perf_thread by tid */
	struct map counts; /* a u64 by name, for records that are not sent one for one */
	struct map costs; /* struct costs by function */
	VEC(s64) last_ns; /* of the latest record, on any CPU and then on each */
};

void perf_sender_start(struct perf_sender *sender, const struct perf_profile *profile);
int perf_sender_finish(struct perf_sender *sender);
void perf_sender_release(struct perf_sender *sender);

/* Says what is new of a thread's process and name. The name may be empty. */
int perf_send_thread(struct perf_sender *sender, const struct perf_origin *origin,
		     struct text name);
int perf_send_birth(struct perf_sender *sender, const struct perf_origin *child, s32 parent_tid);

/* The stack counts only if perf_switches_begins_wait(). */
int perf_send_tracepoint(struct perf_sender *sender, const struct perf_origin *origin,
			 const struct record *record, u32 stack);
int perf_send_sample(struct perf_sender *sender, const struct perf_origin *origin,
		     const struct sampled_event *type, u64 period, u32 stack);
int perf_send_switch(struct perf_sender *sender, const struct perf_origin *origin,
		     const struct perf_switch *record);
int perf_send_loss(struct perf_sender *sender, const struct perf_origin *origin, u64 count);

/* For "tracemark info": a record that nothing else is made of. */
void perf_sender_count(struct perf_sender *sender, str_id name);

#endif
