// SPDX-License-Identifier: MIT
#include "record/session.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/units.h"

#define DRAIN_INTERVAL_NS (20 * NSEC_PER_MSEC)

/* They are prepared and drained in this order. Raw events pass the last one's filter first. */
static const struct record_feature *const features[] = {
	&cost_feature,
	&hooks_feature,
	&markers_feature,
	&symbols_feature,
};

#define stream_of(pointer, member) container_of(pointer, struct stream, member)

void session_setenv(struct session *session, const char *name, const char *value)
{
	vec_push(&stream_of(session, session)->program->variables,
		 (struct variable){ xstrdup(name), xstrdup(value) });
}

void session_preload(struct session *session, const char *path)
{
	vec_push(&stream_of(session, session)->program->preloads, xstrdup(path));
}

void session_wrap(struct session *session, const char *const *argv)
{
	for (; *argv; argv++)
		vec_push(&stream_of(session, session)->program->wrapper, xstrdup(*argv));
}

void session_watch(struct session *session, int fd)
{
	vec_push(&stream_of(session, session)->watched, (struct pollfd){ fd, POLLIN });
}

void session_unwatch(struct session *session, int fd)
{
	struct stream *stream = stream_of(session, session);

	vec_for_each(watched, &stream->watched) {
		if (watched->fd == fd) {
			*watched = stream->watched.items[--stream->watched.count];
			return;
		}
	}
}

int session_as_user(struct session *session, int (*check)(void *context), void *context)
{
	return user_call(stream_of(session, session)->user, check, context);
}

int session_become_user(struct session *session)
{
	return user_become(stream_of(session, session)->user, session->err);
}

void session_say(struct session *session, const char *format, ...)
{
	char message[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	stream_of(session, session)->say(message);
}

static out_of_line void add_loss(struct record_result *result, const struct event *event)
{
	struct loss *loss = NULL;

	vec_for_each(known, &result->losses) {
		if (known->cpu == event->cpu)
			loss = known;
	}
	if (!loss) {
		vec_push(&result->losses, (struct loss){ .cpu = event->cpu });
		loss = &vec_last(&result->losses);
	}
	if (event->lost.count < 0)
		loss->uncounted = true;
	else
		loss->count = add_saturating(loss->count, event->lost.count);
}

static inline int store_event(struct stream *stream, const struct event *event)
{
	if (unlikely(event->kind == EVENT_LOST))
		add_loss(stream->result, event);
	else
		stream->result->events += event_has_time(event);
	vec_for_each(store, &stream->stores) {
		int ret = sink_put(&(*store)->sink, event);

		if (unlikely(ret < 0))
			return ret;
	}
	return 0;
}

static int count_put(struct sink *sink, const struct event *event)
{
	return store_event(stream_of(sink, count), event);
}

int session_catch_up(struct session *session, s64 until_ns)
{
	struct stream *stream = stream_of(session, session);
	int ret = stream->buffers ? buffers_send(stream->buffers, until_ns, stream->filtered) : 0;

	stream->kernel_due_ns = stream->buffers ? buffers_next_ns(stream->buffers) : S64_MAX;
	return ret;
}

/* A feature's event goes in behind the kernel's older ones, so nothing is copied or sorted. */
static int merge_put(struct sink *sink, const struct event *event)
{
	struct stream *stream = stream_of(sink, merge);

	if (unlikely(event->ts >= stream->kernel_due_ns) && event_has_time(event) &&
	    !(event->flags & EVENT_BACKDATED)) {
		int ret = session_catch_up(&stream->session, event->ts);

		if (ret < 0)
			return ret;
	}
	return event_is_raw(event) ? sink_put(stream->filtered, event) : store_event(stream, event);
}

int stream_open(struct stream *stream)
{
	struct session *session = &stream->session;

	stream->merge.put = merge_put;
	stream->count.put = count_put;
	stream->filtered = &stream->count;
	session->sink = &stream->merge;
	session->drain_interval_ns = DRAIN_INTERVAL_NS;

	for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
		struct running_feature running = { .feature = features[i] };
		int ret;

		if (running.feature->wanted && !running.feature->wanted(session))
			continue;
		running.state = xcalloc(1, running.feature->state_size ?: 1);
		vec_push(&stream->features, running);
		ret = running.feature->prepare ? running.feature->prepare(session, running.state) :
						 0;
		if (ret < 0)
			return ret;
	}
	vec_for_each(running, &stream->features) {
		if (running->feature->filter)
			stream->filtered =
				running->feature->filter(session, running->state, stream->filtered);
	}
	return 0;
}

void stream_release(struct stream *stream)
{
	while (stream->features.count) {
		struct running_feature running = stream->features.items[--stream->features.count];

		if (running.feature->release)
			running.feature->release(&stream->session, running.state);
		free(running.state);
	}
	vec_release(&stream->features);
	vec_release(&stream->watched);
}

void stream_wait(struct stream *stream, s64 last_round_ns)
{
	s64 left_ns = last_round_ns + stream->session.drain_interval_ns - monotonic_ns();
	struct timespec timeout = { left_ns / NSEC_PER_SEC, left_ns % NSEC_PER_SEC };

	if (left_ns > 0)
		ppoll(stream->watched.items, stream->watched.count, &timeout, NULL);
}

int stream_drain(struct stream *stream, s64 until_ns)
{
	int ret = stream->buffers ? buffers_refill(stream->buffers, stream->filtered) : 0;

	stream->kernel_due_ns = S64_MIN;
	vec_for_each(running, &stream->features) {
		if (ret >= 0 && running->feature->drain)
			ret = running->feature->drain(&stream->session, running->state, until_ns);
	}
	return ret < 0 ? ret : session_catch_up(&stream->session, until_ns);
}

int stream_finish(struct stream *stream)
{
	int ret = stream_drain(stream, S64_MAX);

	if (ret >= 0 && stream->buffers)
		ret = buffers_finish(stream->buffers, stream->filtered);
	/* Outermost filter first, so that what one lets go of still passes through the others. */
	for (size_t i = stream->features.count; ret >= 0 && i--;) {
		const struct running_feature *running = &stream->features.items[i];

		if (running->feature->finish)
			ret = running->feature->finish(&stream->session, running->state);
	}
	return ret;
}
