// SPDX-License-Identifier: MIT
#include "analyze/explain/blame_wait.h"

#include "analyze/explain/locate.h"
#include "base/alloc.h"

/* Threads that wake each other in turn would make a chain without end. */
#define CHAIN_MAX 8
/* What a waker did is told if it took more than one of so many parts of the wait. */
#define PARTS_MAX 6

static s64 total_length(const interval_list *list)
{
	return intervals_overlap(list, S64_MIN, S64_MAX);
}

/* A breakdown may keep only its first waits; this scales what was found in them to all. */
static s64 scale_to_all(const struct breakdown_entry *entry, s64 ns)
{
	return (s64)((double)ns / (double)total_length(&entry->waits) * (double)entry->ns);
}

static void add_cpu_users(const slices_by_cpu *by_cpu, struct cpu_range wait,
			  struct breakdown *users)
{
	const past_slices *slices;

	if (wait.cpu < 0 || (size_t)wait.cpu >= by_cpu->count)
		return;
	slices = &by_cpu->items[wait.cpu];
	for (size_t i = vec_first_ending_after(slices, wait.start_ns);
	     i < slices->count && slices->items[i].when.start_ns < wait.end_ns; i++)
		breakdown_add(users,
			      &(struct activity){ CAUSE_CPU, .waker = slices->items[i].thread,
						  .interrupt = slices->items[i].interrupt },
			      range_clip(slices->items[i].when, wait.start_ns, wait.end_ns), true);
}

static char *text_of_longest(const struct block_calls *calls)
{
	return calls->text.len ? xmemdup(calls->text.data, calls->text.len) : NULL;
}

static void take_other_block(const struct breakdown *meanwhile, struct cause *cause)
{
	const struct breakdown_entry *entry = breakdown_main_block(meanwhile);

	if (!entry)
		return;
	cause->other_block = entry->activity.block;
	if (!entry->calls.texts_differ || entry->calls.longest_ns > entry->ns / 2)
		cause->other_text = text_of_longest(&entry->calls);
}

static void find_other_block(const struct history *history, const interval_list *during,
			     struct cause *cause)
{
	struct breakdown meanwhile = { 0 };

	history_breakdown(history, cause->other, during, &meanwhile);
	take_other_block(&meanwhile, cause);
	breakdown_release(&meanwhile);
}

/* The thread that an interrupt landed on had the CPU in name only. */
static bool blame_interrupt(const struct history *history, const struct breakdown_entry *entry,
			    struct cause *cause)
{
	const struct breakdown_entry *largest;
	struct breakdown interrupts = { 0 };

	vec_for_each(wait, &entry->waits)
		add_cpu_users(&history->interrupts, *wait, &interrupts);
	largest = breakdown_largest(&interrupts);
	if (largest && largest->ns > total_length(&entry->waits) / 2) {
		cause->reason = REASON_PREEMPTED;
		cause->interrupt = largest->activity.interrupt;
		cause->other_ns = scale_to_all(entry, largest->ns);
	}
	breakdown_release(&interrupts);
	return cause->interrupt;
}

static void blame_cpu(const struct history *history, const struct breakdown_entry *entry,
		      struct cause *cause)
{
	const struct breakdown_entry *rival;
	struct breakdown users = { 0 };

	vec_for_each(wait, &entry->waits)
		add_cpu_users(&history->slices, *wait, &users);
	vec_for_each(user, &users.entries)
		cause->rival_count += (*user)->activity.waker != NULL;
	rival = breakdown_largest(&users);
	if (rival)
		cause->other_ns = scale_to_all(entry, rival->ns);
	if (rival && rival->activity.waker) {
		cause->reason = REASON_PREEMPTED;
		cause->other = rival->activity.waker;
		find_other_block(history, &rival->waits, cause);
	} else if (rival && entry->short_ns > entry->ns / 2) {
		cause->reason = REASON_IDLE_EXIT;
	}
	breakdown_release(&users);
}

static struct activity job_origin(const struct gpu_job *job)
{
	return (struct activity){ CAUSE_GPU, .block = job->block, .waker = job->submitter };
}

