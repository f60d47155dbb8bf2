// SPDX-License-Identifier: MIT
#include "model/locks.h"

#include "base/alloc.h"

/* A program may have a lock in each of millions of objects; idle ones beyond this are forgotten. */
#define IDLE_LOCKS_MAX 4096

struct holder {
	const struct thread *thread;
	s64 since_ns;
	str_id block; /* in which it took the lock */
	u32 depth;
	bool shared;
};

LIST_HEAD(waiter_list, waiter);

struct waiter {
	struct lock_state *lock;
	struct waiter_list *list; /* the lock's waiters or its sleepers */
	LIST_ENTRY(waiter) in_lock, in_thread;
	const struct thread *thread;
	str_id block;
	s64 since_ns;
	struct blame_mark mark;
	VEC(struct lock_blame) own; /* what it held itself, as of a recursive lock */
};

struct lock_state {
	struct lock_id id;
	struct lock_tracker *tracker;
	VEC(struct holder) holders;
	struct waiter_list waiters;
	struct waiter_list sleepers; /* in a condition wait */
	struct blame_log log;
	s64 accounted_ns; /* the log goes up to here */
	size_t contended_index;
};

static str_id block_of(const struct span *span)
{
	return span ? span->name : 0;
}

static struct holder *holder_find(struct lock_state *lock, const struct thread *thread)
{
	vec_for_each(holder, &lock->holders)
		if (holder->thread == thread)
			return holder;
	return NULL;
}

static struct waiter *waiter_find(const struct lock_tracker *tracker,
				  const struct waiter_list *list, const struct thread *thread)
{
	return LIST_EMPTY(list) ? NULL : map_get(&tracker->waiters, (uintptr_t)list, thread->index);
}

static struct waiter *waiter_add(struct lock_state *lock, struct waiter_list *list,
				 const struct thread *thread, s64 now)
{
	struct waiter_list *of_thread = map_get_or_new(&lock->tracker->waits_by_thread,
						       thread->index, 0, sizeof(*of_thread));
	struct waiter *waiter = xmalloc(sizeof(*waiter));

	*waiter = (struct waiter){ lock, list, .thread = thread, .block = block_of(thread->top),
				   .since_ns = now };
	LIST_INSERT_HEAD(list, waiter, in_lock);
	LIST_INSERT_HEAD(of_thread, waiter, in_thread);
	map_put(&lock->tracker->waiters, (uintptr_t)list, thread->index, waiter);
	return waiter;
}

static void waiter_free(void *value)
{
	struct waiter *waiter = value;

	vec_release(&waiter->own);
	free(waiter);
}

static void waiter_remove(struct lock_tracker *tracker, struct waiter *waiter)
{
	LIST_REMOVE(waiter, in_lock);
	LIST_REMOVE(waiter, in_thread);
	waiter_free(map_remove(&tracker->waiters, (uintptr_t)waiter->list, waiter->thread->index));
}

static void note_own_hold(struct waiter *waiter, struct lock_blame more)
{
	if (waiter->own.count && vec_last(&waiter->own).block == more.block)
		vec_last(&waiter->own).ns += more.ns;
	else
		vec_push(&waiter->own, more);
}

/* Blames the holders for the time up to now. moved, unless NULL, spent that time in former. */
static void settle(struct lock_state *lock, s64 now, const struct thread *moved,
		   const struct span *former)
{
	s64 ns = now - lock->accounted_ns;

	if (ns <= 0)
		return;
	lock->accounted_ns = now;
	if (LIST_EMPTY(&lock->waiters))
		return;
	vec_for_each(holder, &lock->holders) {
		const struct thread *thread = holder->thread;
		struct waiter *waiter = waiter_find(lock->tracker, &lock->waiters, thread);
		struct lock_blame blame = { thread,
					    block_of(thread == moved ? former : thread->top) ?:
						    holder->block,
					    ns };

		blame_log_add(&lock->log, blame);
		if (waiter)
			note_own_hold(waiter, blame);
	}
}

static void on_charge(struct blame_log *log, const struct lock_blame *blame)
{
	struct lock_state *lock = container_of(log, struct lock_state, log);

	if (lock->tracker->blamed)
		lock->tracker->blamed(lock->tracker, &lock->id, blame);
}

