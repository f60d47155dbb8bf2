// SPDX-License-Identifier: MIT
/*
 * Functions, memory, locks, call stacks, GPU zones and names: from extension records to
 * typed events.
 */
#include "decode/ext/instrument.h"

#include "decode/decoder.h"

/*
 * An extension record's stamp and the program's own reading of the same clock are closer
 * than this.
 */
#define SAME_CLOCK_NS NSEC_PER_SEC

struct instrument_state {
	struct buf text;
	bool in_gpuvis_text;
};

static const u8 required_words[] = {
	[TRACEMARK_EXT_CALL] = 1,
	[TRACEMARK_EXT_RETURN] = 1,
	[TRACEMARK_EXT_WHOLE_CALL] = TRACEMARK_SPAN_WORDS + 1,
	[TRACEMARK_EXT_ALLOC] = TRACEMARK_ALLOC_WORDS,
	[TRACEMARK_EXT_FREE] = TRACEMARK_FREE_WORDS,
	[TRACEMARK_EXT_LOCK] = TRACEMARK_LOCK_WORDS,
	[TRACEMARK_EXT_GPU_ZONE] = TRACEMARK_SPAN_WORDS,
	[TRACEMARK_EXT_HOT_CALLS] = TRACEMARK_SPAN_WORDS + 1,
	[TRACEMARK_EXT_LATE] = TRACEMARK_LATE_WORDS,
};

static const struct lock_event lock_ops[] = {
	[TRACEMARK_OP_WAIT] = { .op = LOCK_WAIT },
	[TRACEMARK_OP_ACQUIRED] = { .op = LOCK_ACQUIRED },
	[TRACEMARK_OP_ACQUIRED_SHARED] = { .op = LOCK_ACQUIRED, .shared = true },
	[TRACEMARK_OP_GAVE_UP] = { .op = LOCK_GAVE_UP },
	[TRACEMARK_OP_RELEASED] = { .op = LOCK_RELEASED },
	[TRACEMARK_OP_COND_WAIT] = { .op = LOCK_COND_WAIT },
	[TRACEMARK_OP_COND_WOKEN] = { .op = LOCK_COND_WOKEN },
};

static bool is_whole(const struct event *ext)
{
	u32 kind = ext->ext.kind;

	return kind >= ARRAY_SIZE(required_words) || ext->ext.count >= required_words[kind];
}

static struct locations locations_from(const struct event *ext, size_t first)
{
	return (struct locations){ ext->ext.words + first, ext->ext.count - first };
}

/*
 * The program's times are CLOCK_MONOTONIC. On another clock, its "now" is the extension
 * record's stamp.
 */
static void backdate(const struct trace *trace, const struct event *ext, u64 time_ns, u64 now_ns,
		     struct event *out)
{
	const char *clock = trace_meta(trace, META_CLOCK);
	s64 skew_ns = add_saturating(ext->ts, -(s64)now_ns);

	if (clock && strcmp(clock, "mono") == 0 && skew_ns > -SAME_CLOCK_NS &&
	    skew_ns < SAME_CLOCK_NS)
		skew_ns = 0;
	out->flags |= EVENT_BACKDATED;
	out->cpu = NO_CPU;
	out->ts = add_saturating((s64)time_ns, skew_ns);
}

static bool take_span(const struct trace *trace, const struct event *ext, struct event *out)
{
	const u64 *words = ext->ext.words;

	if (words[0] > words[1] || words[1] >= LIMIT_TIME_NS || words[2] >= LIMIT_TIME_NS)
		return false;
	backdate(trace, ext, words[0], words[2], out);
	out->kind = EVENT_SPAN;
	out->flags |= EVENT_WRITTEN_AT_END;
	out->span.duration_ns = (s64)(words[1] - words[0]);
	return true;
}

static bool take_memory(const struct event *ext, enum event_kind kind, struct event *out)
{
	const u64 *words = ext->ext.words;

	out->kind = (u8)kind;
	out->name = 0;
	out->memory.address = words[0];
	out->memory.heap = words[1] == TRACEMARK_HEAP_CUSTOM ? HEAP_CUSTOM : HEAP_MALLOC;
	out->memory.size = kind == EVENT_ALLOC ? words[2] : 0;
	return words[1] <= TRACEMARK_HEAP_CUSTOM;
}

