// SPDX-License-Identifier: MIT
/* Hands each event to the part of the model that it concerns. */
#include <tracemark.h>

#include "base/alloc.h"
#include "model/internal.h"
#include "trace/stack.h"

/* The thread that wrote a marker, which was running in its own code when it did. */
static inline struct tracked_thread *writer_of(struct model *model, const struct event *marker)
{
	struct tracked_thread *thread = thread_seen(model, marker->tid);

	if (unlikely(marker->flags & (EVENT_BACKDATED | EVENT_INFERRED)) ||
	    marker->kind == EVENT_SPAN)
		return thread;
	/* A thread goes on calling kernel functions after its sched_switch, and in a fence wait. */
	if (unlikely(thread->thread.state != STATE_RUNNING || thread->in_fence_wait) &&
	    site_is_kernel(model->trace, marker->site))
		return thread;
	if (unlikely(thread->thread.state != STATE_RUNNING))
		thread_found_running(model, thread, marker);
	thread->in_fence_wait = false;
	return thread;
}

static void annotate(struct span *span, struct text text)
{
	if (!span || span->annotations.len + text.len > LIMIT_TEXT_BYTES)
		return;
	if (span->annotations.len)
		buf_put_byte(&span->annotations, '\n');
	buf_put_text(&span->annotations, text);
	if (text_take_prefix(&text, TRACEMARK_ZONE_NAME_PREFIX_)) {
		span->text.len = 0;
		buf_put_text(&span->text, text_take_until(&text, '\n'));
	}
}

static void keep_stack(struct model *model, const struct event *event)
{
	struct tracked_thread *thread;

	if (event->wait.is_wait) {
		thread_describe_wait(model, event);
		return;
	}
	thread = thread_seen(model, event->tid);
	thread->next_stack = event->stack;
	thread->next_stack_block = event->name;
}

/* One sampler may take over from another, but then they do not take turns. */
static void check_sampler(struct model *model, struct tracked_thread *thread, u16 buffer)
{
	if (thread->sample_runs && thread->sample_buffer == buffer)
		return;
	thread->sample_buffer = buffer;
	if (thread->sample_runs < 2)
		thread->sample_runs++;
	else
		trace_warn(
			model->trace,
			"both perf and tracemark sampled some threads, so their functions have twice their running time; record with --no-sample");
}

static void take_sample(struct model *model, const struct event *event)
{
	struct sample sample = { .ts = model->now,
				 .period_ns = event->sample.period_ns,
				 .stack = event->stack };
	struct tracked_thread *thread;

	if (event->tid <= 0 || !sample.stack || sample.period_ns <= 0)
		return;
	thread = thread_seen(model, event->tid);
	check_sampler(model, thread, event->buffer);
	sample.thread = &thread->thread;
	sample.span = sample.thread->top;
	sample.in_interrupt = interrupt_on_cpu(model, event->cpu);
	notify(model, sample, &sample);
}

/* Columns that come from another run have that run's lines. */
static void show_own_costs(struct model *model, struct cost_sample sample)
{
	struct costs left;

	if (model->costs && (sample.costs->known & model->costs->columns)) {
		left = *sample.costs;
		left.known &= ~model->costs->columns;
		sample.costs = &left;
	}
	if (sample.costs->known)
		notify(model, cost_sample, &sample);
}

static void take_cost_sample(struct model *model, const struct event *event)
{
	struct cost_sample sample = { .ts = model->now,
				      .stack = event->stack,
				      .costs = event->costs };

	if (event->tid <= 0 || !sample.stack)
		return;
	sample.thread = &thread_seen(model, event->tid)->thread;
	sample.span = sample.thread->top;
	show_own_costs(model, sample);
}

static void take_profile_line(struct model *model, const struct event *event)
{
	struct cost_sample sample = { .ts = TIME_UNKNOWN, .costs = event->costs };

	if (!event->site)
		return;
	sample.stack = trace_intern_stack(model->trace, &event->site, 1);
	show_own_costs(model, sample);
}

