// SPDX-License-Identifier: MIT
#include "analyze/explain/breakdown.h"

/* A few of one kind of wait show its cause as well as all would. */
#define WAITS_MAX 4096

static void classify_blocked(const struct trace *trace, const struct stretch *stretch,
			     struct activity *activity)
{
	if (stretch->reason == LEAVE_UNINTERRUPTIBLE) {
		activity->kind = CAUSE_IO;
	} else if (!stretch->woken) {
		activity->blind_spot = BLIND_NO_WAKEUP;
	} else if (!stretch->waker) {
		activity->kind = CAUSE_SLEEP;
	} else if (trace_meta(trace, META_NO_IRQ_FLAGS)) {
		activity->blind_spot = BLIND_NO_IRQ_FLAGS;
	} else {
		activity->kind = CAUSE_THREAD;
		activity->waker = stretch->waker->tid;
	}
}

struct activity activity_of(const struct trace *trace, const struct stretch *stretch)
{
	struct activity activity = { CAUSE_UNKNOWN, BLIND_NONE,
				     stretch->span ? stretch->span->name : 0, NO_TID };

	activity.path = stretch->span ? stretch->span->path : NULL;
	if (!trace_has(trace, EVENT_SWITCH)) {
		activity.blind_spot = BLIND_NO_SCHEDULER;
		return activity;
	}
	switch (stretch->state) {
	case STATE_RUNNING:
		activity.kind = CAUSE_CODE;
		break;
	case STATE_RUNNABLE:
		activity.kind = CAUSE_CPU;
		break;
	case STATE_GPU_WAIT:
		activity.kind = CAUSE_GPU;
		activity.ring = stretch->job ? stretch->job->ring : NULL;
		break;
	case STATE_BLOCKED:
		classify_blocked(trace, stretch, &activity);
		break;
	default:
		activity.blind_spot = BLIND_GAP;
	}
	return activity;
}

static u64 what_key(const struct activity *activity)
{
	return (u64)activity->block << 16 | (u64)activity->kind << 8 | activity->blind_spot;
}

static u64 whom_key(const struct activity *activity)
{
	return activity->ring ? (uintptr_t)activity->ring : (u32)activity->waker;
}

bool activity_equal(const struct activity *a, const struct activity *b)
{
	return what_key(a) == what_key(b) && whom_key(a) == whom_key(b);
}

const struct path *path_common(const struct path *a, const struct path *b)
{
	while (a && b && a != b) {
		if (a->depth > b->depth)
			a = a->parent;
		else
			b = b->parent;
	}
	return a == b ? a : NULL;
}

/* The caller adds some time to it. */
static struct tally_entry *entry_of(struct tally *tally, const struct activity *activity)
{
	struct tally_entry *entry = map_get_or_new(&tally->by_activity, what_key(activity),
						   whom_key(activity), sizeof(*entry));

	if (!entry->ns) {
		entry->activity = *activity;
		vec_push(&tally->entries, entry);
	}
	return entry;
}

void tally_add(struct tally *tally, const struct activity *activity, struct interval interval,
	       bool keep_waits)
{
	struct tally_entry *entry;

	if (interval_length(interval) <= 0)
		return;
	entry = entry_of(tally, activity);
	entry->activity.path = path_common(entry->activity.path, activity->path);
	entry->ns = add_saturating(entry->ns, interval_length(interval));
	entry->count++;
	entry->last_ns = interval.end_ns;
	if (keep_waits && activity->kind != CAUSE_CODE && entry->waits.count < WAITS_MAX)
		vec_push(&entry->waits, interval);
}

static int earliest_first(const void *a, const void *b)
{
	return compare(((const struct interval *)a)->start_ns,
		       ((const struct interval *)b)->start_ns);
}

const struct tally_entry *tally_merge(struct tally *tally, const struct activity *activity,
				      const struct tally_entry *more)
{
	struct tally_entry *entry = entry_of(tally, activity);

	entry->ns = add_saturating(entry->ns, more->ns);
	if (entry->waits.count >= WAITS_MAX || !more->waits.count)
		return entry;
	vec_for_each(wait, &more->waits)
		vec_push(&entry->waits, *wait);
	vec_sort(&entry->waits, earliest_first);
	return entry;
}

const struct tally_entry *tally_find(const struct tally *tally, const struct activity *activity)
{
	return map_get(&tally->by_activity, what_key(activity), whom_key(activity));
}

const struct tally_entry *tally_largest(const struct tally *tally)
{
	const struct tally_entry *largest = NULL;
	s64 largest_ns = 0;

	vec_for_each(entry, &tally->entries) {
		if ((*entry)->ns <= largest_ns)
			continue;
		largest = *entry;
		largest_ns = largest->ns;
	}
	return largest;
}

str_id tally_main_block(const struct tally *tally)
{
	struct tally by_block = { 0 };
	const struct tally_entry *largest;
	str_id block;

	vec_for_each(entry, &tally->entries)
		tally_add(&by_block, &(struct activity){ .block = (*entry)->activity.block },
			  (struct interval){ 0, (*entry)->ns }, false);
	largest = tally_largest(&by_block);
	block = largest ? largest->activity.block : 0;
	tally_release(&by_block);
	return block;
}

void tally_release(struct tally *tally)
{
	vec_for_each(entry, &tally->entries)
		vec_release(&(*entry)->waits);
	vec_release(&tally->entries);
	map_release(&tally->by_activity, free);
}

size_t intervals_search(const void *items, size_t count, size_t item_size, s64 ns)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct interval *interval =
			(const void *)((const char *)items + middle * item_size);

		if (interval->end_ns > ns)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

s64 intervals_overlap(const interval_list *list, s64 start_ns, s64 end_ns)
{
	s64 sum = 0;

	for (size_t i = vec_first_ending_after(list, start_ns);
	     i < list->count && list->items[i].start_ns < end_ns; i++)
		sum += interval_length(interval_clip(list->items[i], start_ns, end_ns));
	return sum;
}
