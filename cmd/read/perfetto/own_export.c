// SPDX-License-Identifier: MIT
/*
 * A trace that tracemark wrote. Its annotations say what became of a block, and some of its
 * slices only draw what tracemark had concluded: those turn back into the events behind them.
 */
#include "base/alloc.h"
#include "read/chrome/records.h"
#include "read/perfetto/tracepoints.h"
#include "read/perfetto/tracks.h"

/* An end has no category, so its track keeps that of the last begin. */
enum own_category { OWN_BLOCK, OWN_GPU_ZONE, OWN_GPU_JOB, OWN_LOSS, OWN_WAIT, OWN_DRAWING };

/* What the begin of a job or a loss said. Its end is the next event in the file. */
struct own_export {
	s64 start_ns;
	s64 submit_ns, run_ns, tid, context, seqno, lost_count; /* each or TIME_UNKNOWN */
	u64 job_count;
};

static enum own_category category_of(struct text name)
{
	static const char *const names[] = { [OWN_GPU_ZONE] = "gpu_zone",
					     [OWN_GPU_JOB] = "tracemark.gpu_job",
					     [OWN_LOSS] = "tracemark.loss",
					     [OWN_WAIT] = "tracemark.wait" };

	for (size_t i = OWN_GPU_ZONE; i < ARRAY_SIZE(names); i++) {
		if (text_is(name, names[i]))
			return i;
	}
	return text_take_prefix(&name, "tracemark.") ? OWN_DRAWING : OWN_BLOCK;
}

static const Pb__Annotation *find(const struct pftrace_pass *pass, const struct track_event *event,
				  const char *key)
{
	for (size_t i = 0; i < event->fields->n_annotations; i++) {
		if (text_is(annotation_name(pass, event->fields->annotations[i]), key))
			return event->fields->annotations[i];
	}
	return NULL;
}

static struct text find_text(const struct pftrace_pass *pass, const struct track_event *event,
			     const char *key)
{
	const Pb__Annotation *found = find(pass, event, key);

	return found ? annotation_text(pass, found) : TEXT_NONE;
}

static s64 find_integer(const struct pftrace_pass *pass, const struct track_event *event,
			const char *key)
{
	const Pb__Annotation *found = find(pass, event, key);

	return found && found->value_case == PB__ANNOTATION__VALUE_INTEGER ? found->integer :
									     TIME_UNKNOWN;
}

/* The number that ends a track's name, such as "CRTC 1"; else -1. */
static s32 number_after(const struct pftrace_pass *pass, const struct track_event *event,
			const char *prefix)
{
	struct text name = trace_text(pass->trace, event->track->name);
	s32 number;

	return text_take_prefix(&name, prefix) && text_take_id(&name, &number) ? number : -1;
}

static u32 find_site(struct pftrace_pass *pass, const struct track_event *event)
{
	return chrome_parse_site(pass->trace, find_text(pass, event, "source"),
				 find(pass, event, "is_wait") != NULL);
}

static int put_block_edge(struct pftrace_pass *pass, const struct track_event *event)
{
	struct event edge = track_event_edge(pass, event);
	struct event note = pftrace_event(pass, EVENT_ANNOTATE, edge.tid);

	if (event->track->own_category == OWN_GPU_ZONE)
		edge.flags |= EVENT_ON_GPU;
	if (find(pass, event, event->phase == 'B' ? "begin_unseen" : "unfinished"))
		edge.flags |= EVENT_INFERRED;
	if (event->phase == 'B') {
		edge.text = find_text(pass, event, "text");
		edge.site = find_site(pass, event);
	} else if (event->is_on_thread) {
		note.text = find_text(pass, event, "notes");
	}
	return (note.text.len ? pftrace_send(pass, &note) : 0) ?: pftrace_send(pass, &edge);
}

static void hold_details(struct pftrace_pass *pass, const struct track_event *event)
{
	struct own_export *held = pass->own_export;

	held->start_ns = pass->ts;
	held->submit_ns = find_integer(pass, event, "submit_ts");
	held->run_ns = find_integer(pass, event, "run_ts");
	held->tid = find_integer(pass, event, "tid");
	held->context = find_integer(pass, event, "context");
	held->seqno = find_integer(pass, event, "seqno");
	held->lost_count = find_integer(pass, event, "events");
}

static int send_record(struct pftrace_pass *pass, enum tracepoint_number number, s64 ts, s32 tid,
		       const struct named_value *values, size_t count)
{
	struct kernel_context context = { .ts = ts, .cpu = NO_CPU, .tid = tid, .is_counted = true };

	return ts == TIME_UNKNOWN ? 0 : tracepoint_send(pass, &context, number, values, count);
}

