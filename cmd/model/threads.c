// SPDX-License-Identifier: MIT
/*
 * What each thread is doing. When an event contradicts the state that we hold,
 * others went missing: the time since the last good one becomes unknown.
 */
#include "model/internal.h"

/* A wake-up this soon after a fence's signal, in the same context, is that fence's doing. */
#define SIGNAL_TO_WAKE_NS (100 * NSEC_PER_USEC)
/* A wake-up this shortly before a thread sleeps has raced with it, and no other will come. */
#define WAKE_RACE_NS (50 * NSEC_PER_USEC)
/* How far a marker that the program stamped itself may be from the kernel's clock. */
#define CLOCK_SKEW_NS (20 * NSEC_PER_USEC)

static inline void forget_wait(struct tracked_thread *thread)
{
	thread->wait_reason = REASON_UNKNOWN;
	thread->wait_stack = 0;
}

void thread_move_to_list(struct tracked_thread *thread, struct thread_list *list)
{
	if (thread->list)
		LIST_REMOVE(thread, link);
	if (list)
		LIST_INSERT_HEAD(list, thread, link);
	thread->list = list;
}

static void thread_end(struct model *model, struct tracked_thread *thread)
{
	thread_tell_held(model, thread);
	spans_abandon(model, thread);
	frames_abandon(model, thread);
	thread->has_exited = true;
	thread->id_until_ns = S64_MIN;
	notify(model, thread_end, &thread->thread);
}

/* Its death is not in the capture, so it ends where it was last seen. */
static void end_unseen(struct model *model, struct tracked_thread *thread)
{
	s64 now = model->now;

	model->now = max(thread->thread.last_ns, thread->thread.accounted_ns);
	thread_end(model, thread);
	thread->thread.state = STATE_UNKNOWN;
	notify(model, state_reset, &thread->thread);
	model->now = now;
}

/* Where there has been no scan, the end of a task is learnt along the way. */
void thread_recheck_id(struct model *model, s32 tid)
{
	struct tracked_thread *thread = map_get(&model->threads_by_tid, (u32)tid, 0);

	if (thread && !thread->has_exited)
		thread->id_until_ns = thread->thread.task->end_ns;
}

/* A thread that is seen after its death, and is no new task, starts afresh. */
struct tracked_thread *thread_add(struct model *model, s32 tid)
{
	struct tracked_thread *thread = map_get(&model->threads_by_tid, (u32)tid, 0);
	const struct task *task = trace_task(model->trace, tid, model->now);

	if (thread && !thread->has_exited)
		end_unseen(model, thread);
	if (!thread || thread->thread.task != task) {
		thread = arena_new(&model->arena, struct tracked_thread);
		thread->thread = (struct thread){ .tid = tid,
						  .index = (u32)model->threads.count,
						  .task = task,
						  .first_ns = model->now,
						  .cpu = NO_CPU };
		map_put(&model->threads_by_tid, (u32)tid, 0, thread);
		vec_push(&model->threads, thread);
	}
	thread->id_until_ns = task->end_ns;
	thread->thread.state = STATE_UNKNOWN;
	thread->thread.accounted_ns = model->now;
	thread->prev_state = PREV_UNKNOWN;
	thread->woken_ns = TIME_UNKNOWN;
	thread->has_exited = thread->in_fence_wait = false;
	thread->next_stack = thread->syscall = 0;
	forget_wait(thread);
	notify(model, state_reset, &thread->thread);
	return thread;
}

void thread_report_interval(struct model *model, struct tracked_thread *thread,
			    const struct state_interval *ending)
{
	struct state_interval interval = ending ? *ending : (struct state_interval){ 0 };

	interval.thread = &thread->thread;
	interval.span = thread->thread.top;
	interval.start_ns = thread->thread.accounted_ns;
	interval.end_ns = model->now;
	interval.state = thread->thread.state;
	interval.prev_state = thread->prev_state;
	interval.cpu = thread->thread.cpu;
	thread_add_reasons(model, thread, &interval);
	thread_tell_held(model, thread);
	if (model->wants_reasons && interval.woken && interval.state == STATE_BLOCKED &&
	    interval.prev_state == PREV_UNINTERRUPTIBLE && !interval.stack)
		thread->held = interval;
	else
		notify(model, interval, &interval);
}

