// SPDX-License-Identifier: MIT
/* Tracks, slices, counters and flows as Perfetto's track events. */
#include "base/alloc.h"
#include "write/perfetto/perfetto.h"
#include "write/perfetto/proto.h"
#include "write/tracks/tracks.h"

/* Perfetto's limit is 512, and a message inside the deepest block takes a level too. */
#define PERFETTO_MAX_DEPTH 510

struct perfetto_tracks {
	struct track_format format;
	struct tracks *tracks;
	struct trace *trace;
	FILE *out;
	s64 shift_ns;
	struct buf packet;
	struct buf definitions; /* packets that intern the strings of the one being built */
	VEC(u32) interned; /* by str_id: a bit for each interned_data_field that holds it */
	str_id flow_name;

	/*
	 * By track: the ends of unfinished spans, written only if the track goes
	 * on. A slice with no end is how Perfetto shows one that never ended.
	 */
	VEC(struct buf) doubtful_ends;
};

/* A track event that is being built. */
struct opened_event {
	size_t packet, event;
};

static struct perfetto_tracks *writer_of(struct track_format *format)
{
	return container_of(format, struct perfetto_tracks, format);
}

static void define(struct perfetto_tracks *writer, enum interned_data_field table, u64 iid,
		   struct text text)
{
	struct buf *out = &writer->definitions;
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
	return track->pid > 0 && (track->kind == TRACK_PROCESS || track->tid > 0);
}

static void put_task(struct buf *out, const struct trace *trace, const struct track *track)
{
	bool is_thread = track->kind == TRACK_THREAD;
	size_t task = proto_open(out, is_thread ? DESCRIPTOR_THREAD : DESCRIPTOR_PROCESS);

	proto_int(out, is_thread ? THREAD_PID : PROCESS_PID, track->pid);
	if (is_thread)
		proto_int(out, THREAD_TID, track->tid);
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
	size_t packet = packet_open(out);
	size_t descriptor = proto_open(out, PACKET_TRACK_DESCRIPTOR);

	proto_uint(out, DESCRIPTOR_UUID, track->id);
	if ((track->kind == TRACK_PROCESS || track->kind == TRACK_THREAD) && is_real_task(track))
		put_task(out, writer->trace, track);
	else
		put_plain_track(out, writer->trace, track);
	proto_close(out, descriptor);
	proto_close(out, packet);
	packets_flush(out, writer->out);
}

