// SPDX-License-Identifier: MIT
#include "analyze/explain/history.h"

#define HISTORY_BYTES_MAX (20 << 20)

void history_want(struct history *history, s64 start_ns, s64 end_ns)
{
	interval_list *wanted = &history->wanted;

	if (wanted->count && start_ns <= vec_last(wanted).end_ns)
		vec_last(wanted).end_ns = max(vec_last(wanted).end_ns, end_ns);
	else
		vec_push(wanted, (struct cpu_range){ start_ns, end_ns });
}

/* Whether to keep something of this size that happened between two times. */
static bool admit(struct history *history, s64 start_ns, s64 end_ns, size_t size)
{
	size_t first = vec_first_ending_after(&history->wanted, start_ns);

	if (first == history->wanted.count || history->wanted.items[first].start_ns >= end_ns)
		return false;
	history->overflowed |= history->bytes + size > HISTORY_BYTES_MAX;
	history->bytes += size;
	return !history->overflowed;
}

static void on_interval(struct observer *self, const struct state_interval *interval)
{
	struct history *history = container_of(self, struct history, observer);
	struct past_interval past = { { interval->start_ns, interval->end_ns, interval->cpu } };
	past_intervals *list;

	if (!admit(history, interval->start_ns, interval->end_ns, sizeof(past)))
		return;
	past.activity = activity_of(history->reasons, interval);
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

static void on_lock_wait(struct lock_tracker *self, const struct lock_wait *wait)
{
	struct history *history = container_of(self, struct history, locks);

	if (!wait->holder ||
	    !admit(history, wait->start_ns, wait->end_ns, sizeof(struct past_lock_wait)))
		return;
	vec_push(
		&history->lock_waits,
		(struct past_lock_wait){ { wait->start_ns, wait->end_ns },
					 wait->waiter->task,
					 wait->holder->thread->task,
					 lock_title(model_trace(self->observer.model), &wait->lock),
					 wait->holder->block });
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

static void free_samples(void *value)
{
	vec_release((past_samples *)value);
	free(value);
}

static void free_intervals(void *value)
{
	vec_release((past_intervals *)value);
	free(value);
}

static void release_slices(slices_by_cpu *by_cpu)
{
	vec_for_each(list, by_cpu)
		vec_release(list);
	vec_release(by_cpu);
}

void history_release(struct history *history)
{
	lock_tracker_release(&history->locks);
	vec_release(&history->wanted);
	map_release(&history->intervals, free_intervals);
	map_release(&history->samples, free_samples);
	release_slices(&history->slices);
	release_slices(&history->interrupts);
	vec_release(&history->jobs);
	vec_release(&history->lock_waits);
}