static void charge_costs(struct model *model, const struct event *event)
{
	const struct thread *thread = model_thread(model, event->tid);

	if (thread && thread->top && event->costs)
		costs_add(&thread->top->self_costs, event->costs);
}

static void take_gpu_event(struct model *model, const struct event *event)
{
	const struct thread *thread = model_thread(model, event->tid);
	const struct span *block = thread ? thread->top : NULL;
	const struct gpu_job *job = gpu_model_put(model->gpu, event, block ? block->name : 0,
						  block ? block->serial : 0);

	threads_gpu(model, event, job);
	if (job && job->submit_ns == event->ts && job->serial != model->last_submitted_job) {
		model->last_submitted_job = job->serial;
		notify(model, gpu_submit, job);
	}
}

static inline void take_event(struct model *model, const struct event *event)
{
	switch (event->kind) {
	case EVENT_BEGIN:
	case EVENT_SPAN:
	case EVENT_ASYNC_BEGIN:
		spans_begin(model, writer_of(model, event), event);
		break;
	case EVENT_END:
		spans_end(model, writer_of(model, event), event);
		break;
	case EVENT_ASYNC_END:
		spans_end_async(model, writer_of(model, event), event);
		break;
	case EVENT_FIBER:
		fibers_switch(model, writer_of(model, event), event);
		break;
	case EVENT_ANNOTATE:
		annotate(writer_of(model, event)->thread.top, event->text);
		break;
	case EVENT_FRAME:
		frames_mark(model, writer_of(model, event), event->name);
		break;
	case EVENT_FRAME_LABEL:
		frames_label(writer_of(model, event), event->text);
		break;
	case EVENT_STACK:
		keep_stack(model, event);
		break;
	case EVENT_SAMPLE:
		take_sample(model, event);
		break;
	case EVENT_COST_SAMPLE:
		take_cost_sample(model, event);
		break;
	case EVENT_RECORD:
		frames_between_events(model, event);
		break;
	case EVENT_MESSAGE:
		if (event->tid != NO_TID)
			writer_of(model, event);
		frames_between_events(model, event);
		break;
	case EVENT_COUNTER:
	case EVENT_ALLOC:
	case EVENT_FREE:
	case EVENT_LOCK:
		if (event->tid != NO_TID)
			writer_of(model, event);
		break;
	case EVENT_COSTS:
		charge_costs(model, event);
		break;
	case EVENT_SWITCH:
		threads_switch(model, event);
		break;
	case EVENT_WAKE:
		threads_wake(model, event);
		break;
	case EVENT_ASLEEP:
		threads_found_asleep(model, event);
		break;
	case EVENT_EXEC:
		spans_abandon(model, thread_seen(model, event->tid));
		break;
	case EVENT_SYSCALL:
		threads_syscall(model, event);
		break;
	case EVENT_INTERRUPT:
		interrupts_take(model, event);
		break;
	case EVENT_FREQUENCY:
		threads_frequency(model, event);
		break;
	case EVENT_THROTTLE:
		threads_throttle(model, event);
		break;
	case EVENT_TIMER:
		cycles_set_timer(model, event);
		break;
	case EVENT_GPU:
		take_gpu_event(model, event);
		break;
	case EVENT_VBLANK:
		frames_vblank(model, event);
		break;
	case EVENT_LOST:
		threads_lose_track(model, event);
		break;
	}
}

static void show_event(struct model *model, const struct event *event)
{
	bool is_raw = event_is_raw(event);

	vec_for_each(observer, &model->observers)
		if ((*observer)->event && (!is_raw || (*observer)->wants_raw))
			(*observer)->event(*observer, event);
}

static int model_put(struct sink *sink, const struct event *event)
{
	struct model *model = container_of(sink, struct model, sink);

	if (likely(event_has_time(event))) {
		if (unlikely(model->known_ends.count))
			spans_end_known(model, event->ts);
		model->now = max(model->now, event->ts);
		take_event(model, event);
	} else if (event->kind == EVENT_TASK) {
		thread_recheck_id(model, event->tid);
	} else if (event->kind == EVENT_PROFILE_LINE && model->wants_cost_samples) {
		take_profile_line(model, event);
	}
	if (model->wants_events)
		show_event(model, event);
	return model->status;
}