static struct opened_event event_open(struct perfetto_tracks *writer, const struct track *track,
				      s64 ts)
{
	struct buf *out = &writer->packet;
	struct opened_event opened = { .packet = packet_open(out) };

	proto_int(out, PACKET_TIMESTAMP, max(ts + writer->shift_ns, 0));
	proto_uint(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
	opened.event = proto_open(out, PACKET_TRACK_EVENT);
	proto_uint(out, TRACK_EVENT_TRACK_UUID, track->id);
	return opened;
}

static void event_close(struct perfetto_tracks *writer, struct opened_event opened)
{
	proto_close(&writer->packet, opened.event);
	proto_close(&writer->packet, opened.packet);
}

static void event_write(struct perfetto_tracks *writer, const struct track *track)
{
	packets_flush(vec_at(&writer->doubtful_ends, track->id), writer->out);
	packets_flush(&writer->packet, writer->out);
}

static void put_annotation(struct perfetto_tracks *writer, const struct arg *arg)
{
	struct buf *out = &writer->packet;
	size_t annotation = proto_open(out, TRACK_EVENT_ANNOTATION);

	proto_uint(out, ANNOTATION_NAME_IID, intern(writer, INTERNED_ANNOTATION_NAMES, arg->key));
	switch (arg->type) {
	case ARG_FLAG:
		proto_uint(out, ANNOTATION_BOOL, true);
		break;
	case ARG_INTEGER:
		proto_int(out, ANNOTATION_INT, arg->integer);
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

static void put_name(struct perfetto_tracks *writer, const struct slice *slice)
{
	struct buf *out = &writer->packet;

	proto_uint(out, TRACK_EVENT_CATEGORY_IID, category_iid(slice->category));
	if (slice->name)
		proto_uint(out, TRACK_EVENT_NAME_IID,
			   intern(writer, INTERNED_EVENT_NAMES, slice->name));
	else
		proto_string(out, TRACK_EVENT_NAME, slice->label);
}

static void build_slice_event(struct perfetto_tracks *writer, const struct slice *slice,
			      enum track_event_type type)
{
	struct opened_event opened = event_open(writer, slice->track,
						type == TYPE_END ? slice->end_ns : slice->start_ns);

	proto_uint(&writer->packet, TRACK_EVENT_TYPE, type);
	if (type != TYPE_END)
		put_name(writer, slice);
	for (size_t i = 0; i < slice->arg_count; i++)
		put_annotation(writer, &slice->args[i]);
	event_close(writer, opened);
}

/*
 * A flow_ids field would have to be on the block's begin, which is long written
 * when the block submits a job. Chrome's flow events bind to whatever is open.
 */
static void write_flow(struct perfetto_tracks *writer, const struct track *track, s64 ts, u64 flow,
		       char phase)
{
	struct slice named = { .category = CATEGORY_GPU_SUBMIT, .name = writer->flow_name };
	struct opened_event opened = event_open(writer, track, ts);
	struct buf *out = &writer->packet;
	size_t legacy;

	put_name(writer, &named);
	legacy = proto_open(out, TRACK_EVENT_LEGACY);
	proto_int(out, LEGACY_PHASE, phase);
	proto_uint(out, LEGACY_ID, flow);
	proto_uint(out, LEGACY_BIND_TO_ENCLOSING, true);
	proto_close(out, legacy);
	event_close(writer, opened);
	event_write(writer, track);
}

static void on_flow(struct track_format *self, const struct track *track, s64 ts, u64 flow)
{
	write_flow(writer_of(self), track, ts, flow, 's');
}

static void on_begin(struct track_format *self, const struct slice *slice)
{
	struct perfetto_tracks *writer = writer_of(self);

	build_slice_event(writer, slice, TYPE_BEGIN);
	event_write(writer, slice->track);
	if (slice->flow)
		write_flow(writer, slice->track, slice->start_ns, slice->flow, 'f');
}

static void on_end(struct track_format *self, const struct slice *slice)
{
	struct perfetto_tracks *writer = writer_of(self);

	build_slice_event(writer, slice, TYPE_END);
	if (slice->span && slice->span->flags & SPAN_NO_END) {
		buf_put_text(vec_at(&writer->doubtful_ends, slice->track->id),
			     buf_text(&writer->packet));
		writer->packet.len = 0;
	} else {
		event_write(writer, slice->track);
	}
}

static void on_instant(struct track_format *self, const struct slice *slice)
{
	build_slice_event(writer_of(self), slice, TYPE_INSTANT);
	event_write(writer_of(self), slice->track);
}

static void on_sample(struct track_format *self, const struct sample *sample)
{
	struct perfetto_tracks *writer = writer_of(self);
	struct opened_event opened = event_open(writer, sample->track, sample->ts);

	proto_uint(&writer->packet, TRACK_EVENT_TYPE, TYPE_COUNTER);
	if (sample->is_real)
		proto_double(&writer->packet, TRACK_EVENT_DOUBLE_COUNTER, sample->real);
	else
		proto_int(&writer->packet, TRACK_EVENT_COUNTER, sample->value);
	event_close(writer, opened);
	event_write(writer, sample->track);
}

static void start_sequence(struct perfetto_tracks *writer)
{
	size_t packet = packet_open(&writer->packet);

	proto_uint(&writer->packet, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
	proto_close(&writer->packet, packet);
	packets_flush(&writer->packet, writer->out);
	for (int category = 0; category < CATEGORY_COUNT; category++)
		define(writer, INTERNED_CATEGORIES, category_iid(category),
		       text_of(category_name(category)));
}

struct perfetto_tracks *perfetto_tracks_open(struct model *model, s64 shift_ns, FILE *out)
{
	struct perfetto_tracks *writer = xnew(struct perfetto_tracks);

	writer->format = (struct track_format){ .track = on_track,
						.begin = on_begin,
						.end = on_end,
						.instant = on_instant,
						.sample = on_sample,
						.flow = on_flow,
						.max_depth = PERFETTO_MAX_DEPTH };
	writer->trace = model_trace(model);
	writer->out = out;
	writer->shift_ns = shift_ns;
	writer->flow_name = trace_intern(writer->trace, text_of(FLOW_NAME));
	writer->tracks = tracks_new(model, &writer->format);
	start_sequence(writer);
	return writer;
}

void perfetto_tracks_close(struct perfetto_tracks *writer)
{
	tracks_finish(writer->tracks);
	tracks_free(writer->tracks);
	vec_for_each(ends, &writer->doubtful_ends)
		buf_release(ends);
	vec_release(&writer->doubtful_ends);
	vec_release(&writer->interned);
	buf_release(&writer->definitions);
	buf_release(&writer->packet);
	free(writer);
}
