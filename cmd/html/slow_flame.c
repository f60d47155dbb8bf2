// SPDX-License-Identifier: MIT
/* Two call trees for the flame graph to subtract: of the slow frames, and of as many typical. */
#include "html/flame.h"
#include "html/parts.h"

#define NODES_MAX 3000

enum pace { PACE_SLOW, PACE_TYPICAL, PACE_COUNT };

/* When a thread worked on a frame. */
struct own_time {
	s64 start_ns, end_ns;
	double weight; /* for how many frames it stands */
};

/* In order, and apart. */
struct own_times {
	VEC(struct own_time) list;
};

struct slow_flame {
	struct view_run run;
	struct map times[PACE_COUNT]; /* struct own_times, by the address of the task */
	struct call_tree trees[PACE_COUNT];
	u64 slow_count;
};

static void add_member(struct map *times, const struct frame_member *member, double weight)
{
	struct own_times *own = map_get_or_new(times, (uintptr_t)member->thread, 0, sizeof(*own));

	vec_push(&own->list, (struct own_time){ member->served_ns, member->end_ns, weight });
}

static int earliest_first(const void *a, const void *b)
{
	return compare(((const struct own_time *)a)->end_ns, ((const struct own_time *)b)->end_ns);
}

static void put_in_order(struct map *times)
{
	map_for_each(slot, times) {
		struct own_times *own = slot->value;

		vec_sort(&own->list, earliest_first);
		for (size_t i = 1; i < own->list.count; i++)
			own->list.items[i].start_ns =
				max(own->list.items[i].start_ns, own->list.items[i - 1].end_ns);
	}
}

/* Each loop's typical frames are weighed so that they count for as many as its slow ones. */
static int slow_flame_start(struct view_run *run)
{
	struct slow_flame *flame = container_of(run, struct slow_flame, run);
	const struct explanation *explanation = &((struct html_page *)run->context)->explanation;
	VEC(double) slow = { 0 }, typical = { 0 }; /* counts, by loop */

	vec_for_each(member, &explanation->typical_members)
		++*vec_at(&typical, member->loop);
	vec_for_each(member, &explanation->slow_members) {
		if (!*vec_at(&typical, member->loop) ||
		    (member->group && member->group->is_typical))
			continue;
		++*vec_at(&slow, member->loop);
		flame->slow_count++;
		add_member(&flame->times[PACE_SLOW], member, 1);
	}
	vec_for_each(member, &explanation->typical_members)
		add_member(&flame->times[PACE_TYPICAL], member,
			   *vec_at(&slow, member->loop) / *vec_at(&typical, member->loop));
	for (enum pace pace = 0; pace < PACE_COUNT; pace++)
		put_in_order(&flame->times[pace]);
	vec_release(&slow);
	vec_release(&typical);
	return 0;
}

/* How much of a time was the frames', by their weights. */
static double weighed_overlap(const struct map *times, const struct thread *thread, s64 start_ns,
			      s64 end_ns)
{
	const struct own_times *own = map_get(times, (uintptr_t)thread->task, 0);
	size_t low = 0, high = own ? own->list.count : 0, count = high;
	double ns = 0;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (own->list.items[middle].end_ns > start_ns)
			high = middle;
		else
			low = middle + 1;
	}
	for (; low < count && own->list.items[low].start_ns < end_ns; low++) {
		const struct own_time *time = &own->list.items[low];

		ns += time->weight *
		      (double)(min(end_ns, time->end_ns) - max(start_ns, time->start_ns));
	}
	return ns;
}

static s64 to_time(double ns)
{
	return (s64)min(ns + 0.5, (double)LIMIT_TIME_NS);
}

static void on_interval(struct observer *self, const struct state_interval *interval)
{
	struct slow_flame *flame = view_state(self, struct slow_flame);

	for (enum pace pace = 0; pace < PACE_COUNT; pace++) {
		s64 ns = to_time(weighed_overlap(&flame->times[pace], interval->thread,
						 interval->start_ns, interval->end_ns));

		if (ns)
			call_tree_add_interval(&flame->trees[pace], flame->run.trace, interval, ns);
	}
}

static void on_sample(struct observer *self, const struct sample *sample)
{
	struct slow_flame *flame = view_state(self, struct slow_flame);

	for (enum pace pace = 0; pace < PACE_COUNT; pace++) {
		double weight = weighed_overlap(&flame->times[pace], sample->thread, sample->ts,
						sample->ts + 1);
		s64 ns = to_time(weight * (double)sample->period_ns);

		if (ns)
			call_tree_add_sample(&flame->trees[pace], flame->run.trace, sample, ns);
	}
}

static int slow_flame_finish(struct view_run *run)
{
	static const char *const keys[PACE_COUNT] = { "slow", "typical" };
	struct slow_flame *flame = container_of(run, struct slow_flame, run);
	struct buf *out = &((struct html_page *)run->context)->data;

	if (!flame->slow_count)
		return 0;
	json_open(json_key(out, "slow_flame"), '{');
	json_integer(json_key(out, "count"), (s64)flame->slow_count);
	for (enum pace pace = 0; pace < PACE_COUNT; pace++)
		flame_write(&flame->trees[pace], run->observer.model, NODES_MAX,
			    json_key(out, keys[pace]));
	json_close(out, '}');
	return 0;
}

static void own_times_free(void *own)
{
	vec_release(&((struct own_times *)own)->list);
	free(own);
}

static void slow_flame_release(struct view_run *run)
{
	struct slow_flame *flame = container_of(run, struct slow_flame, run);

	for (enum pace pace = 0; pace < PACE_COUNT; pace++) {
		map_release(&flame->times[pace], own_times_free);
		call_tree_release(&flame->trees[pace]);
	}
}

const struct view page_slow_flame = {
	.state_size = sizeof(struct slow_flame),
	.observer = { .interval = on_interval, .sample = on_sample, .wants_reasons = true },
	.has_data = trace_has_call_tree,
	.start = slow_flame_start,
	.finish = slow_flame_finish,
	.release = slow_flame_release,
};