static s64 job_overlap(const struct gpu_job *job, const struct gpu_ring *ring,
		       const interval_list *waits)
{
	if (job->ring != ring || !waits->count || job->done_ns <= waits->items[0].start_ns ||
	    job->start_ns >= vec_last(waits).end_ns)
		return 0;
	return intervals_overlap(waits, job->start_ns, job->done_ns);
}

static void describe_jobs(const struct history *history, const struct gpu_ring *ring,
			  const struct breakdown_entry *entry, const struct activity *origin,
			  struct cause *cause)
{
	vec_for_each(job, &history->jobs) {
		struct activity its_origin = job_origin(job);

		if (!activity_equal(&its_origin, origin) || !job_overlap(job, ring, &entry->waits))
			continue;
		cause->job_count++;
		cause->job_ns = max(cause->job_ns, job->done_ns - job->start_ns);
	}
	cause->submitted_in = origin->block;
	if (origin->waker &&
	    !tasks_share_process(history->reasons->trace, cause->thread, origin->waker)) {
		cause->other = origin->waker;
		cause->other_block = origin->block;
	}
}

/* The job that ended the wait may have been quick: what counts is what held the ring meanwhile. */
static void blame_gpu(const struct history *history, const struct breakdown_entry *entry,
		      struct cause *cause)
{
	const struct gpu_model *gpu = model_gpu(history->observer.model);
	const struct breakdown_entry *largest;
	struct breakdown origins = { 0 };
	const struct gpu_ring *ring;

	if (!entry->activity.ring && gpu_ring_count(gpu) != 1)
		return;
	ring = gpu_ring_at(gpu, entry->activity.ring ? entry->activity.ring - 1 : 0);
	cause->ring = ring->name;
	vec_for_each(job, &history->jobs) {
		struct activity origin = job_origin(job);

		breakdown_add(&origins, &origin,
			      (struct cpu_range){ 0, job_overlap(job, ring, &entry->waits) },
			      false);
	}
	largest = breakdown_largest(&origins);
	if (largest) {
		cause->other_ns = scale_to_all(entry, largest->ns);
		describe_jobs(history, ring, entry, &largest->activity, cause);
	}
	breakdown_release(&origins);
}

static s64 held_overlap(const struct held_wait *wait, const struct breakdown_entry *entry)
{
	return intervals_overlap(&entry->waits, wait->when.start_ns, wait->when.end_ns);
}

static struct activity held_origin(const struct held_wait *wait)
{
	return (struct activity){ CAUSE_THREAD, .block = wait->lock, .waker = wait->holder };
}

/* Of a thread's waits, the longest for the lock or the spin that took most of an entry's time. */
static const struct held_wait *main_held_wait(const struct map *by_thread,
					      const struct task *thread,
					      const struct breakdown_entry *entry)
{
	held_waits waits = held_waits_during(by_thread, thread, entry->first_ns, entry->last_ns);
	const struct held_wait *longest = NULL;
	const struct breakdown_entry *largest;
	struct breakdown locks = { 0 };
	s64 longest_ns = 0, lock_ns = 0;

	vec_for_each(wait, &waits) {
		struct activity origin = held_origin(wait);

		breakdown_add(&locks, &origin, (struct cpu_range){ 0, held_overlap(wait, entry) },
			      false);
	}
	largest = breakdown_largest(&locks);
	vec_for_each(wait, &waits) {
		s64 ns = held_overlap(wait, entry);

		if (!largest || wait->lock != largest->activity.block)
			continue;
		lock_ns = add_saturating(lock_ns, ns);
		if (ns > longest_ns && wait->holder == largest->activity.waker) {
			longest = wait;
			longest_ns = ns;
		}
	}
	breakdown_release(&locks);
	return lock_ns >= total_length(&entry->waits) / 2 ? longest : NULL;
}

static void blame_lock(const struct history *history, const struct breakdown_entry *entry,
		       struct cause *cause)
{
	const struct held_wait *longest =
		main_held_wait(&history->lock_waits, cause->thread, entry);

	if (!longest)
		return;
	cause->lock = longest->lock;
	cause->holder = longest->holder;
	cause->holder_block = longest->holder_block;
	if (cause->kind == CAUSE_UNKNOWN) {
		cause->kind = CAUSE_THREAD;
		cause->other = longest->holder;
		cause->other_block = longest->holder_block;
	}
}

