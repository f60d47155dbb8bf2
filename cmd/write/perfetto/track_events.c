// SPDX-License-Identifier: MIT
/* Tracks, slices, counters and flows as Perfetto's track events. */
#include "base/alloc.h"
#include "write/perfetto/perfetto.h"
#include "write/perfetto/proto.h"
#include "write/tracks/tracks.h"

/* Perfetto's limit is 512, and a message inside the deepest block takes a level too. */
#define PERFETTO_MAX_DEPTH 510

#define HELD_BYTES_MAX 65536

struct open_slice {
	s64 start_ns;
	size_t offset; /* of its begin's fields, in held */
	bool written;
};

struct track_state {
	/*
	 * A flow has to be on the begin of the slice that it leaves, so a begin is
	 * held until its end. The loader sorts by time, and keeps ties in file order.
	 */
	VEC(struct open_slice) open;
	struct buf held;

	/*
	 * The ends of unfinished spans, written only if the track goes on. A slice
	 * with no end is how Perfetto shows one that never ended.
	 */
	struct buf doubtful_ends;
};

struct perfetto_tracks {
	struct track_format format;
	struct tracks *tracks;
	struct perfetto_samples *samples;
	struct trace *trace;
	FILE *out;
	s64 shift_ns;
	struct buf packet, fields; /* of the one being built */
	VEC(u32) interned; /* by str_id: a bit for each interned_data_field that holds it */
	VEC(struct track_state) states; /* by track id */
};

static struct perfetto_tracks *writer_of(struct track_format *format)
{
	return container_of(format, struct perfetto_tracks, format);
}

static void define(struct perfetto_tracks *writer, enum interned_data_field table, u64 iid,
		   struct text text)
{
	struct buf *out = &writer->packet;
	size_t packet = packet_open(out), data, entry;

