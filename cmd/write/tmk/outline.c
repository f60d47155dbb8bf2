// SPDX-License-Identifier: MIT
/*
 * Every event is kept unless it is known to leave no mark. Those are a block that lies within the
 * segment, a thread's switches and wake-ups between its first switch and its last turn on a CPU,
 * and events that say nothing of other times. Where the model would do something that these rules
 * do not foresee, the segments concerned get no outline.
 */
#include "write/tmk/outline.h"

#include "base/alloc.h"
#include "decode/decode.h"
#include "format/tmk.h"
#include "trace/pairing.h"
#include "trace/stack.h"

#define HELD_BYTES_MAX (16 << 20)
#define KEPT_SHARE_MAX 4 /* an outline with over a quarter of the events does not pay */
#define NOT_HELD UINT32_MAX

/* An event of the current segment, as it is stored. They are known by their indexes. */
struct held_event {
	u32 offset;
	u32 other_edge; /* of a block within the segment, which is kept or left out whole */
	bool is_kept;
};

struct open_block {
	u64 id;
	str_id name;
	u32 begin; /* NOT_HELD in a later segment */
};

struct thread_outline {
	VEC(struct open_block) blocks;
	VEC(u32) since_switch_in; /* the scheduler's events */
	enum { UNSURE, ON_CPU, OFF_CPU } state; /* ON_CPU only if the model has it running */
	bool has_markers;
	bool needs_marker; /* its next one is kept */

	struct thread_in_segment {
		bool is_seen, has_begun, has_switched, is_waker;
	} here;
};

struct cpu_outline {
	struct thread_outline *running; /* or NULL */
	u32 last_switch; /* its index + 1, or 0 */
	bool needs_switch; /* its next one is kept */
};

enum seen { SEEN_AT_ALL = BIT(0), SEEN_AS_BEGIN = BIT(1), SEEN_WITH_RULE = BIT(2) };

struct outliner {
	struct sink decoded;
	struct sink *decode;
	struct trace *trace;
	VEC(struct tmk_segment) segments; /* those that have ended */
	struct tmk_segment segment;
	s64 now_ns, void_until_ns, blind_until_ns;

	struct buf bytes;
	VEC(struct held_event) held;
	u32 last_timed;
	const struct event *stored; /* the last of those, while it is decoded */
	u32 decoded_count; /* from that */

	struct map threads;
	VEC(struct cpu_outline) cpus;
	u32 scheduler_buffer; /* + 1 */
	u8 kinds[EVENT_KIND_COUNT]; /* enum seen, as are the next two */
	VEC(u8) names, types;
};

static u32 current(const struct outliner *self)
{
	return (u32)self->held.count - 1;
}

static void keep(struct outliner *self, u32 index)
{
	if (index != NOT_HELD)
		self->held.items[index].is_kept = true;
}

static void keep_if(struct outliner *self, bool condition)
{
	vec_last(&self->held).is_kept |= condition;
}

/* Keeps the current event unless *flag is set, and sets it. */
static void keep_first(struct outliner *self, bool *flag)
{
	keep_if(self, !*flag);
	*flag = true;
}

static void keep_unseen(struct outliner *self, u8 *seen, enum seen as)
{
	keep_if(self, !(*seen & as));
	*seen |= as;
}

/* Voids the outlines of the current segment, and of all between it and these times. */
static void void_outlines(struct outliner *self, s64 from_ns, s64 until_ns)
{
	for (size_t i = self->segments.count; i-- && self->segments.items[i].last_ns >= from_ns;)
		self->segments.items[i].has_outline = false;
	self->segment.has_outline = false;
	self->void_until_ns = max(self->void_until_ns, until_ns);
}

static struct thread_outline *thread_of(struct outliner *self, s32 tid)
{
	return map_get(&self->threads, (u32)tid, 0) ?:
		       map_get_or_new(&self->threads, (u32)tid, 0, sizeof(struct thread_outline));
}

static struct cpu_outline *cpu_of(struct outliner *self, const struct event *event)
{
	return vec_at(&self->cpus, (size_t)max(event->cpu, 0));
}

static void keep_last_switch(struct outliner *self, const struct cpu_outline *cpu)
{
	if (cpu->last_switch)
		keep(self, cpu->last_switch - 1);
}

static void doubt_running(struct thread_outline *thread)
{
	if (thread->state == ON_CPU)
		thread->state = UNSURE;
}

static void keep_open_blocks(struct outliner *self, struct thread_outline *thread)
{
	for (size_t i = thread->blocks.count; i-- && thread->blocks.items[i].begin != NOT_HELD;) {
		keep(self, thread->blocks.items[i].begin);
		thread->blocks.items[i].begin = NOT_HELD;
	}
}

