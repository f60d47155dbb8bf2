// SPDX-License-Identifier: MIT
#include "analyze/explain/excess.h"

/* A cause is worth naming from this share of the frame's excess on. */
#define CAUSE_MIN_PERCENT 5
#define SINGLE_CAUSES_MAX 8
/* How far, in parts of a period, a paced frame may be from a whole number of periods. */
#define PACING_SLACK_PERCENT 10

struct comparison {
	const struct slow_frame *frame;
	const struct breakdown *slow, *typical;
	u64 typical_frames;
	VEC(struct candidate) grown; /* all that took longer than usual */
	struct candidates *out;
};

static s64 usual_ns(const struct comparison *comparison, const struct breakdown_entry *typical)
{
	return typical ? (s64)mean_of((u64)typical->ns, comparison->typical_frames) : 0;
}

/* An activity, whoever or whatever ended it. */
static struct activity place_of(const struct breakdown_entry *entry)
{
	struct activity place = entry->activity;

	place.waker = NULL;
	place.ring = 0;
	place.path = NULL; /* a typical frame's may be of an earlier pass */
	place.interrupt = 0;
	/* A wait whose stack was not taken has a broader reason than the same wait with one. */
	if (place.kind != CAUSE_CODE && place.kind != CAUSE_CPU && place.reason != REASON_QUEUED)
		place.reason = REASON_UNKNOWN;
	return place;
}

static void add_to_place(struct breakdown *places, const struct breakdown_entry *entry, s64 ns)
{
	struct activity place = place_of(entry);

	breakdown_add(places, &place, (struct cpu_range){ 0, ns }, false);
}

static const struct breakdown_entry *find_place(const struct breakdown *places,
						const struct breakdown_entry *entry)
{
	struct activity place = place_of(entry);

	return breakdown_find(places, &place);
}

static void find_grown(struct comparison *comparison)
{
	vec_for_each(each, &comparison->slow->entries) {
		const struct breakdown_entry *entry = *each;
		const struct breakdown_entry *usual =
			breakdown_find(comparison->typical, &entry->activity);
		struct candidate candidate = {
			.entry = entry,
			.usual = usual,
			.time_ns = entry->ns,
			.excess_ns = entry->ns - usual_ns(comparison, usual),
			.count = entry->count,
			.typical_count =
				mean_of(usual ? usual->count : 0, comparison->typical_frames),
			.block_count = 1,
			.waker_count = 1,
			.position = comparison->grown.count,
		};

		if (candidate.excess_ns > 0)
			vec_push(&comparison->grown, candidate);
	}
}

/* Which worker of a pool ends a wait is chance: only what the wait grew as a whole is excess. */
static void discount_turns(struct comparison *comparison)
{
	struct breakdown slow = { 0 }, typical = { 0 }, grown = { 0 };

	vec_for_each(entry, &comparison->slow->entries)
		add_to_place(&slow, *entry, (*entry)->ns);
	vec_for_each(entry, &comparison->typical->entries)
		add_to_place(&typical, *entry, (*entry)->ns);
	vec_for_each(candidate, &comparison->grown)
		add_to_place(&grown, candidate->entry, candidate->excess_ns);
	vec_for_each(candidate, &comparison->grown) {
		s64 gross_ns = find_place(&grown, candidate->entry)->ns;
		s64 net_ns = find_place(&slow, candidate->entry)->ns -
			     usual_ns(comparison, find_place(&typical, candidate->entry));

		if (net_ns < gross_ns)
			candidate->excess_ns = (s64)((double)candidate->excess_ns /
						     (double)gross_ns * (double)max(net_ns, 0));
	}
	breakdown_release(&slow);
	breakdown_release(&typical);
	breakdown_release(&grown);
}

/*
 * A loop that waits for a vblank or a tick, and comes late, waits for the next.
 * So the frame lasts whole periods, and ends in its usual wait of less than one.
 */
static struct candidate *find_pacing_wait(const struct comparison *comparison)
{
	const struct slow_frame *frame = comparison->frame;
	s64 period_ns = frame->median_ns, slack_ns = period_ns / (100 / PACING_SLACK_PERCENT);
	struct candidate *last = NULL;

	if (!slack_ns || frame->duration_ns - period_ns < period_ns - slack_ns ||
	    (frame->duration_ns + slack_ns) % period_ns > 2 * slack_ns)
		return NULL;
	vec_for_each(candidate, &comparison->grown) {
		const struct breakdown_entry *entry = candidate->entry;

		if (entry->activity.kind != CAUSE_CODE && entry->activity.kind != CAUSE_CPU &&
		    entry->activity.reason != REASON_SPIN &&
		    entry->activity.reason != REASON_QUEUED && candidate->excess_ns > slack_ns &&
		    candidate->excess_ns < entry->ns &&
		    (!last || entry->last_ns > last->entry->last_ns))
			last = candidate;
	}
	if (!last || last->time_ns - slack_ns > period_ns ||
	    last->entry->last_ns < frame->start_ns + frame->duration_ns - slack_ns ||
	    last->excess_ns >= frame->duration_ns - period_ns)
		return NULL;
	return last;
}

