// SPDX-License-Identifier: MIT
#include "record/flight/sweeper.h"

#include "decode/decode.h"

/* Of the recorder's memory: for a root's open spans, for its decoders, and for garbage. */
#define ROOT_SHARE 8
#define GARBAGE_SHARE 16
/* So that the smallest limit still follows an ordinary program. */
#define OPEN_BYTES_MIN (512 << 10)

#define TASK_BYTES (sizeof(struct task) + 4 * sizeof(struct map_slot))
/* A thread still runs for a moment after its exit. */
#define EXIT_NS (100 * NSEC_PER_MSEC)

static size_t bytes_held(const struct sweeper *sweeper)
{
	const struct trace *trace = sweeper->trace;
	size_t bytes = trace->strings.transient_bytes + trace->sites.transient_bytes +
		       trace->stacks.transient_bytes + trace->tasks.latest.count * TASK_BYTES;

	vec_for_each(root, &sweeper->roots)
		bytes += root->open->bytes;
	return bytes;
}

/* A sweep takes as long as what it keeps, so it waits for garbage in proportion. */
bool sweeper_is_due(const struct sweeper *sweeper)
{
	size_t garbage_bytes = max(sweeper->memory_bytes / GARBAGE_SHARE, sweeper->kept_bytes / 4);

	return bytes_held(sweeper) > sweeper->kept_bytes + garbage_bytes;
}

static bool is_in_ring(const struct sweeper *sweeper, const last_use_list *uses, u32 id)
{
	return id < uses->count && uses->items[id] > sweeper->ring->blocks_taken;
}

static void mark_ring(struct sweeper *sweeper)
{
	struct trace *trace = sweeper->trace;

	vec_for_each(id, &trace->strings.transient_ids)
		if (is_in_ring(sweeper, &sweeper->strings, *id))
			trace_mark_string(trace, *id);
	vec_for_each(id, &trace->sites.transient_ids)
		if (is_in_ring(sweeper, &sweeper->sites, *id))
			trace_mark_site(trace, *id);
	vec_for_each(id, &trace->stacks.transient_ids)
		if (is_in_ring(sweeper, &sweeper->stacks, *id))
			strtab_mark(&trace->stacks, *id);
}

void sweeper_run(struct sweeper *sweeper, s64 forgotten_ns)
{
	size_t share_bytes = sweeper->memory_bytes / ROOT_SHARE;
	s64 ended_ns = add_saturating(forgotten_ns, -EXIT_NS);

	mark_ring(sweeper);
	vec_for_each(root, &sweeper->roots) {
		decode_mark(root->decode, share_bytes);
		open_spans_mark(root->open, ended_ns, max(share_bytes, OPEN_BYTES_MIN));
	}
	trace_forget_ended_tasks(sweeper->trace, ended_ns);
	trace_sweep(sweeper->trace);
	sweeper->kept_bytes = bytes_held(sweeper);
}

void sweeper_release(struct sweeper *sweeper)
{
	vec_release(&sweeper->roots);
	vec_release(&sweeper->strings);
	vec_release(&sweeper->sites);
	vec_release(&sweeper->stacks);
}