static inline void change_state(struct model *model, struct tracked_thread *thread,
				enum thread_state state)
{
	thread_account_time(model, thread, NULL);
	thread->thread.state = state;
}

void thread_found_running(struct model *model, struct tracked_thread *thread,
			  const struct event *marker)
{
	enum thread_state state = thread->thread.state;

	if (marker->cpu < 0 && state != STATE_UNKNOWN &&
	    (state == STATE_RUNNABLE || model->now - thread->left_cpu_ns < CLOCK_SKEW_NS))
		return;
	/* It may have come and gone many times on the CPU whose events were lost. */
	if (marker->cpu < 0 && model->now < model->blind_until_ns)
		return;
	thread->thread.state = STATE_UNKNOWN;
	change_state(model, thread, STATE_RUNNING);
	if (unlikely(model->frames.tracks_waits))
		lead_in_restart(model, thread, false);
	forget_wait(thread);
	thread->thread.cpu = marker->cpu;
}

static enum thread_state state_off_cpu(const struct tracked_thread *thread)
{
	switch (thread->prev_state) {
	case PREV_RUNNABLE:
		return STATE_RUNNABLE;
	case PREV_DEAD:
	case PREV_UNKNOWN:
		return STATE_UNKNOWN;
	default:
		return thread->in_fence_wait ? STATE_GPU_WAIT : STATE_BLOCKED;
	}
}

static void switch_out(struct model *model, struct tracked_thread *thread,
		       const struct event *event)
{
	if (unlikely(is_waiting(thread))) {
		thread->thread.state = STATE_UNKNOWN;
		forget_wait(thread);
	}
	thread->thread.cpu = event->cpu;
	thread_account_time(model, thread, NULL);
	thread->prev_state = event->sched_switch.prev_state;
	thread->thread.state = state_off_cpu(thread);
	thread->left_cpu_ns = model->now;
	if (thread->prev_state == PREV_RUNNABLE || thread->woken_ns < model->now - WAKE_RACE_NS)
		thread->woken_ns = TIME_UNKNOWN;
	if (unlikely(model->now < model->blind_until_ns))
		thread->thread.state = STATE_UNKNOWN;
	if (unlikely(model->frames.tracks_waits)) {
		cycles_switch_out(model, thread);
		/* Its wake-up may have raced ahead of this switch. */
		if (thread->prev_state != PREV_RUNNABLE)
			lead_in_restart(model, thread, true);
	}
	if (unlikely(thread->prev_state == PREV_DEAD))
		thread_end(model, thread);
}

/* Returns how long it waited since it was woken. */
static s64 switch_in(struct model *model, struct tracked_thread *thread, s32 cpu)
{
	enum thread_state *state = &thread->thread.state;
	s64 woken_ns = thread->woken_ns;

	if (unlikely(*state == STATE_RUNNING))
		*state = STATE_UNKNOWN;
	else if (woken_ns != TIME_UNKNOWN && *state != STATE_UNKNOWN)
		*state = STATE_RUNNABLE;
	if (*state != STATE_RUNNABLE)
		woken_ns = TIME_UNKNOWN;
	/* A preempted thread waited where it was; a woken one is placed after sched_waking. */
	if (woken_ns != TIME_UNKNOWN)
		thread->thread.cpu = cpu;
	if (unlikely(model->frames.tracks_waits))
		cycles_switch_in(model, thread);
	change_state(model, thread, STATE_RUNNING);
	if (unlikely(model->frames.tracks_waits))
		lead_in_resume(model, thread);
	forget_wait(thread);
	thread->thread.cpu = cpu;
	thread->woken_ns = TIME_UNKNOWN;
	return woken_ns == TIME_UNKNOWN ? TIME_UNKNOWN : model->now - woken_ns;
}