static struct lock_wait wait_of(const struct waiter *waiter, s64 now, enum wait_result result)
{
	return (struct lock_wait){ .lock = waiter->lock->id,
				   .waiter = waiter->thread,
				   .block = waiter->block,
				   .start_ns = waiter->since_ns,
				   .end_ns = now,
				   .result = result };
}

static void wait_begin(struct lock_tracker *tracker, struct lock_state *lock,
		       const struct thread *thread, s64 now)
{
	if (waiter_find(tracker, &lock->waiters, thread))
		return;
	if (LIST_EMPTY(&lock->waiters)) {
		lock->contended_index = tracker->contended.count;
		vec_push(&tracker->contended, lock);
	}
	blame_log_begin_wait(&lock->log, &waiter_add(lock, &lock->waiters, thread, now)->mark);
}

static void end_contention(struct lock_tracker *tracker, const struct lock_state *lock)
{
	struct lock_state *last = tracker->contended.items[--tracker->contended.count];

	tracker->contended.items[lock->contended_index] = last;
	last->contended_index = lock->contended_index;
}

/* The log charges every holder, but a thread does not keep itself waiting. */
static void refund_own_holds(const struct waiter *waiter)
{
	vec_for_each(own, &waiter->own)
		on_charge(&waiter->lock->log,
			  &(struct lock_blame){ own->thread, own->block, -own->ns });
}

static void wait_end(struct lock_tracker *tracker, struct waiter *waiter, s64 now,
		     enum wait_result result)
{
	struct lock_state *lock = waiter->lock;
	struct lock_blame worst = blame_log_worst(&lock->log, &waiter->mark, waiter->thread);
	struct lock_wait wait = wait_of(waiter, now, result);
	bool counted;

	wait.holder = worst.thread ? &worst : NULL;
	if (tracker->waited)
		tracker->waited(tracker, &wait);
	counted = wait.holder && tracker->counts && tracker->counts(tracker, &wait);
	if (counted)
		refund_own_holds(waiter);
	blame_log_end_wait(&lock->log, &waiter->mark, counted);
	waiter_remove(tracker, waiter);
	if (LIST_EMPTY(&lock->waiters))
		end_contention(tracker, lock);
}

static void sleep_end(struct lock_tracker *tracker, struct waiter *sleeper, s64 now,
		      enum wait_result result)
{
	struct lock_wait wait = wait_of(sleeper, now, result);

	if (tracker->slept)
		tracker->slept(tracker, &wait);
	waiter_remove(tracker, sleeper);
}

static void hold_end(struct lock_tracker *tracker, struct lock_state *lock, struct holder *holder,
		     s64 now, bool unfinished)
{
	struct lock_hold hold = { .lock = lock->id,
				  .thread = holder->thread,
				  .start_ns = holder->since_ns,
				  .end_ns = now,
				  .shared = holder->shared,
				  .unfinished = unfinished };

	if (unfinished)
		hold.end_ns = max(hold.start_ns, min(now, holder->thread->last_ns));
	if (tracker->held)
		tracker->held(tracker, &hold);
	*holder = lock->holders.items[--lock->holders.count];
}

static void acquire(struct lock_tracker *tracker, struct lock_state *lock,
		    const struct thread *thread, s64 now, bool shared)
{
	struct waiter *waiter = waiter_find(tracker, &lock->waiters, thread);
	struct holder *holder = holder_find(lock, thread);

	if (waiter)
		wait_end(tracker, waiter, now, WAIT_ACQUIRED);
	if (holder) {
		holder->depth++;
		return;
	}
	/* Holders that this one excludes have died, or their releases were lost. */
	while (lock->holders.count && !(shared && lock->holders.items[0].shared))
		hold_end(tracker, lock, &lock->holders.items[0], now, true);
	vec_push(&lock->holders, (struct holder){ thread, now, block_of(thread->top), 1, shared });
}

static void release(struct lock_tracker *tracker, struct lock_state *lock,
		    const struct thread *thread, s64 now)
{
	struct holder *holder = holder_find(lock, thread);

	/* Some kinds of lock may be released on another thread than took them. */
	if (!holder && lock->holders.count == 1 && !lock->holders.items[0].shared)
		holder = &lock->holders.items[0];
	if (holder && !--holder->depth)
		hold_end(tracker, lock, holder, now, false);
}

