/* SPDX-License-Identifier: MIT */
/*
 * Pairs begins with ends, and no more: for the stages that run too long for a model. A frame mark
 * is the end of one span and the begin of the next. Push each EVENT_FIBER too, since it says which
 * stack a thread's blocks are on.
 */
#ifndef ORDER_OPEN_SPANS_H
#define ORDER_OPEN_SPANS_H

#include "base/heap.h"
#include "trace/trace.h"

struct open_begin {
	struct event *copy; /* or NULL */
	s64 sequence, start_ns;
	u64 id;
	u64 fiber; /* with scope, what the thread ran then; of a switch, from then on */
	s32 scope;
	str_id name;
	u32 bytes; /* what it costs */
	bool wanted;
};

/* Set trace in a zeroed one. */
struct open_spans {
	struct trace *trace;
	struct map blocks; /* a struct span_stack by tid */
	struct map fibers; /* the same by process and fiber */
	struct map async; /* the same by async_key() and id */
	struct map frames; /* by tid (on a fiber, process) and set, one with the last mark */
	struct map switches; /* by tid, one that holds the last EVENT_FIBER */
	s64 sequence;
	size_t bytes;
	bool has_thinned;
};

enum begin_use { BEGIN_UNWANTED, BEGIN_WANTED, BEGIN_COPIED /* and wanted */ };

void open_spans_push(struct open_spans *spans, const struct event *begin, enum begin_use use);

/* Closes a span and all within it. Returns false if it is not open. *out has no copy. */
bool open_spans_pop(struct open_spans *spans, const struct event *end, struct open_begin *out);

/* Makes the EVENT_FIBER that an edge needs before it. False if its thread has never switched. */
bool open_spans_fiber_of(struct open_spans *spans, const struct event *edge, struct event *out);

/*
 * Moves the copies of the spans that are open at ts to a heap, by time and sequence, with the
 * switches that put each on its fiber.
 */
void open_spans_take_copies(struct open_spans *spans, s64 ts, heap_t *heap);

/*
 * Before trace_sweep(): marks what the spans refer to. It first forgets those of threads that
 * ended before ended_ns, and then, with a warning, as many as it takes to fit limit_bytes.
 */
void open_spans_mark(struct open_spans *spans, s64 ended_ns, size_t limit_bytes);
void open_spans_release(struct open_spans *spans);

#endif