static void end_slice(struct model *model, struct cpu *cpu, struct tracked_thread *previous,
		      const struct event *event)
{
	struct tracked_thread *running = cpu->running;

	if (unlikely(running != previous)) {
		if (running && running->thread.state == STATE_RUNNING &&
		    running->thread.cpu == event->cpu) {
			running->thread.state = STATE_UNKNOWN;
			thread_mark_recent(model, running);
			notify(model, state_reset, &running->thread);
		}
		return;
	}
	/* It was seen elsewhere meanwhile, so switches are missing and this is no slice. */
	if (running && unlikely(thread_time(&running->thread, STATE_RUNNING, model->now) -
					cpu->running_before_ns !=
				model->now - cpu->slice.start_ns))
		return;
	cpu->slice.end_ns = model->now;
	cpu->slice.prev_state = event->sched_switch.prev_state;
	if (running) {
		running->thread.on_cpu_ns =
			add_saturating(running->thread.on_cpu_ns, model->now - cpu->slice.start_ns);
		running->thread.switches++;
	}
	notify(model, cpu_slice, &cpu->slice);
}

/* Only now is it known that an earlier gap in this buffer hides scheduler events. */
static out_of_line void note_scheduler_buffer(struct model *model, struct buffer_state *buffer)
{
	model->has_scheduler = buffer->has_scheduler = true;
	if (buffer->has_gap)
		model->blind_until_ns = max(model->blind_until_ns, buffer->lost_until_ns);
}

/* One input may have followed a few threads by themselves, while another saw every switch. */
static inline bool is_superfluous(struct model *model, const struct event *event)
{
	if (unlikely(event->flags & EVENT_INFERRED))
		return model->whole_switches && model->whole_switches != event->buffer + 1U;
	model->whole_switches = event->buffer + 1U;
	return false;
}

void threads_switch(struct model *model, const struct event *event)
{
	s32 next_tid = event->sched_switch.next_tid;
	struct tracked_thread *previous, *next;
	struct cpu *cpu = vec_at(&model->cpus, (size_t)max(event->cpu, 0));
	struct buffer_state *buffer = vec_at(&model->buffers, event->buffer);

	if (is_superfluous(model, event) ||
	    (unlikely(last_switch_repeats(&cpu->last, event)) && cpu->known))
		return;
	if (unlikely(!buffer->has_scheduler))
		note_scheduler_buffer(model, buffer);
	previous = event->tid > 0 ? thread_seen(model, event->tid) : NULL;
	if (cpu->known)
		end_slice(model, cpu, previous, event);
	if (previous)
		switch_out(model, previous, event);
	next = next_tid > 0 ? thread_seen(model, next_tid) : NULL;
	cpu->slice = (struct cpu_slice){
		.cpu = max(event->cpu, 0),
		.thread = next ? &next->thread : NULL,
		.is_partial = event->flags & EVENT_INFERRED,
		.start_ns = model->now,
		.prio = event->sched_switch.next_prio,
		.wake_latency_ns = next ? switch_in(model, next, event->cpu) : TIME_UNKNOWN,
	};
	cpu->running = next;
	cpu->running_before_ns = next ? next->thread.times.ns[STATE_RUNNING] : 0;
	cpu->last = last_switch_of(event);
	cpu->known = true;
	cpu->signalled = false;
	cpu->interrupts = (struct cpu_interrupts){ 0 };
}

