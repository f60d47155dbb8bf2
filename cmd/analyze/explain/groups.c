// SPDX-License-Identifier: MIT
#include "analyze/explain/groups.h"

#include <ctype.h>

#include "analyze/explain/recurrence.h"
#include "base/alloc.h"

#define GROUPS_MAX 2000
/* Android gives one number to a frame of each process on the screen. */
#define NUMBERED_SPANS_MAX 4
/* So much of a group speaks for all of it. */
#define MOST_PERCENT 80

/* What the causes of a group have in common. It has no padding, so it can be interned. */
struct group_key {
	u32 kind, missing_data, is_typical;
	str_id set, block, other_thread, other_block, interrupt, lock;
	/* These are unknown for a frame that got no stack. */
	u32 reason;
	str_id function;
};

struct group_tally {
	struct group_key key;
	struct frame_group *group;
	struct recurrence recurrence;
	struct map victims; /* how many of its frames, by the address of the culprit's tally */
	struct group_tally *merged_into; /* or NULL */
};

static str_id without_digits(struct trace *trace, str_id name)
{
	struct buf family = { 0 };
	str_id id;

	for (const char *c = trace_string(trace, name); *c; c++)
		if (!isdigit((u8)*c))
			buf_put_byte(&family, (u8)*c);
	id = trace_intern(trace, buf_text(&family));
	buf_release(&family);
	return id;
}

/* Workers of one pool differ only in their numbers. */
static str_id thread_family(struct trace *trace, const struct task *thread)
{
	return thread ? without_digits(trace, thread->name) : 0;
}

/* A number in a name that hardly recurs is the frame's or the job's. */
static str_id block_family(struct trace *trace, str_id block)
{
	return block && trace_span_count(trace, block) <= NUMBERED_SPANS_MAX ?
		       without_digits(trace, block) :
		       block;
}

/* A few samples show the function, but it is chance whether they show it in the kernel. */
static enum reason reason_in_key(const struct cause *cause)
{
	if (cause->kind == CAUSE_CODE && cause_place_matters(cause))
		return REASON_UNKNOWN;
	return cause->reason;
}

static struct group_key key_of(struct trace *trace, const struct slow_frame *frame)
{
	const struct cause *cause = frame_main_cause(frame);
	struct group_key key = { CAUSE_UNKNOWN, .set = frame->name.set };

	if (!cause)
		return key;
	key.kind = cause->kind;
	key.missing_data = cause->missing_data;
	key.reason = reason_in_key(cause);
	key.interrupt = cause->interrupt;
	if (cause->kind != CAUSE_IO)
		key.other_thread = thread_family(trace, cause->other);
	if (!cause_place_matters(cause))
		return key;
	key.block = block_family(trace, cause->block);
	key.function = trace_site(trace, cause->site).function;
	key.lock = cause->lock;
	key.other_block = block_family(trace, cause->other_block);
	return key;
}

/* NULL if there are too many. */
static struct group_tally *tally_of(struct groups *groups, struct group_key key)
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

static void add_to_incident(struct incident *incident, struct group_tally *tally, bool is_victim)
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
	part->victim_count += is_victim;
	if (!is_victim && !incident->culprit)
		incident->culprit = tally;
}

static void on_incident_closed(struct incidents *self, const struct incident *incident)
{
	vec_for_each(part, &incident->parts)
		if (incident->culprit && part->victim_count)
			*(u64 *)map_get_or_new(&part->group->victims, (uintptr_t)incident->culprit,
					       0, sizeof(u64)) += part->victim_count;
}

void groups_init(struct groups *groups, struct trace *trace)
{
	*groups = (struct groups){ .incidents = { trace, on_incident_closed } };
}

void groups_add(struct groups *groups, struct slow_frame *frame)
{
	struct incident *incident = incidents_join(&groups->incidents, frame);
	struct group_tally *tally = tally_of(groups, key_of(groups->incidents.trace, frame));

	if (!tally) {
		groups->ungrouped_count++;
		return;
	}
	add_frame(tally->group, frame, max(frame->duration_ns - frame->median_ns, 0));
	add_to_incident(incident, tally, frame->is_victim);
	recurrence_add(&tally->recurrence, frame);
}