/* A marker shows that its thread runs, and ends a wait for a fence. See the model's writer_of(). */
static struct thread_outline *take_marker(struct outliner *self, const struct event *event)
{
	struct thread_outline *thread = thread_of(self, event->tid);

	thread->has_markers = true;
	keep_first(self, &thread->here.is_seen);
	if (likely(thread->state == ON_CPU && !thread->needs_marker))
		return thread;
	keep_if(self, true);
	if ((event->flags & (EVENT_BACKDATED | EVENT_INFERRED)) ||
	    site_is_kernel(self->trace, event->site))
		return thread;
	/* Or the thread may seem to hold the CPU from an earlier turn, and lose it at the next switch. */
	if (event->cpu >= 0)
		keep_last_switch(self, cpu_of(self, event));
	if (event->cpu >= 0 || (thread->state == UNSURE && event->ts > self->blind_until_ns))
		thread->state = ON_CPU;
	thread->needs_marker = false;
	return thread;
}

static void take_begin(struct outliner *self, const struct event *event)
{
	struct thread_outline *thread = take_marker(self, event);

	/* Unlike a counter, it settles the thread's time so far, whatever goes missing later. */
	keep_first(self, &thread->here.has_begun);
	keep_unseen(self, vec_at(&self->names, event->name), SEEN_AS_BEGIN);
	if (thread->blocks.count < LIMIT_NESTING / 2)
		vec_push(&thread->blocks,
			 (struct open_block){ event->span.id, event->name, current(self) });
	else
		void_outlines(self, event->ts, S64_MAX);
}

static void take_end(struct outliner *self, const struct event *event)
{
	struct thread_outline *thread = take_marker(self, event);
	const struct open_block *blocks = thread->blocks.items;
	size_t depth = thread->blocks.count;

	while (depth && !end_matches(event, blocks[depth - 1].name, blocks[depth - 1].id))
		depth--;
	if (depth && depth == thread->blocks.count && blocks[depth - 1].begin != NOT_HELD) {
		self->held.items[blocks[depth - 1].begin].other_edge = current(self);
		vec_last(&self->held).other_edge = blocks[depth - 1].begin;
	} else {
		keep_if(self, true);
		keep_open_blocks(self, thread);
	}
	if (depth)
		thread->blocks.count = depth - 1;
}

/* Up to a thread's first switch, such events decide what it did before the segment. */
static void concern(struct outliner *self, struct thread_outline *thread)
{
	keep_if(self, !thread->here.has_switched);
	vec_push(&thread->since_switch_in, current(self));
}

static struct thread_outline *switch_thread(struct outliner *self, s32 tid, bool is_in)
{
	struct thread_outline *thread = tid > 0 ? thread_of(self, tid) : NULL;

	if (!thread)
		return NULL;
	if (is_in)
		thread->since_switch_in.count = 0;
	concern(self, thread);
	thread->state = is_in ? ON_CPU : OFF_CPU;
	thread->here.is_seen = thread->here.has_switched = true;
	return thread;
}

static void take_switch(struct outliner *self, const struct event *event)
{
	struct cpu_outline *cpu = cpu_of(self, event);
	struct thread_outline *previous = switch_thread(self, event->tid, false);

	/* A switch is missing, and this is how the model learns that the other thread has left. */
	if (cpu->running && cpu->running != previous) {
		concern(self, cpu->running);
		doubt_running(cpu->running);
	}
	keep_if(self, !cpu->last_switch || cpu->needs_switch);
	*cpu = (struct cpu_outline){ switch_thread(self, event->sched_switch.next_tid, true),
				     current(self) + 1 };
}

static void take_off_cpu(struct outliner *self, s32 tid)
{
	struct thread_outline *thread = thread_of(self, tid);

	concern(self, thread);
	thread->here.is_seen = true;
	if (thread->state == UNSURE)
		thread->state = OFF_CPU;
}

static void take_scheduler_event(struct outliner *self, const struct event *event)
{
	self->scheduler_buffer = self->scheduler_buffer ?: event->buffer + 1U;
	if (self->scheduler_buffer != event->buffer + 1U ||
	    (event->flags & (EVENT_INFERRED | EVENT_BACKDATED)))
		void_outlines(self, event->ts, S64_MAX);
	if (event->kind == EVENT_SWITCH) {
		take_switch(self, event);
		return;
	}
	if (event->wake.tid > 0)
		take_off_cpu(self, event->wake.tid);
	thread_of(self, event->tid)->here.is_waker = true;
}

