// SPDX-License-Identifier: MIT
/* Slices, instants and counters, as Perfetto's SDK and Chrome write them. */
#include <math.h>

#include "read/chrome/records.h"
#include "read/perfetto/losses.h"
#include "read/perfetto/tracks.h"

#define UNNAMED "(unnamed)"

static const Pb__TrackEvent__Legacy no_legacy;

static const Pb__TrackEvent__Legacy *legacy_of(const struct track_event *event)
{
	return event->fields->legacy ?: &no_legacy;
}

struct text track_event_category(const struct pftrace_pass *pass, const Pb__TrackEvent *fields)
{
	if (fields->n_category_iids)
		return sequence_text(pass->sequence, IID_CATEGORY, fields->category_iids[0]);
	return fields->n_categories ? wire_text(fields->categories[0]) : TEXT_NONE;
}

static str_id intern_name(struct pftrace_pass *pass, const struct track_event *event)
{
	return trace_intern(pass->trace, event->name.ptr ? event->name : text_of(UNNAMED));
}

/* An end has no name, so it finds its begin by the track's. Perfetto too uses the first slice's. */
static str_id track_name(struct pftrace_pass *pass, const struct track_event *event)
{
	if (!event->track->name) {
		event->track->name = intern_name(pass, event);
		event->track->is_named_by_slice = true;
	}
	return event->track->name;
}

static bool has_legacy_id(const Pb__TrackEvent__Legacy *legacy)
{
	return legacy->has_unscoped_id || legacy->has_local_id || legacy->has_global_id;
}

/* As in Chrome's JSON: by category, id and name. */
static void pair_by_id(struct pftrace_pass *pass, const struct track_event *event,
		       struct event *edge)
{
	const Pb__TrackEvent__Legacy *legacy = legacy_of(event);
	struct text category = track_event_category(pass, event->fields);
	bool is_old = event->phase == 'S' || event->phase == 'F';
	u64 id = legacy->unscoped_id | legacy->local_id | legacy->global_id;

	edge->name = intern_name(pass, event);
	edge->span.id = chrome_async_id(category, wire_text(legacy->id_scope),
					(struct text){ (const char *)&id, sizeof(id) });
	if (legacy->has_local_id || (is_old && !legacy->has_global_id))
		edge->span.scope = event->ids.pid;
}

struct event track_event_edge(struct pftrace_pass *pass, const struct track_event *event)
{
	bool begins = strchr("BXbS", event->phase);
	bool is_async = strchr("beSF", event->phase);
	struct event edge = pftrace_event(pass, begins ? EVENT_BEGIN : EVENT_END, event->ids.tid);

	if (begins)
		edge.name = intern_name(pass, event);
	if (event->is_on_thread && !is_async)
		return edge;
	edge.kind = begins ? EVENT_ASYNC_BEGIN : EVENT_ASYNC_END;
	if (!event->track || (is_async && has_legacy_id(legacy_of(event)))) {
		pair_by_id(pass, event, &edge);
		return edge;
	}
	if (event->phase != 'X')
		event->track->unpaired += begins ? 1 : -1U;
	edge.span.id = event->uuid;
	edge.span.scope = event->scope;
	edge.span.track = track_name(pass, event);
	return edge;
}

struct event track_event_message(struct pftrace_pass *pass, const struct track_event *event)
{
	struct event message = pftrace_event(pass, EVENT_MESSAGE, event->ids.tid);

	message.text = event->name.ptr ? event->name : text_of("");
	if (!event->is_on_thread && !event->track->is_named_by_slice)
		message.span.track = event->track->name;
	return message;
}

static u32 site_of(struct pftrace_pass *pass, const Pb__TrackEvent *fields)
{
	u64 iid = fields->log_message ? fields->log_message->source_location_iid :
					fields->source_location_iid;

	if (fields->source_location)
		return pftrace_site(pass->trace, fields->source_location);
	return iid ? sequence_number(pass->sequence, IID_SOURCE_LOCATION, iid) : 0;
}

