/* SPDX-License-Identifier: MIT */
/*
 * The scan learns of threads in the order of the input. If that was too far from the order of
 * time to tell apart the threads that shared an id, this learns of them from a replay.
 */
#ifndef ORDER_LEARN_TASKS_H
#define ORDER_LEARN_TASKS_H

#include "base/error.h"
#include "trace/trace.h"

/* Forgets the trace's tasks. The sink takes an ordered stream with its raw events. */
struct sink *learn_tasks_open(struct trace *trace, struct error *err);
void learn_tasks_close(struct sink *sink);

#endif