	proto_uint(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
	data = proto_open(out, PACKET_INTERNED_DATA);
	entry = proto_open(out, table);
	proto_uint(out, INTERNED_IID, iid);
	proto_string(out, INTERNED_TEXT, text);
	proto_close(out, entry);
	proto_close(out, data);
	proto_close(out, packet);
	packets_flush(out, writer->out);
}

static u64 intern(struct perfetto_tracks *writer, enum interned_data_field table, str_id id)
{
	u32 *tables = vec_at(&writer->interned, id);

	if (!(*tables & BIT(table)))
		define(writer, table, id, trace_text(writer->trace, id));
	*tables |= BIT(table);
	return id;
}

static u64 category_iid(enum category category)
{
	return (u64)category + 1;
}

/* Perfetto keeps ids 0 and below for itself, so such a thread gets a plain track. */
static bool is_real_task(const struct track *track)
{
	if (!track->process || track->process->tid <= 0)
		return false;
	return track->thread ? track->kind == TRACK_THREAD && track->thread->tid > 0 :
			       track->kind == TRACK_PROCESS;
}

static void put_task(struct buf *out, const struct trace *trace, const struct track *track)
{
	bool is_thread = track->kind == TRACK_THREAD;
	size_t task = proto_open(out, is_thread ? DESCRIPTOR_THREAD : DESCRIPTOR_PROCESS);

	proto_int(out, is_thread ? THREAD_PID : PROCESS_PID, track->process->tid);
	if (is_thread)
		proto_int(out, THREAD_TID, track->thread->tid);
	if (track->name)
		proto_string(out, is_thread ? THREAD_NAME : PROCESS_NAME,
			     trace_text(trace, track->name));
	proto_close(out, task);
}

static void put_plain_track(struct buf *out, const struct trace *trace, const struct track *track)
{
	proto_string(out, DESCRIPTOR_NAME,
		     track->name ? trace_text(trace, track->name) : text_of("no thread"));
	if (track->parent)
		proto_uint(out, DESCRIPTOR_PARENT_UUID, track->parent->id);
	if (track->kind == TRACK_COUNTER) {
		size_t counter = proto_open(out, DESCRIPTOR_COUNTER);

		if (track->category == CATEGORY_MEMORY)
			proto_uint(out, COUNTER_UNIT, UNIT_BYTES);
		proto_close(out, counter);
	}
}

static void on_track(struct track_format *self, const struct track *track)
{
	struct perfetto_tracks *writer = writer_of(self);
	struct buf *out = &writer->packet;
	const struct task *task = track->thread ?: track->process;
	s64 ts = task ? perfetto_task_time(writer->trace, task) : TIME_UNKNOWN;
	size_t packet = packet_open(out), descriptor;

	if (ts != TIME_UNKNOWN)
		proto_int(out, PACKET_TIMESTAMP, ts + writer->shift_ns);
	descriptor = proto_open(out, PACKET_TRACK_DESCRIPTOR);
	proto_uint(out, DESCRIPTOR_UUID, track->id);
	if (is_real_task(track))
		put_task(out, writer->trace, track);
	else
		put_plain_track(out, writer->trace, track);
	proto_close(out, descriptor);
	proto_close(out, packet);
	packets_flush(out, writer->out);
}

static s64 shifted_if_time(const struct perfetto_tracks *writer, const struct arg *arg)
{
	struct text key = trace_text(writer->trace, arg->key);

	return text_take_suffix(&key, "_ts") ? add_saturating(arg->integer, writer->shift_ns) :
					       arg->integer;
}

static void put_annotation(struct perfetto_tracks *writer, const struct arg *arg, struct buf *out)
{
	size_t annotation = proto_open(out, TRACK_EVENT_ANNOTATION);

	proto_uint(out, ANNOTATION_NAME_IID, intern(writer, INTERNED_ANNOTATION_NAMES, arg->key));
	switch (arg->type) {
	case ARG_FLAG:
		proto_uint(out, ANNOTATION_BOOL, true);
		break;
	case ARG_INTEGER:
		proto_int(out, ANNOTATION_INT, shifted_if_time(writer, arg));
		break;
	case ARG_NAME:
		proto_uint(out, ANNOTATION_STRING_IID,
			   intern(writer, INTERNED_ANNOTATION_STRINGS, arg->name));
		break;
	case ARG_TEXT:
		proto_string(out, ANNOTATION_STRING, arg->text);
		break;
	}
	proto_close(out, annotation);
}

/* The fields of a TrackEvent, but for its track. */
static void put_slice(struct perfetto_tracks *writer, const struct slice *slice,
		      enum track_event_type type, struct buf *out)
{
	proto_uint(out, TRACK_EVENT_TYPE, type);
	for (size_t i = 0; i < slice->arg_count; i++)
		put_annotation(writer, &slice->args[i], out);
	if (type == TYPE_END)
		return;
	proto_uint(out, TRACK_EVENT_CATEGORY_IID, category_iid(slice->category));
	if (slice->name)
		proto_uint(out, TRACK_EVENT_NAME_IID,
			   intern(writer, INTERNED_EVENT_NAMES, slice->name));
	else
		proto_string(out, TRACK_EVENT_NAME, slice->label);
	if (slice->flow)
		proto_fixed64(out, TRACK_EVENT_TERMINATING_FLOW, slice->flow);
	if (slice->wait)
		proto_uint(out, TRACK_EVENT_CALLSTACK_IID,
			   perfetto_callstack(writer->samples, slice->wait->stack, true,
					      slice->wait->span));
}

static void put_event(const struct perfetto_tracks *writer, const struct track *track, s64 ts,
		      struct text fields, struct buf *out)
{
	size_t packet = packet_open(out), event;