/* The details after prefix, or no text if there are none. */
static struct text details_after(struct pftrace_pass *pass, struct text prefix,
				 const Pb__TrackEvent *fields)
{
	pass->text.len = 0;
	buf_put_text(&pass->text, prefix);
	annotations_print(pass, fields);
	return pass->text.len > prefix.len ? text_trim(buf_text(&pass->text)) : TEXT_NONE;
}

static int put_begin(struct pftrace_pass *pass, const struct track_event *event)
{
	struct event begin = track_event_edge(pass, event);
	s64 duration_us = legacy_of(event)->duration_us;

	begin.text = details_after(pass, event->name, event->fields);
	begin.site = site_of(pass, event->fields);
	begin.stack = pftrace_stack(pass, event->fields);
	/* Chrome gives -1 to a slice that was open when tracing stopped. */
	if (event->phase == 'X' && duration_us >= 0) {
		begin.kind = EVENT_SPAN;
		begin.span.id = 0;
		begin.span.duration_ns = min(duration_us, S64_MAX / NSEC_PER_USEC) * NSEC_PER_USEC;
	}
	return pftrace_send(pass, &begin);
}

static int put_end(struct pftrace_pass *pass, const struct track_event *event)
{
	struct event end = track_event_edge(pass, event);
	struct event note = pftrace_event(pass, EVENT_ANNOTATE, end.tid);

	if (end.kind == EVENT_END)
		note.text = details_after(pass, TEXT_NONE, event->fields);
	return (note.text.len ? pftrace_send(pass, &note) : 0) ?: pftrace_send(pass, &end);
}

static int put_instant(struct pftrace_pass *pass, const struct track_event *event)
{
	struct event message = track_event_message(pass, event);
	struct text detailed = details_after(pass, event->name, event->fields);

	if (detailed.ptr)
		message.text = detailed;
	message.site = site_of(pass, event->fields);
	return pftrace_send(pass, &message);
}

static int send_counter(struct pftrace_pass *pass, s32 tid, str_id name, s64 integer, double real,
			bool is_real)
{
	struct event counter = pftrace_event(pass, EVENT_COUNTER, tid);

	if (is_real && !isfinite(real))
		return pftrace_skip(pass, PROBLEM_MALFORMED);
	counter.name = name;
	counter.counter.is_real = is_real;
	counter.counter.value = is_real ? 0 : integer;
	counter.counter.real = is_real ? real : 0;
	return pftrace_send(pass, &counter);
}

static int put_value(struct pftrace_pass *pass, u64 uuid, s64 integer, double real, bool is_real)
{
	const struct pftrace_track *track = map_get(&pass->file->tracks, uuid, 0);
	enum track_owner owner;

	if (!track || !track->is_counter)
		return pftrace_skip(pass, PROBLEM_MALFORMED);
	/* These come with every event, and a process's counter would mix those of its threads. */
	if (track->is_builtin)
		return 0;
	real = (is_real ? real : (double)integer) * (double)track->multiplier;
	if (track->is_incremental) {
		double *total =
			map_get_or_new(&pass->sequence->counter_totals, uuid, 0, sizeof(*total));

		real = *total += real;
	}
	return send_counter(pass, pftrace_track_ids(pass->file, track, &owner).tid,
			    track->name ?: trace_intern(pass->trace, text_of(UNNAMED)), integer,
			    real, is_real || track->is_incremental || track->multiplier != 1);
}

static int put_counter(struct pftrace_pass *pass, const struct track_event *event)
{
	const Pb__TrackEvent *fields = event->fields;

	if (!fields->has_counter_value && !fields->has_double_counter_value)
		return pftrace_skip(pass, PROBLEM_MALFORMED);
	return put_value(pass, event->uuid, fields->counter_value, fields->double_counter_value,
			 fields->has_double_counter_value);
}

/* The tracks of an event's further values are its own, if it has any, or else the defaults. */
static u64 extra_uuid(const uint64_t *own, size_t own_count, const uuid_list *defaults, size_t i)
{
	if (own_count)
		return i < own_count ? own[i] : 0;
	return i < defaults->count ? defaults->items[i] : 0;
}

