// SPDX-License-Identifier: MIT
#include "order/cpu_conflict.h"

#include "base/units.h"

/* How far apart two recordings of one machine may put the same switch. */
#define SAME_SWITCH_NS (50 * NSEC_PER_USEC)

/* From one switch of an input to its next on that CPU. */
struct input_slice {
	const struct member *input;
	s32 tid; /* 0 for idle, or if it is not known */
	s64 start_ns, end_ns;
};

/* earlier ended first. */
static bool conflict(const struct input_slice *earlier, const struct input_slice *later)
{
	return earlier->tid && earlier->input != later->input && earlier->tid != later->tid &&
	       earlier->end_ns - max(earlier->start_ns, later->start_ns) > SAME_SWITCH_NS;
}

static void end_slice(struct cpu_conflicts *conflicts, s32 cpu, const struct input_slice *slice)
{
	struct input_slice *other = vec_at(&conflicts->ended, (size_t)cpu);

	conflicts->found = conflict(other, slice);
	if (conflicts->found)
		trace_warn(
			slice->input->source.trace,
			"%s and %s cannot be from one machine, unless an offset is wrong or switches were filtered out: they put threads %d and %d on CPU %d at once, at %s. The figures of CPUs and of thread states are not to be trusted",
			other->input->input.name, slice->input->input.name, other->tid, slice->tid,
			cpu, format_timestamp(max(other->start_ns, slice->start_ns)).text);
	*other = *slice;
}

void cpu_conflicts_put(struct cpu_conflicts *conflicts, const struct member *input,
		       const struct event *event)
{
	struct input_slice *slice;

	if (conflicts->found || event->cpu < 0 || (event->flags & EVENT_INFERRED))
		return;
	slice = map_get_or_new(&conflicts->running, (uintptr_t)input, (u64)event->cpu,
			       sizeof(*slice));
	if (event->kind == EVENT_LOST) {
		slice->tid = 0;
		return;
	}
	slice->end_ns = event->ts;
	if (slice->tid > 0 && slice->tid == event->tid)
		end_slice(conflicts, event->cpu, slice);
	*slice = (struct input_slice){ input, event->sched_switch.next_tid, event->ts };
}

void cpu_conflicts_release(struct cpu_conflicts *conflicts)
{
	map_release(&conflicts->running, free);
	vec_release(&conflicts->ended);
}
