// SPDX-License-Identifier: MIT
#include "model/locks.h"

/* A program may have a lock in each of millions of objects; idle ones beyond this are forgotten. */
#define IDLE_LOCKS_MAX 4096
/* Of the holders and blocks that one wait meets, the first so many are told apart. */
#define BLAMES_MAX 256

struct holder {
	const struct thread *thread;
	s64 since_ns;
	str_id block; /* in which it took the lock */
	u32 depth;
	bool shared;
};

struct waiter {
	const struct thread *thread;
	str_id block;
	s64 since_ns;
	VEC(struct lock_blame) blames;
};

typedef VEC(struct waiter) waiter_list;

struct lock_state {
	struct lock_id id;
	VEC(struct holder) holders;
	waiter_list waiters;
	waiter_list sleepers; /* in a condition wait */
	s64 accounted_ns; /* the waiters' blames go up to here */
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

static struct waiter *waiter_find(waiter_list *waiters, const struct thread *thread)
{
	vec_for_each(waiter, waiters)
		if (waiter->thread == thread)
			return waiter;
	return NULL;
}

static void blame(struct waiter *waiter, struct lock_blame more)
{
	vec_for_each(known, &waiter->blames) {
		if (known->thread == more.thread && known->block == more.block) {
			known->ns += more.ns;
			return;
		}
	}
	if (waiter->blames.count < BLAMES_MAX)
		vec_push(&waiter->blames, more);
}

/* Blames the holders for the time up to now. moved, unless NULL, spent that time in former. */
static void settle(struct lock_state *lock, s64 now, const struct thread *moved,
		   const struct span *former)
{
	s64 ns = now - lock->accounted_ns;

	if (ns <= 0)
		return;
	lock->accounted_ns = now;
	vec_for_each(waiter, &lock->waiters) {
		vec_for_each(holder, &lock->holders) {
			const struct thread *thread = holder->thread;
			str_id block =
				block_of(thread == moved ? former : thread->top) ?: holder->block;

			if (thread != waiter->thread)
				blame(waiter, (struct lock_blame){ thread, block, ns });
		}
	}
}

static struct lock_wait wait_of(const struct lock_state *lock, struct waiter *waiter, s64 now,
				enum wait_result result)
{
	struct lock_wait wait = { .lock = lock->id,
				  .waiter = waiter->thread,
				  .block = waiter->block,
				  .start_ns = waiter->since_ns,
				  .end_ns = now,
				  .result = result,
				  .blames = waiter->blames.items,
				  .blame_count = waiter->blames.count };

