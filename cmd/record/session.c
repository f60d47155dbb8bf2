// SPDX-License-Identifier: MIT
#include "record/session.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/units.h"
#include "order/summary.h"
#include "trace/batch.h"

#define DRAIN_INTERVAL_NS (20 * NSEC_PER_MSEC)

/* They are prepared and drained in this order. Raw events pass the last one's filter first. */
static const struct record_feature *const features[] = {
	&probe_feature,	   &cost_feature,    &dumps_feature,   &hooks_feature,
	&presents_feature, &markers_feature, &symbols_feature, &sample_feature,
};

#define state_of(pointer, member) container_of(pointer, struct session_state, member)

void session_setenv(struct session *session, const char *name, const char *value)
{
	vec_push(&state_of(session, session)->program->variables,
		 (struct variable){ xstrdup(name), xstrdup(value) });
}

void session_append_env(struct session *session, const char *name, const char *value,
			const char *if_unset)
{
	vec_push(&state_of(session, session)->program->variables,
		 (struct variable){ xstrdup(name), xstrdup(value), if_unset });
}

void session_preload(struct session *session, const char *path)
{
	vec_push(&state_of(session, session)->program->preloads, xstrdup(path));
}

void session_wrap(struct session *session, const char *const *argv)
{
	for (; *argv; argv++)
		vec_push(&state_of(session, session)->program->wrapper, xstrdup(*argv));
}

bool session_is_wrapped(struct session *session)
{
	return state_of(session, session)->program->wrapper.count;
}

void session_watch(struct session *session, int fd)
{
	vec_push(&state_of(session, session)->watched, (struct pollfd){ fd, POLLIN });
}

void session_unwatch(struct session *session, int fd)
{
	struct session_state *state = state_of(session, session);

	vec_for_each(watched, &state->watched) {
		if (watched->fd == fd) {
			*watched = state->watched.items[--state->watched.count];
			return;
		}
	}
}

int session_as_user(struct session *session, int (*check)(void *context), void *context)
{
	return user_call(state_of(session, session)->user, check, context);
}

int session_become_user(void *context)
{
	struct session *session = context;

	return user_become(state_of(session, session)->user, session->err);
}

int session_become_program(struct session *session)
{
	return program_become_user(state_of(session, session)->user, session->err);
}