static bool same_kind(const struct breakdown_entry *a, const struct breakdown_entry *b)
{
	return a->activity.kind == b->activity.kind && a->activity.reason == b->activity.reason &&
	       a->activity.missing_data == b->activity.missing_data;
}

/* Counting what shrank too, so that noise in many blocks does not add up to a cause. */
static s64 unnamed_excess(const struct comparison *comparison, const struct breakdown_entry *like)
{
	s64 excess_ns = 0;

	vec_for_each(entry, &comparison->slow->entries)
		excess_ns += same_kind(*entry, like) ? (*entry)->ns : 0;
	vec_for_each(entry, &comparison->typical->entries)
		if (same_kind(*entry, like))
			excess_ns = add_saturating(excess_ns, -usual_ns(comparison, *entry));
	vec_for_each(named, &comparison->out->list)
		if (same_kind(named->entry, like))
			excess_ns = add_saturating(excess_ns, -named->excess_ns);
	return excess_ns;
}

static void merge_part(struct candidates *out, const struct activity *chief,
		       const struct candidate *part, struct candidate *pool)
{
	pool->entry = breakdown_merge(&out->pools, chief, part->entry);
	if (part->usual)
		pool->usual = breakdown_merge(&out->usual_pools, chief, part->usual);
}

/* Uses up the parts of one kind, from the largest on, which also stands for them in the pool. */
static struct candidate pool_parts(struct comparison *comparison, struct candidate *largest)
{
	const struct candidate *end = comparison->grown.items + comparison->grown.count;
	const struct activity *chief = &largest->entry->activity;
	struct candidate pool = { .inside = chief->path, .position = largest->position };
	struct breakdown blocks = { 0 }, wakers = { 0 };
	const struct cpu_range once = { 0, 1 };

	for (struct candidate *part = largest; part < end; part++) {
		const struct activity *activity = &part->entry->activity;

		if (!part->excess_ns || !same_kind(part->entry, largest->entry))
			continue;
		pool.time_ns += part->time_ns;
		pool.excess_ns += part->excess_ns;
		pool.inside = path_common(pool.inside, activity->path);
		breakdown_add(&blocks, &(struct activity){ .block = activity->block }, once, false);
		breakdown_add(&wakers, &(struct activity){ .waker = activity->waker }, once, false);
		if (activity->waker == chief->waker && activity->ring == chief->ring)
			merge_part(comparison->out, chief, part, &pool);
		part->excess_ns = 0;
	}
	pool.excess_ns = min(pool.excess_ns, unnamed_excess(comparison, largest->entry));
	pool.block_count = (u32)blocks.entries.count;
	pool.waker_count = (u32)wakers.entries.count;
	breakdown_release(&blocks);
	breakdown_release(&wakers);
	return pool;
}

static int largest_first(const void *a, const void *b)
{
	const struct candidate *x = a, *y = b;

	return x->excess_ns != y->excess_ns ? compare(y->excess_ns, x->excess_ns) :
					      compare(x->position, y->position);
}

/* Names the large ones, then pools the rest by kind: a stall may be spread over many blocks. */
static void pick(struct comparison *comparison, s64 least_ns)
{
	struct candidates *out = comparison->out;

	vec_for_each(candidate, &comparison->grown) {
		if (!candidate->is_pacing &&
		    (candidate->excess_ns < least_ns || out->list.count >= SINGLE_CAUSES_MAX))
			continue;
		vec_push(&out->list, *candidate);
		candidate->excess_ns = 0;
	}
	vec_for_each(candidate, &comparison->grown) {
		struct candidate pool;

		if (!candidate->excess_ns)
			continue;
		pool = pool_parts(comparison, candidate);
		if (pool.excess_ns >= least_ns)
			vec_push(&out->list, pool);
	}
}

void candidates_find(struct candidates *out, const struct slow_frame *frame,
		     const struct breakdown *slow, const struct breakdown *typical,
		     u64 typical_frames)
{
	struct comparison comparison = { frame, slow, typical, typical_frames, .out = out };
	s64 excess_ns = frame->duration_ns - frame->median_ns;
	struct candidate *pacing;

	*out = (struct candidates){ 0 };
	find_grown(&comparison);
	discount_turns(&comparison);
	vec_sort(&comparison.grown, largest_first);
	pacing = find_pacing_wait(&comparison);
	if (pacing) {
		pacing->is_pacing = true;
		excess_ns -= pacing->excess_ns;
	}
	pick(&comparison, max(excess_ns / (100 / CAUSE_MIN_PERCENT), 1));
	vec_sort(&out->list, largest_first);
	vec_release(&comparison.grown);
}

void candidates_release(struct candidates *candidates)
{
	vec_release(&candidates->list);
	breakdown_release(&candidates->pools);
	breakdown_release(&candidates->usual_pools);
}