	proto_int(out, PACKET_TIMESTAMP, max(ts + writer->shift_ns, 0));
	proto_uint(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
	event = proto_open(out, PACKET_TRACK_EVENT);
	proto_uint(out, TRACK_EVENT_TRACK_UUID, track->id);
	buf_put_text(out, fields);
	proto_close(out, event);
	proto_close(out, packet);
}

static void write_event(struct perfetto_tracks *writer, const struct track *track, s64 ts,
			struct text fields)
{
	put_event(writer, track, ts, fields, &writer->packet);
	packets_flush(&writer->packet, writer->out);
}

static struct track_state *state_of(struct perfetto_tracks *writer, const struct track *track)
{
	return vec_at(&writer->states, track->id);
}

/* Writes the begins that are held for this very time, parents first. */
static void write_begins_at(struct perfetto_tracks *writer, const struct track *track, s64 ts)
{
	struct track_state *state = state_of(writer, track);
	struct open_slice *open = state->open.items;
	size_t i = state->open.count;

	while (i && open[i - 1].start_ns == ts && !open[i - 1].written)
		i--;
	for (; i < state->open.count; i++) {
		size_t end = i + 1 < state->open.count ? open[i + 1].offset : state->held.len;

		write_event(writer, track, ts,
			    (struct text){ state->held.data + open[i].offset,
					   end - open[i].offset });
		open[i].written = true;
	}
}

static void on_begin(struct track_format *self, const struct slice *slice)
{
	struct perfetto_tracks *writer = writer_of(self);
	struct track_state *state = state_of(writer, slice->track);

	packets_flush(&state->doubtful_ends, writer->out);
	vec_push(&state->open, (struct open_slice){ slice->start_ns, state->held.len });
	put_slice(writer, slice, TYPE_BEGIN, &state->held);
}

static void on_end(struct track_format *self, const struct slice *slice)
{
	struct perfetto_tracks *writer = writer_of(self);
	struct track_state *state = state_of(writer, slice->track);

	write_begins_at(writer, slice->track, vec_last(&state->open).start_ns);
	state->held.len = state->open.items[--state->open.count].offset;

	writer->fields.len = 0;
	put_slice(writer, slice, TYPE_END, &writer->fields);
	put_event(writer, slice->track, slice->end_ns, buf_text(&writer->fields),
		  &state->doubtful_ends);
	if (!slice->span || !(slice->span->flags & SPAN_NO_END))
		packets_flush(&state->doubtful_ends, writer->out);
}

static void write_instant(struct perfetto_tracks *writer, const struct slice *slice, u64 flow_out)
{
	packets_flush(&state_of(writer, slice->track)->doubtful_ends, writer->out);
	write_begins_at(writer, slice->track, slice->start_ns);
	writer->fields.len = 0;
	put_slice(writer, slice, TYPE_INSTANT, &writer->fields);
	if (flow_out)
		proto_fixed64(&writer->fields, TRACK_EVENT_FLOW, flow_out);
	write_event(writer, slice->track, slice->start_ns, buf_text(&writer->fields));
}

static void on_instant(struct track_format *self, const struct slice *slice)
{
	write_instant(writer_of(self), slice, 0);
}

static void on_flow(struct track_format *self, const struct slice *submit, u64 flow)
{
	struct perfetto_tracks *writer = writer_of(self);
	struct track_state *state = state_of(writer, submit->track);
	const struct open_slice *top = state->open.count ? &vec_last(&state->open) : NULL;

	/*
	 * A begin at this very time cannot wait: the job may start now too, and must come after it.
	 */
	if (top && !top->written && top->start_ns < submit->start_ns &&
	    state->held.len - top->offset < HELD_BYTES_MAX)
		proto_fixed64(&state->held, TRACK_EVENT_FLOW, flow);
	else
		write_instant(writer, submit, flow);
}

static void on_sample(struct track_format *self, const struct counter_sample *sample)
{
	struct perfetto_tracks *writer = writer_of(self);
	struct buf *fields = &writer->fields;

	fields->len = 0;
	proto_uint(fields, TRACK_EVENT_TYPE, TYPE_COUNTER);
	if (sample->is_real)
		proto_double(fields, TRACK_EVENT_DOUBLE_COUNTER, sample->real);
	else
		proto_int(fields, TRACK_EVENT_COUNTER, sample->value);
	write_event(writer, sample->track, sample->ts, buf_text(fields));
}

static void start_sequence(struct perfetto_tracks *writer)
{
	size_t packet = packet_open(&writer->packet);

	proto_uint(&writer->packet, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
	proto_close(&writer->packet, packet);
	packets_flush(&writer->packet, writer->out);
	for (int category = 0; category < CATEGORY_COUNT; category++)
		if (category != CATEGORY_WAIT || writer->trace->summary.wait_stacks)
			define(writer, INTERNED_CATEGORIES, category_iid(category),
			       text_of(category_name(category)));
}

struct perfetto_tracks *perfetto_tracks_open(struct model *model, s64 shift_ns, FILE *out,
					     struct perfetto_samples *samples)
{
	struct perfetto_tracks *writer = xnew(struct perfetto_tracks);

	writer->format = (struct track_format){ .track = on_track,
						.begin = on_begin,
						.end = on_end,
						.instant = on_instant,
						.sample = on_sample,
						.flow = on_flow,
						.max_depth = PERFETTO_MAX_DEPTH,
						.takes_waits = true };
	writer->samples = samples;
	writer->trace = model_trace(model);
	writer->out = out;
	writer->shift_ns = shift_ns;
	writer->tracks = tracks_new(model, &writer->format);
	start_sequence(writer);
	return writer;
}

void perfetto_tracks_close(struct perfetto_tracks *writer)
{
	tracks_finish(writer->tracks);
	tracks_free(writer->tracks);
	vec_for_each(state, &writer->states) {
		vec_release(&state->open);
		buf_release(&state->held);
		buf_release(&state->doubtful_ends);
	}
	vec_release(&writer->states);
	vec_release(&writer->interned);
	buf_release(&writer->fields);
	buf_release(&writer->packet);
	free(writer);
}
