// SPDX-License-Identifier: MIT
#include "analyze/explain/groups.h"

#include "analyze/explain/cause_key.h"
#include "analyze/explain/recurrence.h"
#include "base/alloc.h"

#define GROUPS_MAX 2000
#define TEXTS_MAX 5
/* So much of a group speaks for all of it. */
#define MOST_PERCENT 80
/* A rival with less of all the waits for a CPU is just part of a busy machine. */
#define RIVAL_MIN_PERCENT 20

struct group_tally {
	struct cause_key key;
	struct frame_group *group;
	struct recurrence recurrence;
	struct map victims; /* how many of its frames, by the address of the culprit's tally */
	struct group_tally *merged_into; /* or NULL */
};

struct tallied_member {
	struct frame_member member;
	const struct group_tally *tally; /* or NULL */
};

/* NULL if there are too many. */
static struct group_tally *tally_of(struct groups *groups, struct cause_key key)
{
	struct text bytes = { (const char *)&key, sizeof(key) };
	struct group_tally *tally;
	str_id id;

	id = groups->tallies.count < GROUPS_MAX ? strtab_intern(&groups->keys, bytes) :
						  strtab_find(&groups->keys, bytes);
	if (id <= groups->tallies.count)
		return id ? groups->tallies.items[id - 1] : NULL;
	tally = xnew(struct group_tally);
	tally->key = key;
	tally->group = xnew(struct frame_group);
	tally->group->rivals_differ = key.reason == REASON_PREEMPTED && !key.is_typical &&
				      !key.interrupt && !key.other_thread;
	tally->recurrence.gaps_ns.kept_by_all = &groups->gaps_kept;
	tally->recurrence.gaps_frames.kept_by_all = &groups->gaps_kept;
	vec_push(&groups->tallies, tally);
	return tally;
}

/* Counts the frame. */
static void add_example(struct frame_group *group, u64 index, s64 duration_ns)
{
	size_t i = min(group->frame_count, (u64)GROUP_EXAMPLES);

	for (; i && group->examples[i - 1].duration_ns < duration_ns; i--)
		if (i < GROUP_EXAMPLES)
			group->examples[i] = group->examples[i - 1];
	if (i < GROUP_EXAMPLES) {
		group->examples[i].index = index;
		group->examples[i].duration_ns = duration_ns;
	}
	group->frame_count++;
}

static void count_text(struct frame_group *group, const char *text, u64 count)
{
	vec_for_each(each, &group->texts)
		if (!strcmp(each->text, text)) {
			each->count += count;
			return;
		}
	group->has_many_texts |= group->texts.count == TEXTS_MAX;
	if (!group->has_many_texts)
		vec_push(&group->texts, ((struct text_count){ xstrdup(text), count }));
}

static int commonest_first(const void *a, const void *b)
{
	return compare(((const struct text_count *)b)->count,
		       ((const struct text_count *)a)->count);
}

static str_id block_of(const struct slow_frame *frame)
{
	const struct cause *cause = frame_main_cause(frame);

	return cause ? cause->block : 0;
}

static void add_frame(struct frame_group *group, const struct slow_frame *frame, s64 excess_ns)
{
	group->blocks_differ |= group->frame_count && block_of(frame) != block_of(&group->worst);
	if (!group->frame_count || frame->duration_ns > group->worst.duration_ns) {
		slow_frame_release(&group->worst);
		group->worst = slow_frame_summary(frame);
	}
	add_example(group, frame->name.index, frame->duration_ns);
	group->excess_ns = add_saturating(group->excess_ns, excess_ns);
}

static void add_to_incident(struct incident *incident, struct group_tally *tally,
			    enum stall_reach reach)
{
	struct incident_part *part = NULL;

	vec_for_each(each, &incident->parts)
		if (each->group == tally)
			part = each;
	if (!part) {
		vec_push(&incident->parts, (struct incident_part){ tally });
		part = &vec_last(&incident->parts);
		tally->group->incident_count++;
	}
	part->counts[reach]++;
	if (!incident->culprit || reach < incident->culprit_reach) {
		incident->culprit = tally;
		incident->culprit_reach = reach;
	}
}

static void count_victims(struct group_tally *tally, uintptr_t culprit, u64 count)
{
	if (count)
		*(u64 *)map_get_or_new(&tally->victims, culprit, 0, sizeof(u64)) += count;
}

static void on_incident_closed(struct incidents *self, const struct incident *incident)
{
	vec_for_each(part, &incident->parts)
		for (size_t i = incident->culprit_reach + 1; i < ARRAY_SIZE(part->counts); i++)
			count_victims(part->group, (uintptr_t)incident->culprit, part->counts[i]);
}

void groups_init(struct groups *groups, struct trace *trace, size_t members_max)
{
	*groups = (struct groups){ .incidents = { trace, on_incident_closed },
				   .members_max = members_max };
}

