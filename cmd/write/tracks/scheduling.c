// SPDX-License-Identifier: MIT
#include "write/tracks/scheduling.h"

#define IDLE_PRIO 120

static void put_switch(struct scheduling *scheduling, const struct event *event)
{
	*vec_at(&scheduling->cpus, (size_t)event->cpu) =
		(struct scheduled_cpu){ .seen = true,
					.buffer = event->buffer,
					.previous_tid = event->tid,
					.tid = event->sched_switch.next_tid,
					.prio = event->sched_switch.next_prio,
					.since_ns = event->ts };
	scheduling->put(scheduling, event);
}

static void invent_switch(struct scheduling *scheduling, s32 cpu, s64 ts, s32 tid, s32 prio)
{
	const struct scheduled_cpu *now = &scheduling->cpus.items[cpu];
	struct event event = { .kind = EVENT_SWITCH, .ts = ts, .cpu = cpu, .tid = now->tid };

	event.sched_switch.prev_prio = now->prio;
	event.sched_switch.prev_state = now->tid ? PREV_UNKNOWN : PREV_RUNNABLE;
	event.sched_switch.next_tid = tid;
	event.sched_switch.next_prio = prio;
	put_switch(scheduling, &event);
}

/* Where switches are missing, nobody is charged for the gap: the CPU looks idle. */
static void take_switch(struct scheduling *scheduling, const struct event *event)
{
	const struct scheduled_cpu *cpu = vec_at(&scheduling->cpus, (size_t)event->cpu);

	/* Two instances that both record the scheduler see each switch twice. */
	if (cpu->seen && event->buffer != cpu->buffer && event->tid == cpu->previous_tid &&
	    event->sched_switch.next_tid == cpu->tid)
		return;
	if (cpu->tid && (!cpu->confirmed || cpu->tid != event->tid))
		invent_switch(scheduling, event->cpu, cpu->since_ns, 0, IDLE_PRIO);
	if (cpu->seen && cpu->tid != event->tid)
		invent_switch(scheduling, event->cpu, event->ts, event->tid,
			      event->sched_switch.prev_prio);
	put_switch(scheduling, event);
}

static void take_wake(struct scheduling *scheduling, const struct event *event)
{
	if (event->wake.kind == WAKE_WAKING)
		scheduling->has_waking = true;
	if (event->wake.kind != WAKE_WAKEUP || !scheduling->has_waking)
		scheduling->put(scheduling, event);
}

static void on_event(struct observer *self, const struct event *event)
{
	struct scheduling *scheduling = container_of(self, struct scheduling, observer);

	if (event->cpu < 0 || event->cpu >= LIMIT_CPUS)
		return;
	if (event->kind == EVENT_SWITCH)
		take_switch(scheduling, event);
	else if (event->kind == EVENT_WAKE)
		take_wake(scheduling, event);
}

static void on_cpu_slice(struct observer *self, const struct cpu_slice *slice)
{
	struct scheduling *scheduling = container_of(self, struct scheduling, observer);

	vec_at(&scheduling->cpus, (size_t)slice->cpu)->confirmed = true;
}

void scheduling_observe(struct scheduling *scheduling, struct model *model)
{
	scheduling->observer.event = on_event;
	scheduling->observer.cpu_slice = on_cpu_slice;
	model_observe(model, &scheduling->observer);
}

void scheduling_release(struct scheduling *scheduling)
{
	vec_release(&scheduling->cpus);
}

struct text scheduling_comm(struct trace *trace, s32 tid)
{
	str_id name = tid > 0 ? trace_task(trace, tid)->name : 0;

	if (name)
		return trace_text(trace, name);
	return text_of(tid ? "<...>" : "swapper");
}
