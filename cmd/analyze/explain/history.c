// SPDX-License-Identifier: MIT
#include "analyze/explain/history.h"

#include "base/alloc.h"

void history_want(struct history *history, s64 start_ns, s64 end_ns)
{
	interval_list *wanted = &history->wanted;

	if (wanted->count && start_ns <= vec_last(wanted).end_ns)
		vec_last(wanted).end_ns = max(vec_last(wanted).end_ns, end_ns);
	else
		vec_push(wanted, (struct cpu_range){ start_ns, end_ns });
}

static bool is_wanted(const struct history *history, s64 start_ns, s64 end_ns)
{
	size_t first;

	if (!history->wanted.count || vec_last(&history->wanted).end_ns <= start_ns)
		return false;
	first = vec_first_ending_after(&history->wanted, start_ns);
	return history->wanted.items[first].start_ns < end_ns;
}

/* Whether to keep something of this size that happened between two times. */
static bool admit(struct history *history, s64 start_ns, s64 end_ns, size_t size)
{
	if (!is_wanted(history, start_ns, end_ns))
		return false;
	if (history->bytes + size > HISTORY_BYTES_MAX) {
		history->overflowed = true;
		return false;
	}
	history->bytes += size;
	return true;
}

static size_t interval_size(size_t text_len)
{
	return sizeof(struct past_interval) + text_len;
}

static void on_interval(struct observer *self, const struct state_interval *interval)
{
	struct history *history = container_of(self, struct history, observer);
	struct past_interval past = { { interval->start_ns, interval->end_ns, interval->cpu } };
	past_intervals *list;

	if (!admit(history, interval->start_ns, interval->end_ns,
		   interval_size(interval->span ? interval->span->text.len : 0)))
		return;
	past.activity = activity_of(history->reasons, interval);
	if (past.activity.text.len)
		past.activity.text.ptr = xmemdup(past.activity.text.ptr, past.activity.text.len);
	list = map_get_or_new(&history->intervals, task_key(interval->thread->task), 0,
			      sizeof(*list));
	vec_push(list, past);
}

static void on_sample(struct observer *self, const struct sample *sample)
{
	struct history *history = container_of(self, struct history, observer);
	struct past_sample past = { { sample->ts, sample->ts + 1 },
				    .stack = sample->stack,
				    .period_ns = sample->period_ns };
	past_samples *list;

	if (sample->in_interrupt || !admit(history, sample->ts, sample->ts + 1, sizeof(past)))
		return;
	past.activity = activity_of_sample(history->reasons, sample);
	past.activity.text = TEXT_NONE;
	list = map_get_or_new(&history->samples, task_key(sample->thread->task), 0, sizeof(*list));
	vec_push(list, past);
}

static void keep_slice(struct history *history, slices_by_cpu *by_cpu, struct past_slice past)
{
	past_slices *list;

	if (!admit(history, past.when.start_ns, past.when.end_ns, sizeof(past)))
		return;
	list = vec_at(by_cpu, (size_t)past.when.cpu);
	vec_push(list, past);
}

static void on_cpu_slice(struct observer *self, const struct cpu_slice *slice)
{
	struct history *history = container_of(self, struct history, observer);

	if (slice->is_partial && !slice->thread)
		return;
	keep_slice(history, &history->slices,
		   (struct past_slice){ { slice->start_ns, slice->end_ns, slice->cpu },
					slice->thread ? slice->thread->task : NULL });
}

static void on_interrupt(struct observer *self, const struct cpu_interrupt *interrupt)
{
	struct history *history = container_of(self, struct history, observer);

	keep_slice(history, &history->interrupts,
		   (struct past_slice){ { interrupt->start_ns, interrupt->end_ns, interrupt->cpu },
					.interrupt = interrupt->name });
}

static void on_gpu_job(struct observer *self, const struct gpu_job *job)
{
	struct history *history = container_of(self, struct history, observer);

	if (job->start_ns != TIME_UNKNOWN && job->done_ns != TIME_UNKNOWN &&
	    admit(history, job->start_ns, job->done_ns, sizeof(*job)))
		vec_push(&history->jobs, *job);
}

static void keep_held_wait(struct history *history, struct map *by_thread,
			   const struct task *waiter, struct held_wait wait)
{
	held_waits *list;

	if (!admit(history, wait.when.start_ns, wait.when.end_ns, sizeof(wait)))
		return;
	list = map_get_or_new(by_thread, task_key(waiter), 0, sizeof(*list));
	vec_push(list, wait);
}

static void on_lock_wait(struct lock_tracker *self, const struct lock_wait *wait)
{
	struct history *history = container_of(self, struct history, locks);

	if (wait->holder && is_wanted(history, wait->start_ns, wait->end_ns))
		keep_held_wait(history, &history->lock_waits, wait->waiter->task,
			       (struct held_wait){ { wait->start_ns, wait->end_ns },
						   wait->holder->thread->task,
						   lock_title(history->reasons->trace, &wait->lock),
						   wait->holder->block });
}

