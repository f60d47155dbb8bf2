// SPDX-License-Identifier: MIT
/*
 * Which handler or softirq each CPU is in: whose time it takes, and on whose behalf it wakes
 * a thread. A packet for the loopback device is delivered in a softirq, but one that the
 * sender raised itself and runs before its system call returns.
 */
#include "model/internal.h"

#define RAISED_BY_DEVICE (-1)

static struct cpu_interrupts *interrupts_of(struct model *model, s32 cpu)
{
	return &vec_at(&model->cpus, (size_t)max(cpu, 0))->interrupts;
}

static void note_raise(struct cpu_interrupts *cpu, const struct event *event)
{
	bool by_thread = !(event->flags & EVENT_IN_INTERRUPT) ||
			 (cpu->soft.is_senders && !event->interrupt.in_hardirq);

	cpu->packet_sender =
		by_thread && cpu->packet_sender != RAISED_BY_DEVICE ? event->tid : RAISED_BY_DEVICE;
}

static void enter(struct model *model, struct cpu_interrupts *cpu, const struct event *event)
{
	struct open_interrupt open = { event->name, event->interrupt.source, model->now };

	if (!event->interrupt.is_soft) {
		cpu->hard = open;
		cpu->soft.is_senders &= open.source != REASON_DEVICE; /* it may add its packets */
		return;
	}
	if (open.source == REASON_NETWORK) {
		open.is_senders = event->tid > 0 && cpu->packet_sender == event->tid;
		cpu->packet_sender = 0;
	}
	cpu->soft = open;
}

static void account_until(struct model *model, struct tracked_thread *thread, s64 end_ns,
			  const struct open_interrupt *in)
{
	s64 now = model->now;

	model->now = end_ns;
	thread_account_time(model, thread,
			    &(struct state_interval){ .interrupt = in->is_senders ? 0 : in->name });
	model->now = now;
}

/* Time is taken from the thread only at the exit, since a capture may have entries alone. */
static void leave(struct model *model, struct cpu_interrupts *cpu, const struct event *event)
{
	struct open_interrupt *open = event->interrupt.is_soft ? &cpu->soft : &cpu->hard;
	struct open_interrupt ended = *open;
	struct thread *thread = model->wants_reasons ? model_thread(model, event->tid) : NULL;

	*open = (struct open_interrupt){ 0 };
	model->has_handlers |= !event->interrupt.is_soft;
	if (!ended.name || ended.is_senders)
		return;
	if (!interrupt_on_cpu(model, event->cpu) && event->cpu >= 0)
		notify(model, interrupt,
		       &(struct cpu_interrupt){ event->cpu, ended.name, ended.start_ns,
						model->now });
	if (!thread || thread->state != STATE_RUNNING)
		return;
	account_until(model, tracked(thread), ended.start_ns, &cpu->soft);
	account_until(model, tracked(thread), model->now, &ended);
}

void interrupts_take(struct model *model, const struct event *event)
{
	struct cpu_interrupts *cpu = interrupts_of(model, event->cpu);

	model->has_interrupts = true;
	if (event->interrupt.edge == INTERRUPT_RAISE)
		note_raise(cpu, event);
	else if (event->interrupt.edge == INTERRUPT_ENTER)
		enter(model, cpu, event);
	else
		leave(model, cpu, event);
}

const struct open_interrupt *interrupt_of_wake(struct model *model, const struct event *wake)
{
	/* The x86 timer has no handler event, and little else that has none wakes a thread. */
	static const struct open_interrupt timer = { .source = REASON_TIMER }, unknown;
	const struct cpu_interrupts *cpu = interrupts_of(model, wake->cpu);

	if (!wake->wake.in_hardirq)
		return &cpu->soft;
	if (!model->has_handlers)
		return &unknown;
	if (cpu->hard.name)
		return &cpu->hard;
	/* Nor has the interrupt between CPUs, in which sched_wakeup fires for another CPU's waker. */
	return wake->wake.kind == WAKE_WAKING ? &timer : &unknown;
}

str_id interrupt_on_cpu(struct model *model, s32 cpu)
{
	const struct open_interrupt *soft = &interrupts_of(model, cpu)->soft;

	return cpu < 0 || soft->is_senders ? 0 : soft->name;
}

/* Whose time an open interrupt takes is known only at its exit. */
static s64 uninterrupted_until(struct model *model, s32 cpu)
{
	const struct cpu_interrupts *open = interrupts_of(model, cpu);

	if (cpu < 0 || (!open->soft.name && !open->hard.name))
		return model->now;
	return open->soft.name ? open->soft.start_ns : open->hard.start_ns;
}

void model_account_running(struct model *model)
{
	vec_for_each(each, &model->threads) {
		const struct thread *thread = &(*each)->thread;

		if (!(*each)->has_exited &&
		    (thread->state == STATE_RUNNING || !model->has_scheduler))
			account_until(model, *each, uninterrupted_until(model, thread->cpu),
				      &(struct open_interrupt){ 0 });
	}
}
