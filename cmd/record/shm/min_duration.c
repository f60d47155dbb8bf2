// SPDX-License-Identifier: MIT
#include "record/shm/min_duration.h"

#include "base/alloc.h"
#include "base/map.h"
#include "trace/limits.h"

struct held_begin {
	s64 ns;
	str_id name;
	u32 site;
	size_t text_offset, text_length;
};

struct held_thread {
	s32 tid;
	VEC(struct held_begin) begins;
	struct buf texts;
};

struct min_duration {
	struct sink sink;
	struct sink *next;
	s64 ns;
	struct map threads; /* struct held_thread by tid */
};

static struct event event_for(const struct held_thread *thread, const struct held_begin *begin)
{
	struct event event = { .ts = begin->ns,
			       .kind = EVENT_BEGIN,
			       .flags = EVENT_BACKDATED,
			       .cpu = NO_CPU,
			       .tid = thread->tid,
			       .name = begin->name,
			       .site = begin->site };

	if (begin->text_length)
		event.text = (struct text){ thread->texts.data + begin->text_offset,
					    begin->text_length };
	return event;
}

/* Sends, as blocks with no end, those from depth up that began by latest_ns. */
static int send_unfinished(struct min_duration *stage, const struct held_thread *thread,
			   size_t depth, s64 latest_ns)
{
	int ret = 0;

	for (; ret >= 0 && depth < thread->begins.count; depth++) {
		struct event event = event_for(thread, &thread->begins.items[depth]);

		if (event.ts <= latest_ns)
			ret = sink_put(stage->next, &event);
	}
	return ret;
}

static int put_end(struct min_duration *stage, struct held_thread *thread, const struct event *end)
{
	size_t depth = thread->begins.count;
	const struct held_begin *begin;
	int ret = 0;

	while (depth && thread->begins.items[depth - 1].name != end->name)
		depth--;
	if (!depth)
		return sink_put(stage->next, end);
	begin = &thread->begins.items[depth - 1];
	if (end->ts - begin->ns >= stage->ns) {
		struct event span = event_for(thread, begin);

		span.kind = EVENT_SPAN;
		span.flags |= EVENT_WRITTEN_AT_END;
		span.span.duration_ns = end->ts - begin->ns;
		ret = send_unfinished(stage, thread, depth, end->ts - stage->ns) ?:
			      sink_put(stage->next, &span);
	}
	thread->texts.len = begin->text_offset;
	thread->begins.count = depth - 1;
	return ret;
}

static int put(struct sink *sink, const struct event *event)
{
	struct min_duration *stage = container_of(sink, struct min_duration, sink);
	struct held_thread *thread;

	if (event->kind != EVENT_BEGIN && event->kind != EVENT_END)
		return sink_put(stage->next, event);
	thread = map_get_or_new(&stage->threads, (u32)event->tid, 0, sizeof(*thread));
	thread->tid = event->tid;
	if (event->kind == EVENT_END)
		return put_end(stage, thread, event);
	if (thread->begins.count == LIMIT_NESTING)
		return sink_put(stage->next, event);
	vec_push(&thread->begins, (struct held_begin){ event->ts, event->name, event->site,
						       thread->texts.len, event->text.len });
	if (event->text.len)
		buf_put_text(&thread->texts, event->text);
	return 0;
}

struct sink *min_duration_open(s64 min_duration_ns, struct sink *next)
{
	struct min_duration *stage = xnew(struct min_duration);

	*stage = (struct min_duration){ .sink.put = put, .next = next, .ns = min_duration_ns };
	return &stage->sink;
}

int min_duration_flush(struct sink *sink)
{
	struct min_duration *stage = container_of(sink, struct min_duration, sink);

	map_for_each(slot, &stage->threads) {
		int ret = send_unfinished(stage, slot->value, 0, S64_MAX);

		if (ret < 0)
			return ret;
	}
	return 0;
}

static void free_thread(void *value)
{
	struct held_thread *thread = value;

	vec_release(&thread->begins);
	buf_release(&thread->texts);
	free(thread);
}

void min_duration_close(struct sink *sink)
{
	struct min_duration *stage;

	if (!sink)
		return;
	stage = container_of(sink, struct min_duration, sink);
	map_release(&stage->threads, free_thread);
	free(stage);
}
