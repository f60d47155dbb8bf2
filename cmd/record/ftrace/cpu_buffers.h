/* SPDX-License-Identifier: MIT */
/* Reads an instance's per-CPU buffers, while they are being written, as one stream. */
#ifndef RECORD_FTRACE_CPU_BUFFERS_H
#define RECORD_FTRACE_CPU_BUFFERS_H

#include "record/ftrace/instance.h"
#include "trace/trace.h"

struct cpu_buffers;

/* instance and err must outlive the buffers. */
int buffers_open(struct instance *instance, struct kernel *kernel, struct cpu_buffers **out,
		 struct error *err);
void buffers_close(struct cpu_buffers *buffers);

/* Throws away what the buffers held before tracing was turned on. */
void buffers_skip_old(struct cpu_buffers *buffers);

/* Starts a round: looks again at the CPUs that had nothing left. */
int buffers_refill(struct cpu_buffers *buffers, struct sink *sink);

/* Sends the round's records, and losses, up to until_ns. Cheap when there are none. */
int buffers_send(struct cpu_buffers *buffers, s64 until_ns, struct sink *sink);

/* The time of the next record of this round; S64_MAX if there is none. */
s64 buffers_next_ns(const struct cpu_buffers *buffers);

/* After the last round: sends the losses that no sub-buffer told of. */
int buffers_finish(struct cpu_buffers *buffers, struct sink *sink);

#endif