/* Which threads the model loses track of depends on what ran where just then. */
static void take_loss(struct outliner *self, const struct event *event)
{
	void_outlines(self, event->ts, event->lost.until_ns);
	self->blind_until_ns = max(self->blind_until_ns, event->lost.until_ns);
	map_for_each(slot, &self->threads)
		doubt_running(slot->value);
}

/* The id may be another thread's from here on. */
static void take_task(struct outliner *self, const struct event *event)
{
	struct thread_outline *thread = thread_of(self, event->tid);

	keep_open_blocks(self, thread);
	thread->needs_marker = true;
	thread->here.is_seen = thread->here.has_begun = thread->here.has_switched = false;
	if (event->task.evidence >= TASK_DECLARED)
		doubt_running(thread);
	if (task_evidence_has_time(event->task.evidence) && event->ts != self->now_ns &&
	    trace_reuses_id(self->trace, event->tid))
		void_outlines(self, event->ts, event->ts);
}

static void take_whole_span(struct outliner *self, const struct event *event)
{
	thread_of(self, event->tid)->has_markers = true;
	if (!(event->flags & EVENT_ON_GPU) || !(event->flags & EVENT_BACKDATED))
		void_outlines(self, event->ts, add_saturating(event->ts, event->span.duration_ns));
}

static void take_kept(struct outliner *self, const struct event *event)
{
	keep_if(self, true);
	switch (event->kind) {
	case EVENT_ASYNC_BEGIN:
	case EVENT_ASYNC_END:
	case EVENT_ANNOTATE:
	case EVENT_FRAME:
	case EVENT_FRAME_LABEL:
	case EVENT_ALLOC:
	case EVENT_FREE:
	case EVENT_LOCK:
		take_marker(self, event);
		break;
	case EVENT_SPAN:
		take_whole_span(self, event);
		break;
	case EVENT_FIBER:
		void_outlines(self, event->ts, S64_MAX);
		break;
	case EVENT_LOST:
		take_loss(self, event);
		break;
	case EVENT_ASLEEP:
		take_off_cpu(self, event->tid);
		break;
	case EVENT_EXEC:
		keep_open_blocks(self, thread_of(self, event->tid));
		break;
	case EVENT_GPU: /* a marker ends a wait for a fence, and a switch the effect of a signal */
		thread_of(self, event->tid)->needs_marker = true;
		cpu_of(self, event)->needs_switch = true;
		break;
	case EVENT_TASK:
		take_task(self, event);
		break;
	}
}

/* Whether its decoder will not miss it. Only atrace's begins, ends and counters stand alone. */
static bool is_plain_marker(const struct event *stored)
{
	const struct record *record = &stored->record;
	struct text text;

	if (stored->kind != EVENT_RECORD)
		return stored->kind != EVENT_EXT;
	text = field_text(record, record->type->marker);
	return text.len && (*text.ptr == 'B' || *text.ptr == 'E' || *text.ptr == 'C');
}

static void take_edge(struct outliner *self, const struct event *event)
{
	const struct event *stored = self->stored;

	keep_if(self, !is_plain_marker(stored));
	if (stored->kind == EVENT_RECORD && !stored->record.type->marker.present)
		void_outlines(self, event->ts, S64_MAX); /* the kernel's calls, which markers cut */
	else if (event->ts != self->now_ns || (event->flags & EVENT_BACKDATED))
		void_outlines(self, event->ts, event->ts);
	(event->kind == EVENT_BEGIN ? take_begin : take_end)(self, event);
}

static int put_decoded(struct sink *sink, const struct event *event)
{
	struct outliner *self = container_of(sink, struct outliner, decoded);

	keep_if(self, self->decoded_count++ || event->flags & EVENT_BACKDATED);
	keep_unseen(self, &self->kinds[event->kind], SEEN_AT_ALL);
	keep_unseen(self, vec_at(&self->names, event->name), SEEN_AT_ALL);
	switch (event->kind) {
	case EVENT_BEGIN:
	case EVENT_END:
		take_edge(self, event);
		break;
	case EVENT_COUNTER:
	case EVENT_MESSAGE:
		keep_if(self, !is_plain_marker(self->stored));
		if (event->tid != NO_TID)
			take_marker(self, event);
		break;
	case EVENT_SWITCH:
	case EVENT_WAKE:
		take_scheduler_event(self, event);
		break;
	case EVENT_SYSCALL:
	case EVENT_INTERRUPT:
	case EVENT_TIMER:
		break;
	default:
		take_kept(self, event);
	}
	return 0;
}

