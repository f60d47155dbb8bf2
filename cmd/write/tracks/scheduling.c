// SPDX-License-Identifier: MIT
#include "write/tracks/scheduling.h"

#define IDLE_PRIO 120

static void put_switch(struct scheduling *scheduling, const struct event *event)
{
	*vec_at(&scheduling->cpus, (size_t)event->cpu) =
		(struct scheduled_cpu){ .seen = true,
					.last = last_switch_of(event),
					.prio = event->sched_switch.next_prio,
					.since_ns = event->ts };
	scheduling->put(scheduling, event);
}

static void invent_switch(struct scheduling *scheduling, s32 cpu, s64 ts, s32 tid, s32 prio)
{
	const struct scheduled_cpu *now = &scheduling->cpus.items[cpu];
	struct event event = {
		.kind = EVENT_SWITCH, .ts = ts, .cpu = cpu, .tid = now->last.next_tid
	};

	event.sched_switch.prev_prio = now->prio;
	event.sched_switch.prev_state = now->last.next_tid ? PREV_UNKNOWN : PREV_RUNNABLE;
	event.sched_switch.next_tid = tid;
	event.sched_switch.next_prio = prio;
	put_switch(scheduling, &event);
}

/* Where switches are missing, nobody is charged for the gap: the CPU looks idle. */
static void take_switch(struct scheduling *scheduling, const struct event *event)
{
	const struct scheduled_cpu *cpu = vec_at(&scheduling->cpus, (size_t)event->cpu);

	if (cpu->seen && last_switch_repeats(&cpu->last, event))
		return;
	if (cpu->last.next_tid && (!cpu->confirmed || cpu->last.next_tid != event->tid))
		invent_switch(scheduling, event->cpu, cpu->since_ns, 0, IDLE_PRIO);
	if (cpu->seen && cpu->last.next_tid != event->tid)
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
