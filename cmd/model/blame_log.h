/* SPDX-License-Identifier: MIT */
/*
 * Who held one lock while others waited. All its waiters share the log, and each keeps only its
 * place in it, so a change of holder costs the same however many wait.
 */
#ifndef MODEL_BLAME_LOG_H
#define MODEL_BLAME_LOG_H

#include <sys/queue.h>

#include "model/model.h"

/* For how long a thread held a lock, in one innermost block, while another waited. */
struct lock_blame {
	const struct thread *thread;
	str_id block; /* outside all blocks, the one in which it took the lock; or 0 */
	s64 ns;
};

/* Where a wait began. */
struct blame_mark {
	TAILQ_ENTRY(blame_mark) link;
	size_t entry;
};

struct blame_log {
	/* Gets, in any number of parts, what each holder cost the waits that were counted. */
	void (*charge)(struct blame_log *self, const struct lock_blame *blame);

	TAILQ_HEAD(, blame_mark) marks; /* oldest first */
	size_t mark_count;
	VEC(struct blame_entry) entries;
	size_t closed; /* entries before this one grow no more */
	VEC(size_t) longest; /* the closed entries that no later one exceeds */
	struct map holders; /* struct blame_total by thread index and block */
	size_t compact_at;
};

void blame_log_init(struct blame_log *log,
		    void (*charge)(struct blame_log *self, const struct lock_blame *blame));

/* Charges what is still owed. */
void blame_log_release(struct blame_log *log);

void blame_log_begin_wait(struct blame_log *log, struct blame_mark *mark);
void blame_log_add(struct blame_log *log, struct lock_blame blame);
void blame_log_end_wait(struct blame_log *log, struct blame_mark *mark, bool counted);

/*
 * The holder, other than the waiter itself, with the most time since the mark; none has no
 * thread. Of a very long log, only the first holders and that of the longest entry compete.
 */
struct lock_blame blame_log_worst(struct blame_log *log, const struct blame_mark *mark,
				  const struct thread *waiter);

#endif