static int put_extra_values(struct pftrace_pass *pass, const Pb__TrackEvent *fields)
{
	const struct sequence_defaults *defaults = &pass->sequence->defaults;
	int ret = 0;

	for (size_t i = 0; i < fields->n_extra_counter_values && !ret; i++)
		ret = put_value(pass,
				extra_uuid(fields->extra_counter_uuids,
					   fields->n_extra_counter_uuids, &defaults->counters, i),
				fields->extra_counter_values[i], 0, false);
	for (size_t i = 0; i < fields->n_extra_double_counter_values && !ret; i++)
		ret = put_value(pass,
				extra_uuid(fields->extra_double_counter_uuids,
					   fields->n_extra_double_counter_uuids,
					   &defaults->double_counters, i),
				0, fields->extra_double_counter_values[i], true);
	return ret;
}

/* Each annotation is a series, named as in Chrome's JSON. */
static int put_legacy_counter(struct pftrace_pass *pass, const struct track_event *event)
{
	const Pb__TrackEvent *fields = event->fields;
	int ret = 0;

	for (size_t i = 0; i < fields->n_annotations && !ret; i++) {
		const Pb__Annotation *series = fields->annotations[i];
		struct text key = annotation_name(pass, series);
		bool is_real = series->value_case == PB__ANNOTATION__VALUE_REAL;

		if (!is_real && series->value_case != PB__ANNOTATION__VALUE_INTEGER &&
		    series->value_case != PB__ANNOTATION__VALUE_NATURAL)
			continue;
		pass->text.len = 0;
		buf_put_text(&pass->text, event->name);
		if (fields->n_annotations > 1 || !text_is(key, "value"))
			buf_printf(&pass->text, " %.*s", TEXT_ARGS(key));
		ret = send_counter(pass, event->ids.tid,
				   trace_intern(pass->trace, buf_text(&pass->text)),
				   series->integer, series->real, is_real);
	}
	return ret;
}

static int put_metadata(struct pftrace_pass *pass, const struct track_event *event)
{
	const Pb__TrackEvent *fields = event->fields;
	struct event task = event_of_task(event->ids.tid, 0, event->ids.pid, RANK_CHOSEN);
	str_id *name = text_is(event->name, "thread_name")  ? &task.name :
		       text_is(event->name, "process_name") ? &task.task.process_name :
							      NULL;

	if (!name || !fields->n_annotations || task.tid <= 0)
		return 0;
	*name = pftrace_name(pass->trace, annotation_text(pass, fields->annotations[0]));
	return pftrace_send(pass, &task);
}

/* The others are only counted. */
static const struct {
	const char *letters;
	int (*put)(struct pftrace_pass *pass, const struct track_event *event);
} phases[] = {
	{ "BXbS", put_begin }, { "EeF", put_end },	    { "iInR", put_instant },
	{ "V", put_counter },  { "C", put_legacy_counter }, { "M", put_metadata },
};

static char phase_of(const Pb__TrackEvent *fields)
{
	static const char by_type[] = { [PB__TRACK_EVENT__TYPE__BEGIN] = 'B',
					[PB__TRACK_EVENT__TYPE__END] = 'E',
					[PB__TRACK_EVENT__TYPE__INSTANT] = 'i',
					[PB__TRACK_EVENT__TYPE__COUNTER] = 'V' };

	if (fields->legacy && fields->legacy->phase)
		return (char)fields->legacy->phase;
	return (char)((u32)fields->type < ARRAY_SIZE(by_type) ? by_type[fields->type] : 0);
}

static struct text name_of(const struct pftrace_pass *pass, const struct track_event *event)
{
	const Pb__TrackEvent *fields = event->fields;
	u64 iid = fields->name_iid ?: legacy_of(event)->name_iid;

	if (fields->has_name)
		return wire_text(fields->name);
	return iid ? sequence_text(pass->sequence, IID_EVENT_NAME, iid) : TEXT_NONE;
}