/* The CPU's record of the fence whose signal caused this wake-up, or NULL. */
static const struct cpu *waking_signal(const struct model *model, const struct event *wake)
{
	const struct cpu *cpu;

	if (wake->cpu < 0 || (size_t)wake->cpu >= model->cpus.count)
		return NULL;
	cpu = &model->cpus.items[wake->cpu];
	if (!cpu->signalled || model->now - cpu->signal_ns > SIGNAL_TO_WAKE_NS ||
	    cpu->signal_tid != wake->tid ||
	    cpu->signal_in_interrupt != !!(wake->flags & EVENT_IN_INTERRUPT))
		return NULL;
	return cpu;
}

static void find_waker(struct model *model, const struct event *wake, struct state_interval *ending)
{
	bool by_interrupt = wake->flags & EVENT_IN_INTERRUPT;

	/* sched_wakeup may fire on the target's CPU, under whatever runs there: trust it only alone. */
	if (wake->wake.kind == WAKE_WAKEUP && model->has_waking)
		return;
	if (by_interrupt && model->has_interrupts) {
		const struct open_interrupt *interrupt = interrupt_of_wake(model, wake);

		ending->interrupt = interrupt->name;
		ending->wake_source = interrupt->source;
		ending->woken_by_packet = interrupt->is_senders;
	}
	if (wake->tid > 0 && (!by_interrupt || ending->woken_by_packet))
		ending->waker = &thread_seen(model, wake->tid)->thread;
}

static bool may_be_timer(const struct event *wake, const struct state_interval *ending)
{
	return (wake->flags & EVENT_IN_INTERRUPT) &&
	       (ending->wake_source == REASON_TIMER || !ending->interrupt);
}

void threads_wake(struct model *model, const struct event *event)
{
	struct state_interval ending = { .woken = true };
	struct buffer_state *buffer = vec_at(&model->buffers, event->buffer);
	const struct cpu *signal = waking_signal(model, event);
	struct tracked_thread *thread;

	if (unlikely(!buffer->has_scheduler))
		note_scheduler_buffer(model, buffer);
	model->has_waking |= event->wake.kind == WAKE_WAKING;
	if (event->wake.tid <= 0)
		return;
	thread = thread_seen(model, event->wake.tid);
	if (thread->thread.state == STATE_RUNNING)
		thread->woken_ns = event->wake.kind == WAKE_WAKING ? model->now : TIME_UNKNOWN;
	if (thread->thread.state == STATE_RUNNING || thread->thread.state == STATE_RUNNABLE)
		return;
	find_waker(model, event, &ending);
	if (signal && thread->thread.state == STATE_BLOCKED && thread->prev_state != PREV_IDLE &&
	    (signal->signal_in_interrupt || signal->has_job))
		thread->thread.state = STATE_GPU_WAIT;
	if (signal && signal->has_job && thread->thread.state == STATE_GPU_WAIT)
		ending.job = &signal->job;
	if (unlikely(model->frames.tracks_waits) && event->wake.kind != WAKE_NEW)
		cycles_wake(model, thread, may_be_timer(event, &ending));
	thread_account_time(model, thread, &ending);
	if (unlikely(model->frames.tracks_waits))
		lead_in_restart(model, thread, true);
	thread->wait_reason = REASON_UNKNOWN; /* it waits on in the same place, but for a CPU */
	if (model->now < model->blind_until_ns)
		return;
	thread->thread.state = STATE_RUNNABLE;
	thread->woken_ns = model->now;
	if (event->wake.target_cpu >= 0 && event->wake.target_cpu < LIMIT_CPUS)
		thread->thread.cpu = event->wake.target_cpu;
}

/* The scheduler's events are more exact, so this fills in only before the first and after the last. */
void threads_found_asleep(struct model *model, const struct event *event)
{
	struct tracked_thread *thread;

	if (event->tid <= 0)
		return;
	thread = thread_seen(model, event->tid);
	if (thread->thread.state == STATE_RUNNING || thread->thread.state == STATE_RUNNABLE)
		return;
	thread_account_time(model, thread, NULL);
	if (thread->thread.state != STATE_UNKNOWN || model->now < model->blind_until_ns)
		return;
	thread->prev_state = event->asleep.prev_state;
	thread->thread.state = state_off_cpu(thread);
	thread->left_cpu_ns = model->now;
}