static void give_up(struct lock_tracker *tracker, struct lock_state *lock,
		    const struct thread *thread, s64 now)
{
	struct waiter *waiter = waiter_find(tracker, &lock->waiters, thread);
	struct lock_wait attempt = {
		lock->id, thread, block_of(thread->top), now, now, WAIT_GAVE_UP
	};

	if (waiter)
		wait_end(tracker, waiter, now, WAIT_GAVE_UP);
	else if (tracker->refused)
		tracker->refused(tracker, &attempt);
}

static void fall_asleep(struct lock_tracker *tracker, struct lock_state *lock,
			const struct thread *thread, s64 now)
{
	struct holder *holder = holder_find(lock, thread);

	if (holder)
		hold_end(tracker, lock, holder, now, false);
	if (!waiter_find(tracker, &lock->sleepers, thread))
		waiter_add(lock, &lock->sleepers, thread, now);
}

static void wake_up(struct lock_tracker *tracker, struct lock_state *lock,
		    const struct thread *thread, s64 now)
{
	struct waiter *sleeper = waiter_find(tracker, &lock->sleepers, thread);

	if (sleeper)
		sleep_end(tracker, sleeper, now, WAIT_ACQUIRED);
	acquire(tracker, lock, thread, now, false);
}

static void lock_free(void *value)
{
	struct lock_state *lock = value;

	blame_log_release(&lock->log);
	vec_release(&lock->holders);
	free(lock);
}

static void apply(struct lock_tracker *tracker, struct lock_state *lock,
		  const struct thread *thread, const struct event *event)
{
	switch (event->lock.op) {
	case LOCK_WAIT:
		wait_begin(tracker, lock, thread, event->ts);
		break;
	case LOCK_ACQUIRED:
		acquire(tracker, lock, thread, event->ts, event->lock.shared);
		break;
	case LOCK_RELEASED:
		release(tracker, lock, thread, event->ts);
		break;
	case LOCK_GAVE_UP:
		give_up(tracker, lock, thread, event->ts);
		break;
	case LOCK_COND_WAIT:
		fall_asleep(tracker, lock, thread, event->ts);
		break;
	case LOCK_COND_WOKEN:
		wake_up(tracker, lock, thread, event->ts);
		break;
	}
}

static void abandon_wait(struct lock_tracker *tracker, struct waiter *waiter)
{
	struct lock_state *lock = waiter->lock;
	/* A death that was not seen is put back to before the lock's last event. */
	s64 now = max(model_now(tracker->observer.model), lock->accounted_ns);

	if (waiter->list == &lock->sleepers) {
		sleep_end(tracker, waiter, now, WAIT_UNFINISHED);
		return;
	}
	settle(lock, now, NULL, NULL);
	wait_end(tracker, waiter, now, WAIT_UNFINISHED);
}

static void abandon_waits(struct lock_tracker *tracker, struct waiter_list *of_thread)
{
	struct waiter *waiter = of_thread ? LIST_FIRST(of_thread) : NULL, *next;

	for (; waiter; waiter = next) {
		next = LIST_NEXT(waiter, in_thread);
		abandon_wait(tracker, waiter);
	}
}

/* It waits no more. What it holds stays held, and it is to blame for that. */
static void on_thread_end(struct observer *self, const struct thread *thread)
{
	struct lock_tracker *tracker = container_of(self, struct lock_tracker, observer);

	abandon_waits(tracker, map_get(&tracker->waits_by_thread, thread->index, 0));
}

static void open_gap(struct lock_tracker *tracker, const struct event *lost)
{
	if (!lost->lost.count)
		return;
	if (!tracker->in_gap || lost->lost.until_ns > tracker->gap_end_ns)
		tracker->gap_end_ns = lost->lost.until_ns;
	tracker->in_gap = true;
}

/* A wait or a hold whose end may have been lost would otherwise seem to go on and on. */
static void close_gap(struct lock_tracker *tracker)
{
	tracker->in_gap = false;
	tracker->contended.count = 0;
	map_release(&tracker->waiters, waiter_free);
	map_release(&tracker->waits_by_thread, free);
	map_release(&tracker->locks, lock_free);
}

