// SPDX-License-Identifier: MIT
#include "analyze/explain/breakdown.h"

/* A few of one kind of wait show its cause as well as all would. */
#define WAITS_MAX 4096

static u64 what_key(const struct activity *activity)
{
	u64 block = activity->is_frame ? UINT32_MAX : activity->block;

	return block << 24 | (u64)activity->reason << 16 | (u64)activity->kind << 8 |
	       activity->missing_data;
}

static u64 whom_key(const struct activity *activity)
{
	if (activity->interrupt)
		return activity->interrupt;
	return activity->ring ?: (uintptr_t)activity->waker;
}

bool activity_equal(const struct activity *a, const struct activity *b)
{
	return what_key(a) == what_key(b) && whom_key(a) == whom_key(b);
}

const struct call_path *path_common(const struct call_path *a, const struct call_path *b)
{
	while (a && b && a != b) {
		if (a->depth > b->depth)
			a = a->parent;
		else
			b = b->parent;
	}
	return a == b ? a : NULL;
}

static struct breakdown_entry *entry_of(struct breakdown *breakdown,
					const struct activity *activity)
{
	struct breakdown_entry *entry = map_get_or_new(&breakdown->by_activity, what_key(activity),
						       whom_key(activity), sizeof(*entry));

	if (breakdown->by_activity.count > breakdown->entries.count) {
		entry->activity = *activity;
		entry->activity.text = TEXT_NONE;
		entry->activity.call = 0;
		entry->first_ns = S64_MAX;
		entry->last_ns = S64_MIN;
		vec_push(&breakdown->entries, entry);
	}
	return entry;
}

static void add_cpu_time(struct breakdown_entry *entry, struct cpu_range interval, u32 khz)
{
	struct cpu_time *time = NULL;

	vec_for_each(each, &entry->cpus)
		if (each->cpu == interval.cpu)
			time = each;
	if (!time) {
		vec_push(&entry->cpus, (struct cpu_time){ interval.cpu });
		time = &vec_last(&entry->cpus);
	}
	time->ns = add_saturating(time->ns, range_length(interval));
	time->khz_times_ns += (double)khz * (double)range_length(interval);
}

static void add_to_call(struct block_calls *calls, const struct activity *activity, s64 ns)
{
	if (calls->last != activity->call) {
		calls->texts_differ |= calls->last && activity->text.len &&
				       !text_equal(activity->text, buf_text(&calls->text));
		calls->last = activity->call;
		calls->last_ns = calls->longest == activity->call ? calls->longest_ns : 0;
	}
	calls->last_ns = add_saturating(calls->last_ns, ns);
	if (calls->last_ns <= calls->longest_ns)
		return;
	calls->longest_ns = calls->last_ns;
	if (calls->longest == activity->call)
		return;
	calls->longest = activity->call;
	calls->text.len = 0;
	if (activity->text.len)
		buf_put_text(&calls->text, activity->text);
}

/* Waits that touch are one, as when a spinning thread yields its CPU again and again. */
static void add_wait(interval_list *waits, struct cpu_range wait, bool may_join)
{
	if (may_join && waits->count && vec_last(waits).end_ns == wait.start_ns &&
	    vec_last(waits).cpu == wait.cpu)
		vec_last(waits).end_ns = wait.end_ns;
	else if (waits->count < WAITS_MAX)
		vec_push(waits, wait);
}

static void add_details(struct breakdown_entry *entry, const struct activity *activity,
			struct cpu_range interval)
{
	s64 ns = range_length(interval);

	if (ns < IDLE_EXIT_MAX_NS)
		entry->short_ns += ns;
	if (activity->call)
		add_to_call(&entry->calls, activity, ns);
	if (activity->stack || activity->syscall)
		stack_times_add(&entry->stacks,
				(struct stack_time){ activity->stack, activity->syscall, ns, 1 });
	if (activity->khz)
		add_cpu_time(entry, interval, activity->khz);
}

void breakdown_add(struct breakdown *breakdown, const struct activity *activity,
		   struct cpu_range interval, bool keep_waits)
{
	struct breakdown_entry *entry;