void session_say(struct session *session, const char *format, ...)
{
	char message[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	state_of(session, session)->say(message);
}

static inline int output_event(struct session_state *state, const struct event *event)
{
	if (unlikely(event->kind == EVENT_LOST))
		loss_list_add(&state->result->losses, event);
	else
		state->result->events += event_has_time(event);
	vec_for_each(output, &state->outputs) {
		int ret = sink_put(&(*output)->sink, event);

		if (unlikely(ret < 0))
			return ret;
	}
	return 0;
}

static int output_batch(struct session_state *state, struct event_batch batch)
{
	int ret = 0;

	state->result->events += batch.count;
	vec_for_each(output, &state->outputs)
		ret = ret < 0 ? ret : sink_put_batch(&(*output)->sink, batch);
	return ret;
}

static int count_put(struct sink *sink, const struct event *event)
{
	return output_event(state_of(sink, count), event);
}

void session_merge(struct session *session, struct ordered_source *source)
{
	struct session_state *state = state_of(session, session);

	state->source = source;
	source->sink = &state->count;
}

static int send_kernel_records(struct session_state *state, s64 until_ns)
{
	int ret = state->buffers ? buffers_send(state->buffers, until_ns, state->filtered) : 0;

	state->kernel_due_ns = state->buffers ? buffers_next_ns(state->buffers) : S64_MAX;
	return ret;
}

int session_catch_up(struct session *session, s64 until_ns)
{
	struct session_state *state = state_of(session, session);
	struct ordered_source *source = state->source;
	s64 next_ns = S64_MAX;
	int ret;

	while (source && (next_ns = source->next_ns(source)) <= min(until_ns, S64_MAX - 1)) {
		ret = send_kernel_records(state, next_ns);
		ret = ret < 0 ? ret : source->send_next(source);
		if (ret < 0)
			return ret;
	}
	ret = send_kernel_records(state, add_saturating(until_ns, state->clock_ahead_ns));
	state->kernel_due_ns = min(state->kernel_due_ns, next_ns);
	return ret;
}

/* A feature's event goes in behind the kernel's older ones, so nothing is copied or sorted. */
static int merge_put(struct sink *sink, const struct event *event)
{
	struct session_state *state = state_of(sink, merge);

	if (unlikely(event->ts >= state->kernel_due_ns) && event_has_time(event) &&
	    !(event->flags & EVENT_BACKDATED)) {
		int ret = send_kernel_records(state, event->ts);

		if (ret < 0)
			return ret;
	}
	if (event_is_raw(event) || event->kind == EVENT_FRAME)
		return sink_put(state->filtered, event);
	return output_event(state, event);
}

/* How many come before until_ns, but at least one. */
static size_t count_before(struct event_batch batch, s64 until_ns)
{
	size_t count = 1;

	if (likely(batch.items[batch.count - 1].ts < until_ns))
		return batch.count;
	while (count < batch.count && batch.items[count].ts < until_ns)
		count++;
	return count;
}

static int merge_put_batch(struct sink *sink, struct event_batch batch)
{
	struct session_state *state = state_of(sink, merge);
	int ret = 0;

	while (batch.count && ret >= 0) {
		if (batch.items[0].ts >= state->kernel_due_ns)
			ret = send_kernel_records(state, batch.items[0].ts);
		if (ret >= 0)
			ret = output_batch(state,
					   batch_take(&batch,
						      count_before(batch, state->kernel_due_ns)));
	}
	return ret;
}

static int shift_put(struct sink *sink, const struct event *event)
{
	struct session_state *state = state_of(sink, shift);
	struct event shifted = *event;

	shifted.ts = add_saturating(event->ts, state->clock_ahead_ns);
	if (event->kind == EVENT_LOST)
		shifted.lost.until_ns = add_saturating(event->lost.until_ns, state->clock_ahead_ns);
	return merge_put(&state->merge, &shifted);
}

static void follow_program(void *context, pid_t pid)
{
	struct session_state *state = context;

	state->session.pid = pid;
	vec_for_each(running, &state->features) {
		if (running->feature->follow)
			running->feature->follow(&state->session, running->state);
	}
}

int session_open(struct session_state *state)
{
	struct session *session = &state->session;

	state->shift.put = shift_put;
	state->merge = (struct sink){ merge_put, merge_put_batch };
	state->count.put = count_put;
	state->filtered = &state->count;
	session->sink = state->clock_ahead_ns ? &state->shift : &state->merge;
	session->drain_interval_ns = DRAIN_INTERVAL_NS;

	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		struct running_feature running = { .feature = features[i] };
		int ret;

		if (running.feature->wanted && !running.feature->wanted(session))
			continue;
		running.state = xcalloc(1, running.feature->state_size ?: 1);
		vec_push(&state->features, running);
		ret = running.feature->prepare ? running.feature->prepare(session, running.state) :
						 0;
		if (ret < 0)
			return ret;
	}
	vec_for_each(running, &state->features) {
		if (running->feature->filter)
			state->filtered =
				running->feature->filter(session, running->state, state->filtered);
	}
	state->program->before_exec = follow_program;
	state->program->context = state;
	if (session->attached)
		follow_program(state, session->pid);
	return 0;
}

void session_release(struct session_state *state)
{
	while (state->features.count) {
		struct running_feature running = state->features.items[--state->features.count];

		if (running.feature->release)
			running.feature->release(&state->session, running.state);
		free(running.state);
	}
	vec_release(&state->features);
	vec_release(&state->watched);
	vec_release(&state->session.sampled_counters);
}

void session_wait(struct session_state *state, s64 last_round_ns)
{
	s64 left_ns = last_round_ns + state->session.drain_interval_ns - monotonic_ns();
	struct timespec timeout = { left_ns / NSEC_PER_SEC, left_ns % NSEC_PER_SEC };

	if (left_ns > 0)
		ppoll(state->watched.items, state->watched.count, &timeout, NULL);
}

int session_drain(struct session_state *state, s64 until_ns)
{
	int ret = state->buffers ? buffers_refill(state->buffers, state->filtered) : 0;

	state->kernel_due_ns = S64_MIN;
	vec_for_each(running, &state->features) {
		if (ret >= 0 && running->feature->drain)
			ret = running->feature->drain(&state->session, running->state, until_ns);
	}
	return ret < 0 ? ret : session_catch_up(&state->session, until_ns);
}

int session_finish(struct session_state *state)
{
	int ret = session_drain(state, S64_MAX);

	if (ret >= 0 && state->buffers)
		ret = buffers_finish(state->buffers, state->filtered);
	state->result->lost_samples = state->session.lost_samples;
	/* Outermost filter first, so that what one lets go of still passes through the others. */
	for (size_t i = state->features.count; ret >= 0 && i--;) {
		const struct running_feature *running = &state->features.items[i];

		if (running->feature->finish)
			ret = running->feature->finish(&state->session, running->state);
	}
	return ret;
}
