// SPDX-License-Identifier: MIT
#include "model/blame_log.h"

#define CANDIDATES_MAX 256
#define SPARE_ENTRIES 64

struct blame_total {
	struct lock_blame blame;
	size_t entry_end; /* the index after that of its last entry; 0 if it has none */
};

/* One holder's time between two moments at which a wait began or ended. */
struct blame_entry {
	struct blame_total *holder;
	s64 ns;
	s64 before_ns; /* the holder's total up to here */
	s64 waits_begun, waits_ended; /* the counted ones for which it is the first; the last */
};

void blame_log_init(struct blame_log *log,
		    void (*charge)(struct blame_log *self, const struct lock_blame *blame))
{
	*log = (struct blame_log){ .charge = charge, .compact_at = SPARE_ENTRIES };
	TAILQ_INIT(&log->marks);
}

static void charge_entries(struct blame_log *log)
{
	s64 waits = 0;

	vec_for_each(entry, &log->entries) {
		struct lock_blame blame = entry->holder->blame;

		waits += entry->waits_begun;
		if (__builtin_mul_overflow(entry->ns, waits, &blame.ns))
			blame.ns = S64_MAX;
		if (waits)
			log->charge(log, &blame);
		waits -= entry->waits_ended;
	}
}

void blame_log_release(struct blame_log *log)
{
	charge_entries(log);
	vec_release(&log->entries);
	vec_release(&log->longest);
	map_release(&log->holders, free);
}

static void close_entries(struct blame_log *log)
{
	const struct blame_entry *entries = log->entries.items;

	for (; log->closed < log->entries.count; log->closed++) {
		while (log->longest.count &&
		       entries[vec_last(&log->longest)].ns < entries[log->closed].ns)
			log->longest.count--;
		vec_push(&log->longest, log->closed);
	}
}

static void append(struct blame_log *log, struct blame_total *holder, s64 ns, s64 before_ns)
{
	if (holder->entry_end > log->closed) {
		log->entries.items[holder->entry_end - 1].ns += ns;
		return;
	}
	vec_push(&log->entries, (struct blame_entry){ holder, ns, before_ns });
	holder->entry_end = log->entries.count;
}

void blame_log_add(struct blame_log *log, struct lock_blame blame)
{
	struct blame_total *holder =
		map_get_or_new(&log->holders, blame.thread->index, blame.block, sizeof(*holder));

	append(log, holder, blame.ns, holder->blame.ns);
	blame.ns += holder->blame.ns;
	holder->blame = blame;
}

void blame_log_begin_wait(struct blame_log *log, struct blame_mark *mark)
{
	close_entries(log);
	mark->entry = log->entries.count;
	TAILQ_INSERT_TAIL(&log->marks, mark, link);
	log->mark_count++;
}

static void forget_unused_holders(struct blame_log *log)
{
	struct map all = log->holders;

	log->holders = (struct map){ 0 };
	map_for_each(slot, &all) {
		struct blame_total *holder = slot->value;

		if (holder->entry_end)
			map_put(&log->holders, slot->a, slot->b, holder);
		else
			free(holder);
	}
	map_release(&all, NULL);
}

/* Drops what came before the oldest wait, and joins entries that only an ended wait kept apart. */
static void compact(struct blame_log *log)
{
	size_t count = log->entries.count;
	struct blame_mark *mark;

	charge_entries(log);
	vec_for_each(entry, &log->entries)
		entry->holder->entry_end = 0;
	log->entries.count = log->longest.count = log->closed = 0;
	TAILQ_FOREACH(mark, &log->marks, link) {
		const struct blame_mark *next = TAILQ_NEXT(mark, link);
		size_t start = mark->entry;

		close_entries(log);
		mark->entry = log->entries.count;
		for (size_t i = start; i < (next ? next->entry : count); i++) {
			struct blame_entry old = log->entries.items[i];

			append(log, old.holder, old.ns, old.before_ns);
		}
	}
	forget_unused_holders(log);
	log->compact_at = 2 * (log->entries.count + log->mark_count) + SPARE_ENTRIES;
}

void blame_log_end_wait(struct blame_log *log, struct blame_mark *mark, bool counted)
{
	close_entries(log);
	if (counted && mark->entry < log->entries.count) {
		log->entries.items[mark->entry].waits_begun++;
		vec_last(&log->entries).waits_ended++;
	}
	TAILQ_REMOVE(&log->marks, mark, link);
	log->mark_count--;
	if (log->entries.count >= (log->mark_count ? log->compact_at : 1))
		compact(log);
}

/* There is an entry from start on, and all are closed. */
static const struct blame_entry *longest_from(const struct blame_log *log, size_t start)
{
	size_t low = 0, high = log->longest.count - 1;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (log->longest.items[middle] < start)
			low = middle + 1;
		else
			high = middle;
	}
	return &log->entries.items[log->longest.items[low]];
}

static void compete(struct lock_blame *worst, const struct blame_entry *entry,
		    const struct thread *waiter)
{
	const struct lock_blame *total = &entry->holder->blame;
	s64 ns = total->ns - entry->before_ns;

	if (ns > worst->ns && total->thread != waiter)
		*worst = (struct lock_blame){ total->thread, total->block, ns };
}

struct lock_blame blame_log_worst(struct blame_log *log, const struct blame_mark *mark,
				  const struct thread *waiter)
{
	size_t end = min(log->entries.count, mark->entry + CANDIDATES_MAX);
	struct lock_blame worst = { 0 };

	close_entries(log);
	for (size_t i = mark->entry; i < end; i++)
		compete(&worst, &log->entries.items[i], waiter);
	if (end < log->entries.count)
		compete(&worst, longest_from(log, end), waiter);
	return worst;
}