static bool take_lock(const struct event *ext, struct event *out)
{
	const u64 *words = ext->ext.words;

	if (words[1] >= ARRAY_SIZE(lock_ops))
		return false;
	out->kind = EVENT_LOCK;
	out->lock = lock_ops[words[1]];
	out->lock.address = words[0];
	return true;
}

static bool take_text(const struct event *ext, enum event_kind kind, struct event *out)
{
	out->kind = (u8)kind;
	out->text = ext->text;
	return ext->text.len > 0;
}

static bool take_late(const struct trace *trace, const struct event *ext, struct event *out,
		      struct locations *locations)
{
	const u64 *words = ext->ext.words;

	if (words[0] >= LIMIT_TIME_NS || words[1] >= LIMIT_TIME_NS)
		return false;
	backdate(trace, ext, words[0], words[1], out);
	if (words[2] == TRACEMARK_EXT_ANNOTATE)
		return take_text(ext, EVENT_ANNOTATE, out);
	*locations = locations_from(ext, TRACEMARK_LATE_WORDS);
	out->kind = words[2] == TRACEMARK_EXT_STACK ? EVENT_STACK : EVENT_BEGIN;
	return words[2] == TRACEMARK_EXT_STACK ||
	       (words[2] == TRACEMARK_EXT_CALL && locations->count);
}

bool ext_instrument_event(struct trace *trace, const struct event *ext, struct event *out,
			  struct locations *locations)
{
	if (unlikely(!is_whole(ext)))
		return false;
	*out = event_decoded(ext, EVENT_BEGIN);
	out->name = ext->name;
	out->site = ext->site;
	locations->count = 0;

	switch (ext->ext.kind) {
	case TRACEMARK_EXT_CALL:
		*locations = locations_from(ext, 0);
		return true;
	case TRACEMARK_EXT_RETURN:
		out->kind = EVENT_END;
		*locations = locations_from(ext, 0);
		return true;
	case TRACEMARK_EXT_WHOLE_CALL:
		*locations = locations_from(ext, TRACEMARK_SPAN_WORDS);
		return take_span(trace, ext, out);
	case TRACEMARK_EXT_STACK:
		out->kind = EVENT_STACK;
		*locations = locations_from(ext, 0);
		return true;
	case TRACEMARK_EXT_ALLOC:
		*locations = locations_from(ext, TRACEMARK_ALLOC_WORDS);
		return take_memory(ext, EVENT_ALLOC, out);
	case TRACEMARK_EXT_FREE:
		return take_memory(ext, EVENT_FREE, out);
	case TRACEMARK_EXT_LOCK:
		*locations = locations_from(ext, TRACEMARK_LOCK_WORDS);
		return take_lock(ext, out);
	case TRACEMARK_EXT_GPU_ZONE:
		*locations = locations_from(ext, TRACEMARK_SPAN_WORDS);
		out->flags |= EVENT_ON_GPU | EVENT_OVERLAPS;
		out->span.track =
			trace_intern_transient(trace, ext->text.len ? ext->text : text_of("GPU"));
		return ext->name && take_span(trace, ext, out);
	case TRACEMARK_EXT_THREAD_NAME:
		out->kind = EVENT_TASK;
		out->name = ext->text.len ? trace_intern_transient(trace, ext->text) : 0;
		out->task.rank = RANK_CHOSEN;
		out->task.evidence = TASK_SEEN;
		return out->name != 0;
	case TRACEMARK_EXT_FRAME_LABEL:
		return take_text(ext, EVENT_FRAME_LABEL, out);
	case TRACEMARK_EXT_ANNOTATE:
		return take_text(ext, EVENT_ANNOTATE, out);
	case TRACEMARK_EXT_LATE:
		return take_late(trace, ext, out, locations);
	default:
		return false;
	}
}