/* A record that has a rule and gives no event may have changed its decoder. */
static void take_record(struct outliner *self, const struct record_type *type)
{
	u8 *seen = vec_at(&self->types, type->index);

	if (!*seen && decode_has_rule(trace_string(self->trace, type->system),
				      trace_string(self->trace, type->name)))
		*seen = SEEN_WITH_RULE;
	keep_unseen(self, seen, SEEN_AT_ALL);
	keep_if(self, !self->decoded_count && (*seen & SEEN_WITH_RULE));
}

static void take_time(struct outliner *self, const struct event *event)
{
	if (event->ts < self->now_ns)
		void_outlines(self, event->ts, S64_MAX);
	if (self->last_timed == NOT_HELD) {
		self->segment.first_ns = event->ts;
		keep_if(self, true);
	}
	self->segment.last_ns = self->now_ns = max(self->now_ns, event->ts);
	self->last_timed = current(self);
}

int outliner_add(struct outliner *self, const struct event *event)
{
	size_t size = event_packed_size(event);
	int ret;

	vec_push(&self->held, (struct held_event){ (u32)self->bytes.len, NOT_HELD });
	event_pack(buf_reserve(&self->bytes, size), event);
	self->bytes.len += size;
	if (event_has_time(event) && !(event->flags & EVENT_BACKDATED))
		take_time(self, event);
	self->stored = event;
	self->decoded_count = 0;
	ret = sink_put(self->decode, event);
	if (event->kind == EVENT_RECORD)
		take_record(self, event->record.type);
	keep_if(self, event->kind == EVENT_EXT || event->flags & EVENT_BACKDATED);
	return ret;
}

bool outliner_has(const struct outliner *self, size_t events)
{
	return self->held.count >= events || self->bytes.len >= HELD_BYTES_MAX;
}

static void keep_last_events(struct outliner *self)
{
	keep(self, self->last_timed);
	vec_for_each(cpu, &self->cpus) {
		keep_last_switch(self, cpu);
		cpu->last_switch = 0;
	}
	map_for_each(slot, &self->threads) {
		struct thread_outline *thread = slot->value;

		keep_open_blocks(self, thread);
		vec_for_each(index, &thread->since_switch_in)
			keep(self, *index);
		/* Which wake-ups show that it is alive, and so lengthen its spans, is not known. */
		if (thread->has_markers && thread->here.is_waker && !thread->here.is_seen)
			self->segment.has_outline = false;
		thread->since_switch_in.count = 0;
		thread->here = (struct thread_in_segment){ 0 };
	}
}

static bool send_outline(struct outliner *self, struct sink *sink)
{
	size_t room = self->held.count / KEPT_SHARE_MAX;

	vec_for_each(held, &self->held) {
		if (!held->is_kept &&
		    (held->other_edge == NOT_HELD || !self->held.items[held->other_edge].is_kept))
			continue;
		if (!room-- || sink_put(sink, event_unpack(self->bytes.data + held->offset)) < 0)
			return false;
	}
	return true;
}

static void begin_segment(struct outliner *self)
{
	self->segment = (struct tmk_segment){ self->now_ns, self->now_ns,
					      self->void_until_ns < self->now_ns };
	self->held.count = self->bytes.len = 0;
	self->last_timed = NOT_HELD;
}

bool outliner_end_segment(struct outliner *self, struct sink *sink)
{
	keep_last_events(self);
	self->segment.has_outline = self->segment.has_outline && send_outline(self, sink);
	vec_push(&self->segments, self->segment);
	begin_segment(self);
	return vec_last(&self->segments).has_outline;
}

void outliner_put_index(const struct outliner *self, struct buf *out)
{
	vec_for_each(segment, &self->segments) {
		buf_put_varint(out, segment->has_outline);
		buf_put_varint(out, zigzag(segment->first_ns));
		buf_put_varint(out, zigzag(segment->last_ns));
	}
}

struct outliner *outliner_new(struct trace *trace, struct error *err)
{
	struct outliner *self = xnew(struct outliner);

	self->decoded.put = put_decoded;
	self->decode = decode_open(trace, false, &self->decoded, err);
	self->trace = trace;
	self->void_until_ns = self->blind_until_ns = S64_MIN;
	self->now_ns = -LIMIT_TIME_NS;
	begin_segment(self);
	return self;
}

static void thread_free(void *value)
{
	struct thread_outline *thread = value;

	vec_release(&thread->blocks);
	vec_release(&thread->since_switch_in);
	free(thread);
}

void outliner_free(struct outliner *self)
{
	if (!self)
		return;
	decode_close(self->decode);
	map_release(&self->threads, thread_free);
	vec_release(&self->segments);
	vec_release(&self->held);
	vec_release(&self->cpus);
	vec_release(&self->names);
	vec_release(&self->types);
	buf_release(&self->bytes);
	free(self);
}
