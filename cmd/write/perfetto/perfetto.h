/* SPDX-License-Identifier: MIT */
/* The two halves of a Perfetto trace. Each writes whole packets, so they can share a file. */
#ifndef WRITE_PERFETTO_PERFETTO_H
#define WRITE_PERFETTO_PERFETTO_H

#include <stdio.h>

#include "model/model.h"

/* Both observe the model, add shift_ns to every time, and write the rest when closed. */
struct perfetto_tracks *perfetto_tracks_open(struct model *model, s64 shift_ns, FILE *out);
void perfetto_tracks_close(struct perfetto_tracks *writer);

struct perfetto_sched *perfetto_sched_open(struct model *model, s64 shift_ns, FILE *out);
void perfetto_sched_close(struct perfetto_sched *writer);

/*
 * When to describe a thread, for Perfetto to take its id and its process's for the right ones.
 * TIME_UNKNOWN if any time will do.
 */
s64 perfetto_task_time(struct trace *trace, const struct task *task);

#endif
