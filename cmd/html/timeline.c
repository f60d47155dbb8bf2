// SPDX-License-Identifier: MIT
/* The timeline's data: the viewers' tracks, and thread states and CPUs beside them. */
#include "base/alloc.h"
#include "base/json.h"
#include "html/parts.h"
#include "html/waits.h"
#include "write/tracks/tracks.h"

#define TIMELINE_BYTES (6 << 20)
#define LANES_OF_A_TYPE_MAX 2000
#define DEPTH_MAX 64
#define TEXT_BYTES_MAX 1000
#define DETAIL_STRING_BYTES_MAX (1 << 20)

/* A key of a lane of states, after those of enum thread_state. */
#define STATE_UNINTERRUPTIBLE STATE_COUNT

enum lane_type { LANE_SLICES, LANE_INSTANTS, LANE_COUNTER, LANE_STATES, LANE_CPU, LANE_TYPE_COUNT };

struct placed_lane {
	enum lane_type type;
	u32 owner; /* a track's id; a thread's task_number() for states; a CPU's number */
	u32 depth;
	struct timeline_lane *lane;
};

struct state {
	struct state_interval interval; /* its pointers but for the threads are stale */
	s64 job_done_ns; /* of the job that ended a GPU wait, or TIME_UNKNOWN */
	u32 wait; /* see wait_kinds_add() */
};

struct timeline {
	struct track_format format;
	struct observer observer;
	struct trace *trace;
	struct task_numbers *tasks;
	const struct selection *selection;
	struct lane_set set;
	VEC(const struct track *) tracks;
	VEC(struct placed_lane) lanes;
	struct map lanes_by_place;
	size_t lane_counts[LANE_TYPE_COUNT];
	bool lanes_left_out;
	VEC(struct state) states; /* by thread index: the latest state, which may yet go on */
	VEC(bool) used_strings;
	size_t detail_string_bytes;
	struct wait_kinds waits;
	struct buf details;
	str_id label_key, waker_key, job_key, cpu_key, latency_key, wait_key;
};

/* NULL if there are too many. */
static struct timeline_lane *find_lane(struct timeline *timeline, enum lane_type type, u32 owner,
				       u32 depth)
{
	u64 place = (u64)depth * LANE_TYPE_COUNT + type;
	struct timeline_lane *lane = map_get(&timeline->lanes_by_place, owner, place);

	if (lane)
		return lane;
	if (timeline->lane_counts[type] == LANES_OF_A_TYPE_MAX) {
		timeline->lanes_left_out = true;
		return NULL;
	}
	timeline->lane_counts[type]++;
	lane = lane_new(&timeline->set, type == LANE_COUNTER);
	map_put(&timeline->lanes_by_place, owner, place, lane);
	vec_push(&timeline->lanes, (struct placed_lane){ type, owner, depth, lane });
	return lane;
}

static str_id use_string(struct timeline *timeline, str_id id)
{
	*vec_at(&timeline->used_strings, id) = true;
	return id;
}

static struct text shortened(struct text text)
{
	return (struct text){ text.ptr, min(text.len, TEXT_BYTES_MAX) };
}

/* Starts the next detail of the item that is being built; the caller writes its value. */
static struct buf *detail(struct timeline *timeline, str_id key)
{
	if (!timeline->details.len)
		json_open(&timeline->details, '[');
	json_integer(&timeline->details, use_string(timeline, key));
	return &timeline->details;
}

static void add_item(struct timeline *timeline, struct timeline_lane *lane, s64 start_ns,
		     s64 end_ns, u32 key, size_t key_bytes)
{
	if (timeline->details.len)
		json_close(&timeline->details, ']');
	if (lane)
		lane_add_slice(&timeline->set, lane, (struct time_window){ start_ns, end_ns }, key,
			       key_bytes, buf_text(&timeline->details));
	timeline->details.len = 0;
}

/* Merging items does not give these back, and a capture may have any number of stacks. */
static void write_shared_string(struct timeline *timeline, str_id id, struct buf *out)
{
	if (!*vec_at(&timeline->used_strings, id)) {
		if (timeline->detail_string_bytes > DETAIL_STRING_BYTES_MAX) {
			json_string(out, "(left out)");
			return;
		}
		timeline->detail_string_bytes += shortened(trace_text(timeline->trace, id)).len;
	}
	json_open(out, '[');
	json_integer(out, use_string(timeline, id));
	json_close(out, ']');
}