/* The thread that wrote the packet, or NO_TID. */
static struct task_ids writer_ids(struct pftrace_pass *pass)
{
	const struct packet_sequence *sequence = pass->sequence;
	const struct pftrace_track *own =
		map_get(&pass->file->tracks, sequence->defaults.track_uuid, 0);
	enum track_owner owner;

	if (own && own->owner == OWNED_BY_THREAD)
		return pftrace_track_ids(pass->file, own, &owner);
	return (struct task_ids){ sequence->tid ?: NO_TID, sequence->pid };
}

/* A slice on a track that is no thread's goes to the thread that wrote it, if that may be. */
static void place_on_track(struct pftrace_pass *pass, struct track_event *event)
{
	struct task_ids writer;
	enum track_owner owner;

	event->track = pftrace_track(pass, event->uuid);
	event->track->has_events = true;
	event->ids = pftrace_track_ids(pass->file, event->track, &owner);
	event->scope = event->ids.pid;
	event->is_on_thread = event->track->owner == OWNED_BY_THREAD;
	if (owner == OWNED_BY_THREAD)
		return;
	writer = writer_ids(pass);
	if (owner == OWNED_BY_PARENT || writer.pid == event->ids.pid)
		event->ids = writer.tid > 0 ? writer : event->ids;
}

static int place(struct pftrace_pass *pass, struct track_event *event)
{
	const Pb__TrackEvent *fields = event->fields;
	const Pb__TrackEvent__Legacy *legacy = legacy_of(event);

	event->uuid =
		fields->has_track_uuid ? fields->track_uuid : pass->sequence->defaults.track_uuid;
	if (!legacy->has_tid && (event->uuid || fields->has_track_uuid || !pass->sequence->tid)) {
		place_on_track(pass, event);
		return 0;
	}
	event->is_on_thread = true;
	event->ids = writer_ids(pass);
	if (!legacy->has_tid)
		return 0;
	event->ids = pftrace_task_ids(pass->file, legacy->has_pid ? legacy->pid : event->ids.pid,
				      legacy->tid, false);
	return pftrace_place_thread(pass, event->ids);
}

/* Older writers put the time into the event, in microseconds of the monotonic clock. */
static void take_legacy_time(struct pftrace_pass *pass, const Pb__TrackEvent *fields)
{
	struct packet_sequence *sequence = pass->sequence;
	u64 us = (u64)fields->timestamp_absolute_us;

	if (fields->has_timestamp_delta_us && sequence->has_time_us)
		us = sequence->time_us += (u64)fields->timestamp_delta_us;
	else if (!us)
		return;
	pass->ts = (s64)(us * NSEC_PER_USEC);
	shared_clocks_convert(&pass->file->clocks, BUILTIN_MONOTONIC, (u64)pass->ts, &pass->ts);
}

static int put_by_phase(struct pftrace_pass *pass, const struct track_event *event)
{
	if (!event->phase)
		return 0;
	if (pass->file->is_own_export && event->track && strchr("BEi", event->phase))
		return own_export_put(pass, event);
	for (size_t i = 0; i < ARRAY_SIZE(phases); i++) {
		if (strchr(phases[i].letters, event->phase))
			return phases[i].put(pass, event);
	}
	return 0;
}

int pftrace_track_event(struct pftrace_pass *pass)
{
	const Pb__TrackEvent *fields = pass->packet->track_event;
	struct track_event event = { fields, phase_of(fields) };
	int ret;

	take_legacy_time(pass, fields);
	if (pass->ts == TIME_UNKNOWN && event.phase != 'M')
		return pftrace_skip(pass, PROBLEM_NO_TIME);
	event.name = name_of(pass, &event);
	ret = place(pass, &event);
	if (!ret && event.phase != 'M')
		ret = losses_before_track_event(pass, event.ids.tid);
	return ret ?: put_extra_values(pass, fields) ?: put_by_phase(pass, &event);
}