static void job_retired(void *context, const struct gpu_job *job)
{
	notify((struct model *)context, gpu_job, job);
}

struct model *model_new(struct trace *trace, const struct model_options *options, struct error *err)
{
	struct model *model = xnew(struct model);

	model->sink.put = model_put;
	model->trace = trace;
	model->err = err;
	model->now = model->blind_until_ns = -LIMIT_TIME_NS;
	model->has_handlers = trace_meta(trace, META_IRQ_HANDLERS);
	if (options)
		model->options = *options;
	model->costs = model->options.costs;
	model->gpu = gpu_model_new(trace, (struct gpu_callbacks){ job_retired, model });
	frames_choose_source(model);
	return model;
}

void model_free(struct model *model)
{
	if (!model)
		return;
	frames_release(model);
	spans_release(model);
	gpu_model_free(model->gpu);
	map_release(&model->threads_by_tid, NULL);
	map_release(&model->throttles, free);
	vec_release(&model->threads);
	vec_release(&model->cpus);
	vec_release(&model->buffers);
	vec_release(&model->observers);
	arena_release(&model->arena);
	free(model);
}

void model_observe(struct model *model, struct observer *observer)
{
	observer->model = model;
	vec_push(&model->observers, observer);
	model->wants_events |= observer->event != NULL;
	model->wants_intervals |= observer->interval != NULL;
	model->wants_cost_samples |= observer->cost_sample != NULL;
	model->wants_raw |= observer->wants_raw;
	model->wants_reasons |= observer->wants_reasons;
	model->frames.tracks_waits |= observer->frame_begin || observer->frame_end;
}

int model_finish(struct model *model)
{
	s64 end_ns;

	spans_end_known(model, S64_MAX);
	end_ns = model->now;
	vec_for_each(each, &model->threads) {
		model->now = max((*each)->thread.last_ns, (*each)->thread.accounted_ns);
		thread_tell_held(model, *each);
		spans_abandon(model, *each);
		frames_abandon(model, *each);
	}
	fibers_abandon(model);
	spans_abandon_async(model);
	model->now = end_ns;
	frame_end(model, model->frames.since_vblank, false);
	model->frames.since_vblank = NULL;
	gpu_model_finish(model->gpu);
	return model->status;
}

int model_run(struct model *model, struct capture *capture, unsigned int replay_flags)
{
	int ret = capture_replay(capture, replay_flags | (model->wants_raw ? REPLAY_RAW : 0),
				 &model->sink);

	return ret ? ret : model_finish(model);
}

/* Async spans share out their thread's time from when the first of them began; see overlaps.c. */
bool model_can_narrow(const struct model *model)
{
	return model->trace->summary.complete && !model->costs &&
	       !trace_has(model->trace, EVENT_ASYNC_BEGIN);
}

struct sink *model_sink(struct model *model)
{
	return &model->sink;
}

void model_fail(struct model *model, int code)
{
	if (!model->status)
		model->status = code;
}

struct trace *model_trace(const struct model *model)
{
	return model->trace;
}

s64 model_now(const struct model *model)
{
	return model->now;
}

enum frame_source model_frame_source(const struct model *model)
{
	return model->frames.source;
}

const struct model_options *model_options(const struct model *model)
{
	return &model->options;
}

const struct gpu_model *model_gpu(const struct model *model)
{
	return model->gpu;
}

struct thread *model_thread(const struct model *model, s32 tid)
{
	struct tracked_thread *thread = map_get(&model->threads_by_tid, (u32)tid, 0);

	return thread && model->now < thread->thread.task->end_ns ? &thread->thread : NULL;
}

size_t model_thread_count(const struct model *model)
{
	return model->threads.count;
}

struct thread *model_thread_at(const struct model *model, size_t index)
{
	return &model->threads.items[index]->thread;
}

size_t model_path_count(const struct model *model)
{
	return model->paths.count;
}

const struct call_path *model_path_at(const struct model *model, size_t index)
{
	return model->paths.items[index];
}