static void add_arg(struct timeline *timeline, const struct arg *arg)
{
	struct buf *out = detail(timeline, arg->key);

	switch (arg->type) {
	case ARG_FLAG:
		json_bool(out, true);
		break;
	case ARG_INTEGER:
		json_integer(out, arg->thread ? task_number(timeline->tasks, arg->thread) :
						arg->integer);
		break;
	case ARG_NAME:
		write_shared_string(timeline, arg->name, out);
		break;
	case ARG_TEXT:
		json_text(out, shortened(arg->text));
		break;
	}
}

/* A name is in the page once, however many spans have it. */
static size_t share_of_name(const struct trace *trace, const struct slice *slice)
{
	u64 spans = slice->span ? trace_span_count(trace, slice->name) : 0;

	return spans ? shortened(trace_text(trace, slice->name)).len / spans : 0;
}

static void add_slice(struct timeline *timeline, const struct slice *slice, enum lane_type type)
{
	const struct track *track = slice->track;
	const struct task *thread = slice->span ? slice->span->thread->task : track->thread;

	if (!selection_touches(timeline->selection, slice->start_ns, slice->end_ns) ||
	    (thread && thread->tid && !selection_has_task(timeline->selection, thread)))
		return;
	if (!slice->name)
		json_text(detail(timeline, timeline->label_key), shortened(slice->label));
	for (size_t i = 0; i < slice->arg_count; i++)
		add_arg(timeline, &slice->args[i]);
	add_item(timeline, find_lane(timeline, type, track->id, slice->depth), slice->start_ns,
		 slice->end_ns, slice->name, share_of_name(timeline->trace, slice));
}

static struct timeline *timeline_of(struct track_format *format)
{
	return container_of(format, struct timeline, format);
}

static void on_track(struct track_format *self, const struct track *track)
{
	vec_push(&timeline_of(self)->tracks, track);
}

static void on_end(struct track_format *self, const struct slice *slice)
{
	add_slice(timeline_of(self), slice, LANE_SLICES);
}

static void on_instant(struct track_format *self, const struct slice *slice)
{
	if (slice->category != CATEGORY_FRAME_MARK)
		add_slice(timeline_of(self), slice, LANE_INSTANTS);
}

static void on_sample(struct track_format *self, const struct counter_sample *sample)
{
	struct timeline *timeline = timeline_of(self);
	struct timeline_lane *lane;

	if (!selection_has_time(timeline->selection, sample->ts))
		return;
	lane = find_lane(timeline, LANE_COUNTER, sample->track->id, 0);
	if (lane)
		lane_add_sample(&timeline->set, lane, sample->ts,
				sample->is_real ? sample->real : (double)sample->value);
}

static u32 state_key(const struct state_interval *interval)
{
	if (interval->state == STATE_BLOCKED && interval->prev_state == PREV_UNINTERRUPTIBLE)
		return STATE_UNINTERRUPTIBLE;
	return interval->state;
}

static u32 thread_number(struct timeline *timeline, const struct thread *thread)
{
	return (u32)task_number(timeline->tasks, thread->task);
}

static void add_state(struct timeline *timeline, const struct state *latest)
{
	const struct state_interval *state = &latest->interval;

	if (!state->thread || state->thread->tid <= 0 ||
	    !selection_touches(timeline->selection, state->start_ns, state->end_ns) ||
	    !selection_has_thread(timeline->selection, state->thread))
		return;
	if (state->state <= STATE_RUNNABLE && state->cpu != NO_CPU)
		json_integer(detail(timeline, timeline->cpu_key), state->cpu);
	if (state->woken)
		json_integer(detail(timeline, timeline->waker_key),
			     state->waker ? thread_number(timeline, state->waker) : TIME_UNKNOWN);
	if (latest->job_done_ns != TIME_UNKNOWN)
		json_integer(detail(timeline, timeline->job_key), latest->job_done_ns);
	if (latest->wait)
		json_integer(detail(timeline, timeline->wait_key), latest->wait);
	add_item(timeline,
		 find_lane(timeline, LANE_STATES, thread_number(timeline, state->thread), 0),
		 state->start_ns, state->end_ns, state_key(state), 0);
}

