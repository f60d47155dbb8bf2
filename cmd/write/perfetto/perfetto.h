/* SPDX-License-Identifier: MIT */
/* The parts of a Perfetto trace. Each writes whole packets, so they can share a file. */
#ifndef WRITE_PERFETTO_PERFETTO_H
#define WRITE_PERFETTO_PERFETTO_H

#include <stdio.h>

#include "model/model.h"

#define PERFETTO_CPUS 1024

/* Each observes the model, adds shift_ns to every time, and writes the rest when closed. */
struct perfetto_samples *perfetto_samples_open(struct model *model, s64 shift_ns, FILE *out);
void perfetto_samples_close(struct perfetto_samples *writer);

struct perfetto_tracks *perfetto_tracks_open(struct model *model, s64 shift_ns, FILE *out,
					     struct perfetto_samples *samples);
void perfetto_tracks_close(struct perfetto_tracks *writer);

struct perfetto_sched *perfetto_sched_open(struct model *model, s64 shift_ns, FILE *out);
void perfetto_sched_close(struct perfetto_sched *writer);

/* The iid of the call stack of a sample or a wait in a block, or in NULL; written if it is new. */
u64 perfetto_callstack(struct perfetto_samples *writer, u32 stack, bool is_wait,
		       const struct span *block);

/*
 * When to describe a thread, for Perfetto to take its id and its process's for the right ones.
 * TIME_UNKNOWN if any time will do.
 */
s64 perfetto_task_time(struct trace *trace, const struct task *task);

#endif