static void on_spin(struct spin_tracker *self, const struct ended_block *spin)
{
	struct history *history = container_of(self, struct history, spin_tracker);
	const struct ended_block *work = is_wanted(history, spin->start_ns, spin->end_ns) ?
						 spin_find_work(self, spin) :
						 NULL;

	if (work)
		keep_held_wait(
			history, &history->spins, spin->thread,
			(struct held_wait){ { spin->start_ns, min(work->end_ns, spin->end_ns) },
					    work->thread });
}

held_waits held_waits_during(const struct map *by_thread, const struct task *thread, s64 start_ns,
			     s64 end_ns)
{
	const held_waits *all = map_get(by_thread, task_key(thread), 0);
	size_t first, end;

	if (!all)
		return (held_waits){ 0 };
	first = end = vec_first_ending_after(all, start_ns);
	while (end < all->count && all->items[end].when.start_ns < end_ns)
		end++;
	return (held_waits){ all->items + first, end - first };
}

void history_observe(struct history *history, struct model *model, struct kernel_reasons *reasons)
{
	history->reasons = reasons;
	history->observer = (struct observer){ .interval = on_interval,
					       .sample = on_sample,
					       .cpu_slice = on_cpu_slice,
					       .interrupt = on_interrupt,
					       .gpu_job = on_gpu_job };
	model_observe(model, &history->observer);
	history->spin_tracker.ended = on_spin;
	spin_tracker_observe(&history->spin_tracker, model);
	history->locks.waited = on_lock_wait;
	if (trace_has(model_trace(model), EVENT_LOCK))
		lock_tracker_observe(&history->locks, model);
}

static void add_samples(const past_samples *list, struct cpu_range during,
			struct breakdown *breakdown)
{
	for (size_t i = vec_first_ending_after(list, during.start_ns);
	     i < list->count && list->items[i].when.start_ns < during.end_ns; i++)
		breakdown_add_sample(breakdown, &list->items[i].activity, list->items[i].stack,
				     list->items[i].period_ns);
}

void history_breakdown(const struct history *history, const struct task *thread,
		       const interval_list *during, struct breakdown *breakdown)
{
	const past_intervals *list = map_get(&history->intervals, task_key(thread), 0);
	const past_samples *samples = map_get(&history->samples, task_key(thread), 0);

	if (!list)
		return;
	vec_for_each(interval, during)
		for (size_t i = vec_first_ending_after(list, interval->start_ns);
		     i < list->count && list->items[i].when.start_ns < interval->end_ns; i++)
			breakdown_add(breakdown, &list->items[i].activity,
				      range_clip(list->items[i].when, interval->start_ns,
						 interval->end_ns),
				      true);
	if (!samples)
		return;
	vec_for_each(interval, during)
		add_samples(samples, *interval, breakdown);
}

/* These return the bytes that they freed. */
#define forget_items(list, ns)                                   \
	({                                                       \
		size_t ended = vec_first_ending_after(list, ns); \
		vec_drop_first(list, ended);                     \
		if (!(list)->count)                              \
			vec_release(list);                       \
		ended * sizeof(*(list)->items);                  \
	})

static size_t forget_intervals(past_intervals *list, s64 ns)
{
	size_t text_bytes = 0;

	for (size_t i = vec_first_ending_after(list, ns); i--;) {
		text_bytes += list->items[i].activity.text.len;
		free((char *)list->items[i].activity.text.ptr);
	}
	return text_bytes + forget_items(list, ns);
}

static size_t forget_slices(slices_by_cpu *by_cpu, s64 ns)
{
	size_t bytes = 0;

	vec_for_each(list, by_cpu)
		bytes += forget_items(list, ns);
	return bytes;
}

static size_t forget_held_waits(struct map *by_thread, s64 ns)
{
	size_t bytes = 0;

	map_for_each(slot, by_thread)
		bytes += forget_items((held_waits *)slot->value, ns);
	return bytes;
}

static size_t forget_jobs(struct history *history, s64 ns)
{
	size_t count = history->jobs.count, kept = 0;

	vec_for_each(job, &history->jobs)
		if (job->done_ns > ns)
			history->jobs.items[kept++] = *job;
	history->jobs.count = kept;
	return (count - kept) * sizeof(struct gpu_job);
}

void history_forget(struct history *history, s64 ns)
{
	forget_items(&history->wanted, ns);
	map_for_each(slot, &history->intervals)
		history->bytes -= forget_intervals(slot->value, ns);
	map_for_each(slot, &history->samples)
		history->bytes -= forget_items((past_samples *)slot->value, ns);
	history->bytes -= forget_slices(&history->slices, ns) +
			  forget_slices(&history->interrupts, ns) +
			  forget_held_waits(&history->lock_waits, ns) +
			  forget_held_waits(&history->spins, ns) + forget_jobs(history, ns);
}

void history_release(struct history *history)
{
	history_forget(history, S64_MAX);
	lock_tracker_release(&history->locks);
	spin_tracker_release(&history->spin_tracker);
	map_release(&history->intervals, free);
	map_release(&history->samples, free);
	map_release(&history->lock_waits, free);
	map_release(&history->spins, free);
	vec_release(&history->slices);
	vec_release(&history->interrupts);
	vec_release(&history->jobs);
}