/* An interval also ends at each block's edge; the page draws a state in one piece. */
static void on_interval(struct observer *self, const struct state_interval *interval)
{
	struct timeline *timeline = container_of(self, struct timeline, observer);
	struct state *latest = vec_at(&timeline->states, interval->thread->index);
	struct state_interval *state = &latest->interval;
	s64 start_ns = state->start_ns;

	if (!state->thread || state->woken || state->end_ns != interval->start_ns ||
	    state_key(state) != state_key(interval) || state->cpu != interval->cpu) {
		add_state(timeline, latest);
		start_ns = interval->start_ns;
	}
	*state = *interval;
	state->start_ns = start_ns;
	latest->job_done_ns = interval->job ? interval->job->done_ns : TIME_UNKNOWN;
	latest->wait = selection_touches(timeline->selection, start_ns, interval->end_ns) ?
			       wait_kinds_add(&timeline->waits, interval) :
			       0;
}

static void on_cpu_slice(struct observer *self, const struct cpu_slice *slice)
{
	struct timeline *timeline = container_of(self, struct timeline, observer);

	if (!slice->thread ||
	    !selection_touches(timeline->selection, slice->start_ns, slice->end_ns))
		return;
	if (slice->wake_latency_ns != TIME_UNKNOWN)
		json_integer(detail(timeline, timeline->latency_key), slice->wake_latency_ns);
	add_item(timeline, find_lane(timeline, LANE_CPU, (u32)slice->cpu, 0), slice->start_ns,
		 slice->end_ns, thread_number(timeline, slice->thread), 0);
}

/* What the lanes refer to, and so what the page needs to be told of. */
struct references {
	VEC(bool) tracks; /* by id */
	struct map tasks; /* by task_number() */
};

static void refer_to_task(struct timeline *timeline, struct references *references, s64 number)
{
	map_put(&references->tasks, (u64)number, 0,
		(void *)numbered_task(timeline->tasks, timeline->trace, number));
}

static void refer_from_lane(struct timeline *timeline, struct references *references,
			    const struct placed_lane *placed)
{
	if (placed->type == LANE_STATES) {
		refer_to_task(timeline, references, placed->owner);
		return;
	}
	if (placed->type == LANE_CPU) {
		vec_for_each(item, &placed->lane->items)
			refer_to_task(timeline, references, item->key);
		return;
	}
	for (const struct track *track = timeline->tracks.items[placed->owner - 1]; track;
	     track = track->parent) {
		*vec_at(&references->tracks, track->id) = true;
		if (track->kind == TRACK_THREAD)
			refer_to_task(timeline, references,
				      task_number(timeline->tasks, track->thread));
	}
	if (placed->type == LANE_COUNTER)
		return;
	vec_for_each(item, &placed->lane->items)
		use_string(timeline, item->key);
}

static void write_lane(const struct placed_lane *placed, s64 origin_ns, struct buf *out)
{
	static const char *const types[] = { "slices", "instants", "counter", "states", "cpu" };

	json_open(out, '{');
	json_string(json_key(out, "type"), types[placed->type]);
	json_integer(json_key(out, "owner"), placed->owner);
	json_integer(json_key(out, "depth"), placed->depth);
	lane_write(placed->lane, origin_ns, json_key(out, "items"));
	json_close(out, '}');
}

static void write_track(struct timeline *timeline, const struct track *track, struct buf *out)
{
	static const char *const kinds[] = { "process", "thread", "group", "lane", "counter" };

	json_open(json_id_key(out, track->id), '{');
	json_string(json_key(out, "kind"), kinds[track->kind]);
	json_string(json_key(out, "category"), category_name(track->category));
	json_text(json_key(out, "name"), shortened(trace_text(timeline->trace, track->name)));
	json_integer(json_key(out, "parent"), track->parent ? track->parent->id : 0);
	json_integer(json_key(out, "pid"), task_number(timeline->tasks, track->process));
	json_integer(json_key(out, "tid"), task_number(timeline->tasks, track->thread));
	json_close(out, '}');
}

static void write_task(struct timeline *timeline, const struct task *task, struct buf *out)
{
	json_open(out, '{');
	json_integer(json_key(out, "tid"), task_number(timeline->tasks, task));
	json_integer(json_key(out, "pid"),
		     task_number(timeline->tasks, trace_process(timeline->trace, task)));
	json_text(json_key(out, "name"), shortened(trace_text(timeline->trace, task->name)));
	json_close(out, '}');
}

static void write_references(struct timeline *timeline, struct references *references,
			     struct buf *out)
{
	json_open(json_key(out, "tracks"), '{');
	vec_for_each(track, &timeline->tracks) {
		if (*vec_at(&references->tracks, (*track)->id))
			write_track(timeline, *track, out);
	}
	json_close(out, '}');

