/* SPDX-License-Identifier: MIT */
/* Follows locks: who holds each, and who kept whom waiting. */
#ifndef MODEL_LOCKS_H
#define MODEL_LOCKS_H

#include "model/blame_log.h"

struct lock_id {
	const struct task *process;
	u64 address;
	str_id name; /* 0 if it has none */
	u32 site; /* where it was last waited for; 0 if unknown */
};

enum wait_result { WAIT_ACQUIRED, WAIT_GAVE_UP, WAIT_UNFINISHED };

struct lock_wait {
	struct lock_id lock;
	const struct thread *waiter;
	str_id block; /* the waiter's */
	s64 start_ns, end_ns;
	enum wait_result result;
	const struct lock_blame *holder; /* that held it longest meanwhile; NULL if none was seen */
};

/* A recursive lock is held once, from its first acquisition to its last release. */
struct lock_hold {
	struct lock_id lock;
	const struct thread *thread;
	s64 start_ns, end_ns;
	bool shared;
	bool unfinished;
};

/*
 * Embed a zeroed one, set the callbacks that you want, and call
 * lock_tracker_observe(). The summary must be complete, to know each process.
 * What a callback is given lasts only for the call.
 */
struct lock_tracker {
	void (*waited)(struct lock_tracker *self, const struct lock_wait *wait);
	void (*held)(struct lock_tracker *self, const struct lock_hold *hold);
	/* A try-lock failed at once: the wait has no length. */
	void (*refused)(struct lock_tracker *self, const struct lock_wait *wait);
	/* A wait for a condition, which includes taking its mutex back; it has no holder. */
	void (*slept)(struct lock_tracker *self, const struct lock_wait *wait);
	/*
	 * Set both or neither. blamed() gets each holder's time, summed over the waits that count. It
	 * comes after their waited() and in parts, some of them negative, that add up by the finish.
	 */
	bool (*counts)(struct lock_tracker *self, const struct lock_wait *wait);
	void (*blamed)(struct lock_tracker *self, const struct lock_id *lock,
		       const struct lock_blame *blame);

	struct observer observer;
	struct map locks; /* by task_key() of the process, and address */
	struct map waiters; /* by their list, and the index of their thread */
	struct map waits_by_thread; /* a list of the same, by that index */
	VEC(struct lock_state *) contended;
	bool in_gap; /* events are being lost, up to gap_end_ns */
	s64 gap_end_ns;
};

void lock_tracker_observe(struct lock_tracker *tracker, struct model *model);

/* After the model's run: reports the waits and holds that never ended, as in a deadlock. */
void lock_tracker_finish(struct lock_tracker *tracker);
void lock_tracker_release(struct lock_tracker *tracker);

/* Its name, or else "0x5581f2a0 in queue_push". */
str_id lock_title(struct trace *trace, const struct lock_id *lock);

#endif