static void keep_member(struct groups *groups, const struct slow_frame *frame,
			const struct group_tally *tally)
{
	struct tallied_member *kept;

	if (!groups->members_max)
		return;
	kept = xnew(struct tallied_member);
	*kept = (struct tallied_member){ frame_member_of(frame), tally };
	heap_push(&groups->members, frame->duration_ns, -(s64)frame->name.index, kept);
	if (groups->members.count > groups->members_max)
		free(heap_pop(&groups->members));
}

void groups_add(struct groups *groups, struct slow_frame *frame)
{
	const struct cause *stall = incidents_stall_of(&groups->incidents, frame);
	struct incident *incident = incidents_join(&groups->incidents, frame, stall);
	struct group_tally *tally =
		tally_of(groups, cause_key_of(groups->incidents.trace, frame, stall));

	keep_member(groups, frame, tally);
	if (!tally) {
		groups->ungrouped_count++;
		return;
	}
	add_frame(tally->group, frame, max(frame->duration_ns - frame->median_ns, 0));
	if (stall && cause_place_matters(stall) && cause_text(stall))
		count_text(tally->group, stall->text, 1);
	add_to_incident(incident, tally, frame->reach);
	recurrence_add(&tally->recurrence, frame);
}

void groups_add_typical(struct groups *groups, const struct slow_frame *frame,
			const struct slow_frame *typical, s64 limit_ns)
{
	struct cause_key key =
		cause_key_of(groups->incidents.trace, typical, frame_main_cause(typical));
	struct slow_frame as_typical = *frame;
	struct group_tally *tally;

	key.is_typical = true;
	tally = tally_of(groups, key);
	keep_member(groups, frame, tally);
	if (!tally) {
		groups->ungrouped_count++;
		return;
	}
	as_typical.causes = typical->causes;
	as_typical.jumps = typical->jumps;
	tally->group->is_typical = true;
	tally->group->incident_count++;
	add_frame(tally->group, &as_typical, frame->duration_ns - limit_ns);
}

static bool is_most(u64 part, u64 whole)
{
	return part * 100 >= whole * MOST_PERCENT;
}

/* The group that has most of the frames which are like these but for having a function. */
static struct group_tally *named_like(const struct groups *groups, const struct group_tally *vague)
{
	struct group_tally *largest = NULL;
	u64 count = 0;

	vec_for_each(each, &groups->tallies) {
		const struct frame_group *group = (*each)->group;

		if (!cause_key_is_vaguer(&vague->key, &(*each)->key))
			continue;
		count += group->frame_count;
		if (!largest || group->frame_count > largest->group->frame_count)
			largest = *each;
	}
	return largest && is_most(largest->group->frame_count, count) ? largest : NULL;
}

static void merge(struct group_tally *into, struct group_tally *tally)
{
	const struct frame_group *from = tally->group;
	struct frame_group *to = into->group;
	u64 count = to->frame_count + from->frame_count;

	for (size_t i = 0; i < min(from->frame_count, (u64)GROUP_EXAMPLES); i++)
		add_example(to, from->examples[i].index, from->examples[i].duration_ns);
	to->frame_count = count;
	to->incident_count += from->incident_count;
	to->excess_ns = add_saturating(to->excess_ns, from->excess_ns);
	to->blocks_differ |= from->blocks_differ || block_of(&from->worst) != block_of(&to->worst);
	to->rivals_differ |= tally->key.other_thread != into->key.other_thread;
	to->has_many_texts |= from->has_many_texts;
	vec_for_each(each, &from->texts)
		count_text(to, each->text, each->count);
	map_for_each(slot, &tally->victims)
		count_victims(into, slot->a, *(u64 *)slot->value);
	tally->merged_into = into;
}

/*
 * A short stall may get too few samples, and a wait no stack. A frame that is slower than all
 * with the function had at least their chance of showing it, and so has another cause.
 */
static void merge_unnamed(const struct groups *groups, struct group_tally *vague)
{
	struct group_tally *named = named_like(groups, vague);

	if (!named || vague->group->worst.duration_ns > 2 * named->group->worst.duration_ns)
		return;
	named->group->unnamed_count += vague->group->frame_count;
	merge(named, vague);
}

/* On a busy machine, every compiler and daemon would be a reason of its own. */
static bool has_minor_rival(const struct groups *groups, const struct group_tally *tally)
{
	const struct frame_group *group = tally->group;
	u64 all_frames = 0;
	s64 all_ns = 0;

	if (tally->key.reason != REASON_PREEMPTED || tally->key.interrupt || group->is_typical ||
	    (tally->key.is_queued && tally->victims.count))
		return false;
	if (!tally->key.other_thread)
		return true;
	vec_for_each(each, &groups->tallies) {
		if (!cause_keys_differ_only_in_thread(tally->key, &(*each)->key))
			continue;
		all_ns = add_saturating(all_ns, (*each)->group->excess_ns);
		all_frames += (*each)->group->frame_count;
	}
	return !group->period_ns && !group->period_frames &&
	       group->excess_ns < all_ns / 100 * RIVAL_MIN_PERCENT &&
	       group->frame_count * 100 < all_frames * RIVAL_MIN_PERCENT;
}