	json_open(json_key(out, "threads"), '[');
	map_for_each(slot, &references->tasks)
		write_task(timeline, slot->value, out);
	json_close(out, ']');

	json_open(json_key(out, "strings"), '{');
	for (str_id id = 1; id < timeline->used_strings.count; id++)
		if (timeline->used_strings.items[id])
			json_text(json_id_key(out, id), shortened(trace_text(timeline->trace, id)));
	json_close(out, '}');
}

static void write_detail_level(const struct timeline *timeline, s64 origin_ns, struct buf *out)
{
	const struct lane_set *set = &timeline->set;

	json_integer(json_key(out, "resolution_ns"), set->resolution_ns);
	json_integer(json_key(out, "window_resolution_ns"), set->window_resolution_ns);
	json_bool(json_key(out, "lanes_left_out"), timeline->lanes_left_out);
	json_open(json_key(out, "windows"), '[');
	for (size_t i = 0; i < set->window_count; i++) {
		json_open(out, '[');
		json_integer(out, set->windows[i].start_ns - origin_ns);
		json_integer(out, set->windows[i].end_ns - origin_ns);
		json_close(out, ']');
	}
	json_close(out, ']');
}

static void write_timeline(struct timeline *timeline, s64 origin_ns, struct buf *out)
{
	struct references references = { 0 };

	json_open(out, '{');
	write_detail_level(timeline, origin_ns, out);
	json_open(json_key(out, "lanes"), '[');
	vec_for_each(placed, &timeline->lanes) {
		refer_from_lane(timeline, &references, placed);
		write_lane(placed, origin_ns, out);
	}
	json_close(out, ']');
	write_references(timeline, &references, out);
	wait_kinds_write(&timeline->waits, json_key(out, "waits"));
	json_close(out, '}');
	vec_release(&references.tracks);
	map_release(&references.tasks, NULL);
}

static void timeline_init(struct timeline *timeline, struct html_page *page)
{
	struct trace *trace = page->trace;

	timeline->format = (struct track_format){ .track = on_track,
						  .end = on_end,
						  .instant = on_instant,
						  .sample = on_sample,
						  .max_depth = DEPTH_MAX };
	timeline->observer = (struct observer){ .interval = on_interval,
						.cpu_slice = on_cpu_slice,
						.wants_reasons = true };
	timeline->trace = timeline->waits.reasons.trace = trace;
	timeline->tasks = &page->tasks;
	timeline->set.budget_bytes = TIMELINE_BYTES;
	timeline->set.duration_ns = trace->summary.end_ns - trace->summary.start_ns;
	timeline->set.window_count = page->window_count;
	memcpy(timeline->set.windows, page->windows, sizeof(page->windows));
	timeline->label_key = trace_intern(trace, text_of("name"));
	timeline->waker_key = trace_intern(trace, text_of("waker_tid"));
	timeline->job_key = trace_intern(trace, text_of("job_done_ts"));
	timeline->cpu_key = trace_intern(trace, text_of("cpu"));
	timeline->latency_key = trace_intern(trace, text_of("wake_latency_ns"));
	timeline->wait_key = trace_intern(trace, text_of("wait"));
}

static void timeline_release(struct timeline *timeline)
{
	lane_set_release(&timeline->set);
	vec_release(&timeline->tracks);
	vec_release(&timeline->lanes);
	map_release(&timeline->lanes_by_place, NULL);
	vec_release(&timeline->states);
	vec_release(&timeline->used_strings);
	wait_kinds_release(&timeline->waits);
	buf_release(&timeline->details);
}

int page_add_timeline(struct html_page *page)
{
	struct model *model = model_new(page->trace, &page->report->model, page->err);
	struct selection selection = page->report->selection;
	struct timeline timeline = { .selection = &selection };
	struct tracks *tracks;
	int ret;

	timeline_init(&timeline, page);
	selection_attach(&selection, model);
	tracks = tracks_new(model, &timeline.format);
	if (trace_has(page->trace, EVENT_SWITCH))
		model_observe(model, &timeline.observer);
	ret = model_run(model, page->report->capture, 0);
	if (ret == 0) {
		tracks_finish(tracks);
		vec_for_each(state, &timeline.states)
			add_state(&timeline, state);
		write_timeline(&timeline, page->origin_ns, json_key(&page->data, "timeline"));
	}
	tracks_free(tracks);
	timeline_release(&timeline);
	selection_detach(&selection);
	model_free(model);
	return ret;
}