static int decode_hot_calls(struct decoding *decoding, const struct event *ext)
{
	struct instrument_state *state = decoding->state;
	struct event span = event_decoded(ext, EVENT_SPAN);

	if (!ext->name || !is_whole(ext) || !take_span(decoding->trace, ext, &span))
		return 0;
	state->text.len = 0;
	buf_printf(&state->text, "%s calls:%llu", trace_string(decoding->trace, ext->name),
		   ext->ext.words[TRACEMARK_SPAN_WORDS]);
	span.flags |= EVENT_OVERLAPS;
	span.name = ext->name;
	span.site = ext->site;
	span.text = buf_text(&state->text);
	return sink_put(decoding->next, &span);
}

static int decode_gpuvis_text(struct decoding *decoding, const struct event *ext)
{
	struct instrument_state *state = decoding->state;
	int ret;

	/*
	 * The text could spell another such extension record, and so on for as long as a line may
	 * be.
	 */
	if (state->in_gpuvis_text || !ext->text.len)
		return 0;
	state->in_gpuvis_text = true;
	ret = decode_marker(decoding, ext, ext->text);
	state->in_gpuvis_text = false;
	return ret;
}

bool ext_dropped_zones(struct trace *trace, const struct event *ext, struct event *lost)
{
	static const char *const causes[TRACEMARK_DROP_CAUSES] = {
		[TRACEMARK_DROP_NO_QUERY] =
			"too many were waiting for their results; collect them more often",
		[TRACEMARK_DROP_DISJOINT] =
			"the driver reported a disjoint event, such as a change of the GPU's clock or power state",
		[TRACEMARK_DROP_BAD_RESULT] = "the driver gave impossible timestamps for them",
	};
	bool is_counted = ext->ext.count >= TRACEMARK_DROPPED_WORDS;
	u64 cause = is_counted ? ext->ext.words[1] : TRACEMARK_DROP_NO_QUERY;

	trace_warn(trace, "GPU zones are missing: %s",
		   cause < TRACEMARK_DROP_CAUSES ? causes[cause] : "the library dropped them");
	if (!is_counted || !ext->ext.words[0])
		return false;
	*lost = event_decoded(ext, EVENT_LOST);
	lost->cpu = NO_CPU; /* the kernel's own events are all there */
	lost->lost.count = (s64)min(ext->ext.words[0], (u64)UINT32_MAX);
	lost->lost.until_ns = ext->ts;
	return true;
}

/* Markers that went to another tool's recording: nobody was there to read the symbols. */
static void do_without_symbols(struct decoding *decoding, const struct event *ext,
			       struct event *event, u64 location)
{
	struct instrument_state *state = decoding->state;

	if (event->kind == EVENT_LOCK)
		return;
	trace_note(
		decoding->trace,
		"call stacks and names of functions are missing: only \"tracemark record\" resolves them");
	if (!ext_is_call(ext))
		return;
	state->text.len = 0;
	buf_printf(&state->text, "%#x", tracemark_location_address(location));
	event->name = trace_intern_transient(decoding->trace, buf_text(&state->text));
}

static int decode_instrument(struct decoding *decoding, const struct event *ext)
{
	struct locations locations;
	struct event event;

	switch (ext->ext.kind) {
	case TRACEMARK_EXT_HOT_CALLS:
		return decode_hot_calls(decoding, ext);
	case TRACEMARK_EXT_GPUVIS:
		return decode_gpuvis_text(decoding, ext);
	case TRACEMARK_EXT_GPU_DROPPED:
		if (!ext_dropped_zones(decoding->trace, ext, &event))
			return 0;
		return sink_put(decoding->next, &event);
	}
	if (!ext_instrument_event(decoding->trace, ext, &event, &locations))
		return 0;
	if (locations.count)
		do_without_symbols(decoding, ext, &event, locations.items[0]);
	return sink_put(decoding->next, &event);
}

static void instrument_release(void *state)
{
	buf_release(&((struct instrument_state *)state)->text);
}

static const struct ext_decoder instrument_decoder = {
	.first_kind = TRACEMARK_EXT_INSTRUMENT,
	.last_kind = TRACEMARK_EXT_INSTRUMENT_LAST,
	.decode = decode_instrument,
	.state_size = sizeof(struct instrument_state),
	.release = instrument_release,
};
REGISTER(ext_decoders, instrument_decoder);