static void take_lock_event(struct lock_tracker *tracker, const struct event *event)
{
	const struct thread *thread = model_thread(tracker->observer.model, event->tid);
	struct lock_state *lock;
	const struct task *process;

	if (!thread)
		return;
	if (tracker->in_gap && event->ts >= tracker->gap_end_ns)
		close_gap(tracker);
	process = trace_process(model_trace(tracker->observer.model), thread->task);
	lock = map_get(&tracker->locks, task_key(process), event->lock.address);
	if (!lock) {
		lock = map_get_or_new(&tracker->locks, task_key(process), event->lock.address,
				      sizeof(*lock));
		lock->id = (struct lock_id){ process, event->lock.address };
		lock->tracker = tracker;
		lock->accounted_ns = event->ts;
		blame_log_init(&lock->log, on_charge);
	}
	/* A macro's name, which comes with a site, is better than that of a variable. */
	if (event->name && (event->site || !lock->id.name))
		lock->id.name = event->name;
	if (event->site && (event->lock.op == LOCK_WAIT || event->lock.op == LOCK_COND_WAIT))
		lock->id.site = event->site;

	settle(lock, event->ts, NULL, NULL);
	apply(tracker, lock, thread, event);

	if (tracker->locks.count > IDLE_LOCKS_MAX && !lock->holders.count &&
	    LIST_EMPTY(&lock->waiters) && LIST_EMPTY(&lock->sleepers))
		lock_free(map_remove(&tracker->locks, task_key(process), event->lock.address));
}

static void on_event(struct observer *self, const struct event *event)
{
	struct lock_tracker *tracker = container_of(self, struct lock_tracker, observer);

	if (event->kind == EVENT_LOCK)
		take_lock_event(tracker, event);
	else if (event->kind == EVENT_LOST)
		open_gap(tracker, event);
}

/* The thread's innermost block changes at now; it was former. */
static void block_changed(struct observer *self, const struct thread *thread, s64 now,
			  const struct span *former)
{
	struct lock_tracker *tracker = container_of(self, struct lock_tracker, observer);

	vec_for_each(lock, &tracker->contended)
		if (holder_find(*lock, thread))
			settle(*lock, now, thread, former);
}

static void on_span_begin(struct observer *self, const struct span *span)
{
	if (!(span->flags & SPAN_OVERLAPS))
		block_changed(self, span->thread, span->start_ns,
			      span->parent ?: span->thread->own_top);
}

static void on_span_end(struct observer *self, const struct span *span)
{
	if (!(span->flags & SPAN_OVERLAPS))
		block_changed(self, span->end_thread, span->end_ns, span);
}

static void on_fiber_switch(struct observer *self, const struct fiber_switch *change)
{
	block_changed(self, change->thread, model_now(self->model), change->former);
}

void lock_tracker_observe(struct lock_tracker *tracker, struct model *model)
{
	tracker->observer.event = on_event;
	tracker->observer.thread_end = on_thread_end;
	tracker->observer.span_begin = on_span_begin;
	tracker->observer.span_end = on_span_end;
	tracker->observer.fiber_switch = on_fiber_switch;
	model_observe(model, &tracker->observer);
}

void lock_tracker_finish(struct lock_tracker *tracker)
{
	s64 now = model_now(tracker->observer.model);

	if (tracker->in_gap)
		close_gap(tracker);
	map_for_each(slot, &tracker->waits_by_thread)
		abandon_waits(tracker, slot->value);
	map_for_each(slot, &tracker->locks) {
		struct lock_state *lock = slot->value;

		while (lock->holders.count)
			hold_end(tracker, lock, &lock->holders.items[0], now, true);
	}
}

void lock_tracker_release(struct lock_tracker *tracker)
{
	tracker->blamed = NULL; /* the run may have failed, and its figures be gone */
	close_gap(tracker);
	vec_release(&tracker->contended);
}

str_id lock_title(struct trace *trace, const struct lock_id *lock)
{
	str_id function = lock->site ? trace_site(trace, lock->site).function : 0, id;
	struct buf title = { 0 };

	if (lock->name)
		return lock->name;
	buf_printf(&title, "%#llx", lock->address);
	if (function)
		buf_printf(&title, " in %s", trace_string(trace, function));
	id = trace_intern(trace, buf_text(&title));
	buf_release(&title);
	return id;
}