	if (range_length(interval) <= 0)
		return;
	entry = entry_of(breakdown, activity);
	entry->activity.path = path_common(entry->activity.path, activity->path);
	entry->ns = add_saturating(entry->ns, range_length(interval));
	entry->count++;
	entry->first_ns = min(entry->first_ns, interval.start_ns);
	entry->last_ns = max(entry->last_ns, interval.end_ns);
	add_details(entry, activity, interval);
	if (keep_waits && activity->kind != CAUSE_CODE)
		add_wait(&entry->waits, interval, activity->reason == REASON_SPIN);
}

void breakdown_add_sample(struct breakdown *breakdown, const struct activity *activity, u32 stack,
			  s64 period_ns)
{
	stack_times_add(&entry_of(breakdown, activity)->stacks,
			(struct stack_time){ stack, 0, period_ns, 1 });
}

static int earliest_first(const void *a, const void *b)
{
	return compare(((const struct cpu_range *)a)->start_ns,
		       ((const struct cpu_range *)b)->start_ns);
}

const struct breakdown_entry *breakdown_merge(struct breakdown *breakdown,
					      const struct activity *activity,
					      const struct breakdown_entry *more)
{
	struct breakdown_entry *entry = entry_of(breakdown, activity);

	entry->ns = add_saturating(entry->ns, more->ns);
	entry->short_ns += more->short_ns;
	entry->first_ns = min(entry->first_ns, more->first_ns);
	entry->last_ns = max(entry->last_ns, more->last_ns);
	if (more->calls.longest && more->activity.block == activity->block)
		add_to_call(&entry->calls,
			    &(struct activity){ .call = more->calls.longest,
						.text = buf_text(&more->calls.text) },
			    more->calls.longest_ns);
	stack_times_merge(&entry->stacks, &more->stacks);
	if (entry->waits.count >= WAITS_MAX || !more->waits.count)
		return entry;
	vec_for_each(wait, &more->waits)
		vec_push(&entry->waits, *wait);
	vec_sort(&entry->waits, earliest_first);
	return entry;
}

const struct breakdown_entry *breakdown_find(const struct breakdown *breakdown,
					     const struct activity *activity)
{
	return map_get(&breakdown->by_activity, what_key(activity), whom_key(activity));
}

const struct breakdown_entry *breakdown_largest(const struct breakdown *breakdown)
{
	const struct breakdown_entry *largest = NULL;
	s64 largest_ns = 0;

	vec_for_each(entry, &breakdown->entries) {
		if ((*entry)->ns <= largest_ns)
			continue;
		largest = *entry;
		largest_ns = largest->ns;
	}
	return largest;
}

const struct breakdown_entry *breakdown_main_block(const struct breakdown *breakdown)
{
	const struct breakdown_entry *block, *largest = NULL;
	struct breakdown by_block = { 0 };

	vec_for_each(entry, &breakdown->entries)
		breakdown_add(&by_block, &(struct activity){ .block = (*entry)->activity.block },
			      (struct cpu_range){ 0, (*entry)->ns }, false);
	block = breakdown_largest(&by_block);
	vec_for_each(entry, &breakdown->entries)
		if (block && (*entry)->activity.block == block->activity.block &&
		    (!largest || (*entry)->ns > largest->ns))
			largest = *entry;
	breakdown_release(&by_block);
	return largest;
}

void breakdown_release(struct breakdown *breakdown)
{
	vec_for_each(entry, &breakdown->entries) {
		vec_release(&(*entry)->waits);
		vec_release(&(*entry)->cpus);
		buf_release(&(*entry)->calls.text);
		stack_times_release(&(*entry)->stacks);
	}
	vec_release(&breakdown->entries);
	map_release(&breakdown->by_activity, free);
}

size_t intervals_search(const void *items, size_t count, size_t item_size, s64 ns)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct cpu_range *interval =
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
		sum += range_length(range_clip(list->items[i], start_ns, end_ns));
	return sum;
}