void groups_add_typical(struct groups *groups, const struct slow_frame *frame,
			const struct slow_frame *typical, s64 limit_ns)
{
	struct group_key key = key_of(groups->incidents.trace, typical);
	struct slow_frame as_typical = *frame;
	struct group_tally *tally;

	key.is_typical = true;
	tally = tally_of(groups, key);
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

static bool is_vaguer(const struct group_key *vague, const struct group_key *key)
{
	return !vague->function && key->function && (!vague->reason || vague->reason == key->reason) &&
	       !memcmp(vague, key, offsetof(struct group_key, reason));
}

/* The group that has most of the frames which are like these but for having a function. */
static struct group_tally *named_like(const struct groups *groups, const struct group_tally *vague)
{
	struct group_tally *largest = NULL;
	u64 count = 0;

	vec_for_each(each, &groups->tallies) {
		const struct frame_group *group = (*each)->group;

		if (!is_vaguer(&vague->key, &(*each)->key))
			continue;
		count += group->frame_count;
		if (!largest || group->frame_count > largest->group->frame_count)
			largest = *each;
	}
	return largest && is_most(largest->group->frame_count, count) ? largest : NULL;
}

/*
 * A short stall may get too few samples, and a wait no stack. A frame that is slower than all
 * with the function had at least their chance of showing it, and so has another cause.
 */
static void merge_unnamed(const struct groups *groups, struct group_tally *vague)
{
	struct group_tally *named = named_like(groups, vague);
	const struct frame_group *from = vague->group;
	struct frame_group *to;
	u64 count;

	if (!named || from->worst.duration_ns > 2 * named->group->worst.duration_ns)
		return;
	to = named->group;
	count = to->frame_count + from->frame_count;
	for (size_t i = 0; i < min(from->frame_count, (u64)GROUP_EXAMPLES); i++)
		add_example(to, from->examples[i].index, from->examples[i].duration_ns);
	to->frame_count = count;
	to->unnamed_count += from->frame_count;
	to->incident_count += from->incident_count;
	to->excess_ns = add_saturating(to->excess_ns, from->excess_ns);
	vague->merged_into = named;
}

static const struct frame_group *final_group(const struct group_tally *tally)
{
	return (tally->merged_into ?: tally)->group;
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

		if (culprit != group && !culprit->worst.is_victim && group->worst.is_victim &&
		    is_most(count_victims_of(tally, culprit),
			    group->frame_count - group->unnamed_count))
			group->held_up_by = culprit;
	}
}

static int largest_first(const void *a, const void *b)
{
	const struct frame_group *x = *(struct frame_group *const *)a;
	const struct frame_group *y = *(struct frame_group *const *)b;

	return compare(y->excess_ns, x->excess_ns) ?: compare(x->worst.start_ns, y->worst.start_ns);
}

static void hand_over(struct groups *groups, struct explanation *out)
{
	vec_for_each(tally, &groups->tallies)
		merge_unnamed(groups, *tally);
	vec_for_each(tally, &groups->tallies) {
		if ((*tally)->merged_into)
			continue;
		recurrence_describe(&(*tally)->recurrence, (*tally)->group);
		find_culprit(*tally);
		vec_push(&out->groups, (*tally)->group);
	}
	vec_sort(&out->groups, largest_first);
	out->ungrouped_count = groups->ungrouped_count;
}

void groups_finish(struct groups *groups, struct explanation *out)
{
	incidents_release(&groups->incidents);
	if (out)
		hand_over(groups, out);
	vec_for_each(each, &groups->tallies) {
		struct group_tally *tally = *each;

		if (!out || tally->merged_into) {
			slow_frame_release(&tally->group->worst);
			free(tally->group);
		}
		recurrence_release(&tally->recurrence);
		map_release(&tally->victims, free);
		free(tally);
	}
	vec_release(&groups->tallies);
	strtab_release(&groups->keys);
}