/* As the GPU scheduler's events: those that name a fence if the job had one, else the older. */
static int put_job(struct pftrace_pass *pass, const struct track_event *event, s64 done_ns)
{
	static const enum tracepoint_number stages[2][3] = {
		{ TP_DRM_SCHED_JOB, TP_DRM_RUN_JOB, TP_DRM_SCHED_PROCESS_JOB },
		{ TP_DRM_SCHED_JOB_QUEUE, TP_DRM_SCHED_JOB_RUN, TP_DRM_SCHED_JOB_DONE },
	};
	struct own_export *job = pass->own_export;
	const enum tracepoint_number *numbers = stages[job->seqno != TIME_UNKNOWN];
	struct text ring = trace_text(pass->trace, event->track->name);
	const struct pftrace_track *parent =
		map_get(&pass->file->tracks, event->track->parent_uuid, 0);
	struct text device = trace_text(pass->trace, parent ? parent->name : 0);
	bool has_device = text_take_prefix(&device, "GPU ");
	bool is_untimed = text_take_suffix(&ring, ", not timed");
	s64 serial = (s64)++job->job_count;
	const struct named_value values[] = {
		{ "name", .text = ring },
		{ "dev", .text = has_device ? device : TEXT_NONE },
		{ "fence_context", job->context },
		{ "fence_seqno", job->seqno },
		{ "entity", serial },
		{ "fence", serial },
	};
	s32 tid = job->tid > 0 ? (s32)job->tid : NO_TID;

	if (is_untimed && done_ns == max(job->submit_ns, job->run_ns))
		done_ns = TIME_UNKNOWN;
	return send_record(pass, numbers[0], job->submit_ns, tid, values, ARRAY_SIZE(values)) ?:
		       send_record(pass, numbers[1], job->run_ns, NO_TID, values, ARRAY_SIZE(values)) ?:
		       send_record(pass, numbers[2], done_ns, NO_TID, values, ARRAY_SIZE(values));
}

static int put_loss(struct pftrace_pass *pass, const struct track_event *event)
{
	const struct own_export *held = pass->own_export;
	struct event lost = { .ts = held->start_ns,
			      .kind = EVENT_LOST,
			      .cpu = number_after(pass, event, "lost on CPU "),
			      .tid = number_after(pass, event, "lost on thread "),
			      .lost = { max(held->lost_count, -1), pass->ts } };

	return pftrace_send(pass, &lost);
}

static int put_wait(struct pftrace_pass *pass, const struct track_event *event)
{
	struct event wait = pftrace_event(pass, EVENT_STACK, event->ids.tid);

	wait.stack = pftrace_stack(pass, event->fields);
	wait.wait.is_wait = true;
	return wait.stack && wait.tid > 0 ? pftrace_send(pass, &wait) : 0;
}

static int put_edge(struct pftrace_pass *pass, const struct track_event *event)
{
	bool begins = event->phase == 'B';

	if (begins)
		event->track->own_category = category_of(track_event_category(pass, event->fields));
	switch (event->track->own_category) {
	case OWN_BLOCK:
	case OWN_GPU_ZONE:
		return put_block_edge(pass, event);
	case OWN_GPU_JOB:
		if (!begins)
			return put_job(pass, event, pass->ts);
		hold_details(pass, event);
		if (!find(pass, event, "start_inferred"))
			pass->own_export->run_ns = pass->ts;
		return 0;
	case OWN_LOSS:
		if (!begins)
			return put_loss(pass, event);
		hold_details(pass, event);
		return 0;
	case OWN_WAIT:
		return begins ? put_wait(pass, event) : 0;
	default:
		return 0;
	}
}

static int put_vblank(struct pftrace_pass *pass, const struct track_event *event)
{
	const struct named_value values[] = { { "crtc", number_after(pass, event, "CRTC ") },
					      { "seq", find_integer(pass, event, "sequence") } };

	return send_record(pass, TP_DRM_VBLANK_EVENT, pass->ts, NO_TID, values, ARRAY_SIZE(values));
}

static int put_frame_mark(struct pftrace_pass *pass, const struct track_event *event)
{
	struct event mark = pftrace_event(pass, EVENT_FRAME, event->ids.tid);

	mark.name = pftrace_name(pass->trace, find_text(pass, event, "frame_set"));
	return pftrace_send(pass, &mark);
}

static int put_instant(struct pftrace_pass *pass, const struct track_event *event)
{
	struct text category = track_event_category(pass, event->fields);
	struct event message;

	if (text_is(category, "tracemark.vblank"))
		return put_vblank(pass, event);
	if (category_of(category) == OWN_GPU_JOB) {
		hold_details(pass, event);
		return put_job(pass, event, pass->ts);
	}
	if (category_of(category) != OWN_BLOCK)
		return 0;
	if (text_is(category, "frame"))
		return put_frame_mark(pass, event);
	message = track_event_message(pass, event);
	return pftrace_send(pass, &message);
}

int own_export_put(struct pftrace_pass *pass, const struct track_event *event)
{
	pass->own_export = pass->own_export ?: xnew(struct own_export);
	return event->phase == 'i' ? put_instant(pass, event) : put_edge(pass, event);
}