	vec_for_each(share, &waiter->blames)
		if (!wait.holder || share->ns > wait.holder->ns)
			wait.holder = share;
	return wait;
}

static struct waiter waiter_of(const struct thread *thread, s64 now)
{
	return (struct waiter){ .thread = thread, .block = block_of(thread->top), .since_ns = now };
}

static void wait_begin(struct lock_tracker *tracker, struct lock_state *lock,
		       const struct thread *thread, s64 now)
{
	if (waiter_find(&lock->waiters, thread))
		return;
	if (!lock->waiters.count)
		vec_push(&tracker->contended, lock);
	vec_push(&lock->waiters, waiter_of(thread, now));
}

static void wait_end(struct lock_tracker *tracker, struct lock_state *lock, struct waiter *waiter,
		     s64 now, enum wait_result result)
{
	struct lock_wait wait = wait_of(lock, waiter, now, result);

	if (tracker->waited)
		tracker->waited(tracker, &wait);
	vec_release(&waiter->blames);
	*waiter = lock->waiters.items[--lock->waiters.count];
	if (lock->waiters.count)
		return;
	vec_for_each(contended, &tracker->contended)
		if (*contended == lock)
			*contended = tracker->contended.items[--tracker->contended.count];
}

static void sleep_end(struct lock_tracker *tracker, struct lock_state *lock, struct waiter *sleeper,
		      s64 now, enum wait_result result)
{
	struct lock_wait wait = wait_of(lock, sleeper, now, result);

	if (tracker->slept)
		tracker->slept(tracker, &wait);
	*sleeper = lock->sleepers.items[--lock->sleepers.count];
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
	struct waiter *waiter = waiter_find(&lock->waiters, thread);
	struct holder *holder = holder_find(lock, thread);

	if (waiter)
		wait_end(tracker, lock, waiter, now, WAIT_ACQUIRED);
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
	struct waiter *waiter = waiter_find(&lock->waiters, thread);
	struct waiter trier = waiter_of(thread, now);
	struct lock_wait attempt = wait_of(lock, &trier, now, WAIT_GAVE_UP);

	if (waiter)
		wait_end(tracker, lock, waiter, now, WAIT_GAVE_UP);
	else if (tracker->refused)
		tracker->refused(tracker, &attempt);
}

static void fall_asleep(struct lock_tracker *tracker, struct lock_state *lock,
			const struct thread *thread, s64 now)
{
	struct holder *holder = holder_find(lock, thread);

	if (holder)
		hold_end(tracker, lock, holder, now, false);
	if (!waiter_find(&lock->sleepers, thread))
		vec_push(&lock->sleepers, waiter_of(thread, now));
}

static void wake_up(struct lock_tracker *tracker, struct lock_state *lock,
		    const struct thread *thread, s64 now)
{
	struct waiter *sleeper = waiter_find(&lock->sleepers, thread);

	if (sleeper)
		sleep_end(tracker, lock, sleeper, now, WAIT_ACQUIRED);
	acquire(tracker, lock, thread, now, false);
}

static void lock_free(void *value)
{
	struct lock_state *lock = value;

	vec_for_each(waiter, &lock->waiters)
		vec_release(&waiter->blames);
	vec_release(&lock->holders);
	vec_release(&lock->waiters);
	vec_release(&lock->sleepers);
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

/* It waits no more. What it holds stays held, and it is to blame for that. */
static void on_thread_end(struct observer *self, const struct thread *thread)
{
	struct lock_tracker *tracker = container_of(self, struct lock_tracker, observer);

	map_for_each(slot, &tracker->locks) {
		struct lock_state *lock = slot->value;
		struct waiter *waiter = waiter_find(&lock->waiters, thread);
		struct waiter *sleeper = waiter_find(&lock->sleepers, thread);
		/* A death that was not seen is put back to before the lock's last event. */
		s64 now = max(model_now(self->model), lock->accounted_ns);

		if (waiter) {
			settle(lock, now, NULL, NULL);
			wait_end(tracker, lock, waiter, now, WAIT_UNFINISHED);
		}
		if (sleeper)
			sleep_end(tracker, lock, sleeper, now, WAIT_UNFINISHED);
	}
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
		lock->accounted_ns = event->ts;
	}
	/* A macro's name, which comes with a site, is better than that of a variable. */
	if (event->name && (event->site || !lock->id.name))
		lock->id.name = event->name;
	if (event->site && (event->lock.op == LOCK_WAIT || event->lock.op == LOCK_COND_WAIT))
		lock->id.site = event->site;

	settle(lock, event->ts, NULL, NULL);
	apply(tracker, lock, thread, event);

	if (tracker->locks.count > IDLE_LOCKS_MAX && !lock->holders.count && !lock->waiters.count &&
	    !lock->sleepers.count)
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

/* The innermost block of span's thread changes at now; it was former. */
static void block_changed(struct observer *self, const struct span *span, s64 now,
			  const struct span *former)
{
	struct lock_tracker *tracker = container_of(self, struct lock_tracker, observer);

	if (likely(!tracker->contended.count) || span->flags & SPAN_OVERLAPS)
		return;
	vec_for_each(lock, &tracker->contended)
		if (holder_find(*lock, span->thread))
			settle(*lock, now, span->thread, former);
}

static void on_span_begin(struct observer *self, const struct span *span)
{
	block_changed(self, span, span->start_ns, span->parent);
}

static void on_span_end(struct observer *self, const struct span *span)
{
	block_changed(self, span, span->end_ns, span);
}

void lock_tracker_observe(struct lock_tracker *tracker, struct model *model)
{
	tracker->observer.event = on_event;
	tracker->observer.thread_end = on_thread_end;
	tracker->observer.span_begin = on_span_begin;
	tracker->observer.span_end = on_span_end;
	model_observe(model, &tracker->observer);
}

void lock_tracker_finish(struct lock_tracker *tracker)
{
	s64 now = model_now(tracker->observer.model);

	if (tracker->in_gap)
		close_gap(tracker);
	map_for_each(slot, &tracker->locks) {
		struct lock_state *lock = slot->value;

		settle(lock, now, NULL, NULL);
		while (lock->waiters.count)
			wait_end(tracker, lock, &lock->waiters.items[0], now, WAIT_UNFINISHED);
		while (lock->sleepers.count)
			sleep_end(tracker, lock, &lock->sleepers.items[0], now, WAIT_UNFINISHED);
		while (lock->holders.count)
			hold_end(tracker, lock, &lock->holders.items[0], now, true);
	}
}

void lock_tracker_release(struct lock_tracker *tracker)
{
	map_release(&tracker->locks, lock_free);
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