/* A spin that no worker accounts for may have gone on because the thread had no CPU. */
static void blame_spin(const struct history *history, const struct breakdown_entry *entry,
		       struct cause *cause)
{
	const struct held_wait *spin = main_held_wait(&history->spins, cause->thread, entry);
	struct cause rival = { CAUSE_CPU };

	if (spin) {
		cause->other = spin->holder;
		return;
	}
	blame_cpu(history, entry, &rival);
	if (!rival.other || rival.other == cause->thread || rival.other_ns <= entry->ns / 2) {
		cause_release(&rival);
		return;
	}
	cause->kind = CAUSE_CPU;
	blame_cpu(history, entry, cause);
	cause_release(&rival);
}

static struct cause blame_link(const struct history *history, const struct task *thread,
			       const struct breakdown_entry *entry, int links_left);

static struct cause *new_link(const struct history *history, const struct task *thread,
			      const struct breakdown_entry *entry, int links_left)
{
	struct cause *link = xnew(struct cause);

	*link = blame_link(history, thread, entry, links_left);
	cause_locate(history->reasons, entry, NULL, 0, link);
	return link;
}

static int longest_first(const void *a, const void *b)
{
	return compare((*(struct breakdown_entry *const *)b)->ns,
		       (*(struct breakdown_entry *const *)a)->ns);
}

/* On a busy machine the wait for a CPU is often the largest part, and would hide the work. */
static void add_other_parts(const struct history *history, const struct breakdown_entry *wait,
			    const struct breakdown_entry *largest, struct breakdown *meanwhile,
			    struct cause *link)
{
	vec_sort(&meanwhile->entries, longest_first);
	vec_for_each(part, &meanwhile->entries) {
		if (*part == largest || (*part)->ns <= total_length(&wait->waits) / PARTS_MAX)
			continue;
		link->besides = new_link(history, link->thread, *part, 0);
		link = link->besides;
	}
}

static void blame_waker(const struct history *history, const struct breakdown_entry *entry,
			struct cause *cause, int links_left)
{
	const struct breakdown_entry *largest;
	struct breakdown meanwhile = { 0 };

	history_breakdown(history, cause->other, &entry->waits, &meanwhile);
	take_other_block(&meanwhile, cause);
	largest = breakdown_largest(&meanwhile);
	if (largest && links_left) {
		cause->then = new_link(history, cause->other, largest, links_left - 1);
		add_other_parts(history, entry, largest, &meanwhile, cause->then);
	}
	breakdown_release(&meanwhile);
}

static struct cause blame_link(const struct history *history, const struct task *thread,
			       const struct breakdown_entry *entry, int links_left)
{
	struct cause cause = { .kind = entry->activity.kind,
			       .missing_data = entry->activity.missing_data,
			       .reason = entry->activity.reason,
			       .thread = thread,
			       .block = entry->activity.block,
			       .text = text_of_longest(&entry->calls),
			       .call_ns = entry->calls.longest_ns,
			       .texts_differ = entry->calls.texts_differ,
			       .start_ns = entry->first_ns,
			       .end_ns = entry->last_ns,
			       .interrupt = entry->activity.interrupt,
			       .time_ns = entry->ns,
			       .other = entry->activity.waker };

	if (cause.kind == CAUSE_CPU && cause.reason != REASON_THROTTLED &&
	    !blame_interrupt(history, entry, &cause))
		blame_cpu(history, entry, &cause);
	if (cause.reason == REASON_SPIN)
		blame_spin(history, entry, &cause);
	if (cause.kind == CAUSE_GPU)
		blame_gpu(history, entry, &cause);
	/* What the thread that let a stopped one go on did until then is beside the point. */
	if (cause.kind == CAUSE_THREAD && cause.other && cause.reason != REASON_STOPPED)
		blame_waker(history, entry, &cause, links_left);
	if ((cause.kind == CAUSE_THREAD && cause.reason != REASON_QUEUED) ||
	    cause.kind == CAUSE_UNKNOWN)
		blame_lock(history, entry, &cause);
	return cause;
}

struct cause blame(const struct history *history, const struct task *thread,
		   const struct breakdown_entry *entry)
{
	return blame_link(history, thread, entry, CHAIN_MAX);
}