static bool have_like_rivals(const struct group_tally *a, const struct group_tally *b)
{
	return cause_keys_differ_only_in_thread(a->key, &b->key);
}

static bool is_queued_behind_culprit(const struct groups *groups, const struct group_tally *tally)
{
	return tally->key.is_queued && tally->group->held_up_by;
}

static bool have_one_culprit(const struct group_tally *a, const struct group_tally *b)
{
	return a->group->held_up_by == b->group->held_up_by;
}

static int worst_first(const void *a, const void *b)
{
	return compare((*(struct group_tally *const *)b)->group->worst.duration_ns,
		       (*(struct group_tally *const *)a)->group->worst.duration_ns);
}

/* Of the groups that are chosen, merges each into the worst that is like it. */
static void merge_alike(const struct groups *groups,
			bool (*is_chosen)(const struct groups *, const struct group_tally *),
			bool (*are_alike)(const struct group_tally *, const struct group_tally *))
{
	VEC(struct group_tally *) chosen = { 0 };

	vec_for_each(tally, &groups->tallies)
		if (!(*tally)->merged_into && is_chosen(groups, *tally))
			vec_push(&chosen, *tally);
	vec_sort(&chosen, worst_first);
	vec_for_each(tally, &chosen) {
		struct group_tally **into = chosen.items;

		while (into != tally && !are_alike(*tally, *into))
			into++;
		if (into != tally)
			merge(*into, *tally);
	}
	vec_release(&chosen);
}

static const struct frame_group *final_group(const struct group_tally *tally)
{
	while (tally->merged_into)
		tally = tally->merged_into;
	return tally->group;
}

static u64 count_victims_of(const struct group_tally *tally, const struct frame_group *culprit)
{
	u64 count = 0;

	map_for_each(slot, &tally->victims)
		if (final_group((struct group_tally *)(uintptr_t)slot->a) == culprit)
			count += *(u64 *)slot->value;
	return count;
}

static void find_culprit(const struct group_tally *tally)
{
	struct frame_group *group = tally->group;

	map_for_each(slot, &tally->victims) {
		const struct frame_group *culprit =
			final_group((struct group_tally *)(uintptr_t)slot->a);

		if (culprit->worst.reach < group->worst.reach &&
		    is_most(count_victims_of(tally, culprit), group->frame_count))
			group->held_up_by = culprit;
	}
}

static int largest_first(const void *a, const void *b)
{
	const struct frame_group *x = *(struct frame_group *const *)a;
	const struct frame_group *y = *(struct frame_group *const *)b;

	return compare(y->excess_ns, x->excess_ns) ?: compare(x->worst.start_ns, y->worst.start_ns);
}

/* Victims of victims are told with the first culprit. */
static void find_culprits(const struct groups *groups)
{
	vec_for_each(tally, &groups->tallies)
		find_culprit(*tally);
	vec_for_each(tally, &groups->tallies) {
		struct frame_group *group = (*tally)->group;

		while (group->held_up_by && group->held_up_by->held_up_by)
			group->held_up_by = group->held_up_by->held_up_by;
	}
}

static void hand_over(struct groups *groups, struct explanation *out)
{
	vec_for_each(tally, &groups->tallies) {
		recurrence_describe(&(*tally)->recurrence, (*tally)->group);
		merge_unnamed(groups, *tally);
	}
	merge_alike(groups, has_minor_rival, have_like_rivals);
	find_culprits(groups);
	merge_alike(groups, is_queued_behind_culprit, have_one_culprit);
	vec_for_each(tally, &groups->tallies) {
		if ((*tally)->merged_into)
			continue;
		vec_sort(&(*tally)->group->texts, commonest_first);
		vec_push(&out->groups, (*tally)->group);
	}
	vec_sort(&out->groups, largest_first);
	out->ungrouped_count = groups->ungrouped_count;
	vec_for_each(item, &groups->members) {
		struct tallied_member *kept = item->value;

		kept->member.group = kept->tally ? final_group(kept->tally) : NULL;
		vec_push(&out->slow_members, kept->member);
	}
}

void groups_finish(struct groups *groups, struct explanation *out)
{
	incidents_release(&groups->incidents);
	if (out)
		hand_over(groups, out);
	vec_for_each(each, &groups->tallies) {
		struct group_tally *tally = *each;

		if (!out || tally->merged_into)
			frame_group_free(tally->group);
		recurrence_release(&tally->recurrence);
		map_release(&tally->victims, free);
		free(tally);
	}
	vec_for_each(item, &groups->members)
		free(item->value);
	vec_release(&groups->members);
	vec_release(&groups->tallies);
	strtab_release(&groups->keys);
}