static void note_signal(struct model *model, const struct event *event, const struct gpu_job *job)
{
	struct cpu *cpu = vec_at(&model->cpus, (size_t)max(event->cpu, 0));

	/* One completion signals several fences, and not all of them are known as the job's. */
	if (!cpu->signalled || model->now - cpu->signal_ns > SIGNAL_TO_WAKE_NS)
		cpu->has_job = false;
	if (job && job->done_ns != TIME_UNKNOWN) {
		cpu->job = *job;
		cpu->has_job = true;
	}
	cpu->signalled = true;
	cpu->signal_ns = model->now;
	cpu->signal_tid = event->tid;
	cpu->signal_in_interrupt = event->flags & EVENT_IN_INTERRUPT;
}

void threads_gpu(struct model *model, const struct event *event, const struct gpu_job *job)
{
	u8 stage = event->gpu.stage;

	if (stage == GPU_DONE || stage == GPU_FENCE_SIGNALED)
		note_signal(model, event, job);
	else if ((stage == GPU_WAIT_BEGIN || stage == GPU_WAIT_END) && event->tid > 0)
		thread_seen(model, event->tid)->in_fence_wait = stage == GPU_WAIT_BEGIN;
}

static void forget_state(struct model *model, struct tracked_thread *thread)
{
	if (thread->thread.state != STATE_UNKNOWN) {
		change_state(model, thread, STATE_UNKNOWN);
		thread->in_fence_wait = false;
		thread->woken_ns = TIME_UNKNOWN;
	}
	forget_wait(thread);
	thread->syscall = 0;
	thread_move_to_list(thread, NULL);
}

static void forget_cpu(struct model *model, struct cpu *cpu)
{
	cpu->known = false;
	cpu->interrupts = (struct cpu_interrupts){ 0 };
	while (cpu->spared && !LIST_EMPTY(cpu->spared))
		forget_state(model, LIST_FIRST(cpu->spared));
}

static void spare(struct model *model, struct tracked_thread *thread)
{
	struct cpu *cpu = vec_at(&model->cpus, (size_t)thread->thread.cpu);

	cpu->spared = cpu->spared ?: arena_new(&model->arena, struct thread_list);
	thread_move_to_list(thread, cpu->spared);
}

/* While one CPU is unseen, any thread that is not running elsewhere may be running there. */
void threads_lose_track(struct model *model, const struct event *lost)
{
	struct buffer_state *buffer = vec_at(&model->buffers, lost->buffer);
	bool everywhere = lost->cpu < 0;

	if (lost_only_markers(lost))
		return;
	if (everywhere || buffer->has_scheduler) {
		model->blind_until_ns = max(model->blind_until_ns, lost->lost.until_ns);
	} else {
		if (!buffer->has_gap || buffer->lost_until_ns < lost->lost.until_ns)
			buffer->lost_until_ns = lost->lost.until_ns;
		buffer->has_gap = true;
		if (model->has_scheduler)
			return; /* the scheduler is recorded in another buffer */
	}
	if (everywhere)
		vec_for_each(cpu, &model->cpus)
			forget_cpu(model, cpu);
	else if ((size_t)lost->cpu < model->cpus.count)
		forget_cpu(model, &model->cpus.items[lost->cpu]);
	while (!LIST_EMPTY(&model->recent)) {
		struct tracked_thread *each = LIST_FIRST(&model->recent);
		const struct thread *thread = &each->thread;

		if (everywhere || thread->state != STATE_RUNNING || thread->cpu == lost->cpu ||
		    thread->cpu < 0)
			forget_state(model, each);
		else
			spare(model, each);
	}
}
