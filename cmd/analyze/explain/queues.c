// SPDX-License-Identifier: MIT
/*
 * Nothing says which of its open requests a thread works on, so each moment goes to the next
 * one that it ends. The others are queued meanwhile, unless the thread goes idle before it ends
 * them: had they been ready, it would not have.
 */
#include "analyze/explain/queues.h"

/* Without scheduler events, a longer gap between two blocks counts as idle. */
#define IDLE_GAP_NS (100 * NSEC_PER_USEC)
/* Those ahead are counted up to at least half of this. */
#define TURNS_MAX 16384

struct idle_wait {
	s64 end_ns;
	struct activity activity;
};

/* The time that a thread gave to one request, up to its end. */
struct turn {
	struct cpu_range when;
	struct frame_name name;
};

struct worker {
	bool is_known;
	s64 served_ns; /* when it last ended a request */
	u64 begun; /* the span of the request that it began, unless it has turned to another */
	struct idle_wait idle, poll; /* the last of each */
	interval_list turns; /* since it was idle */
	s64 uncounted_ns; /* the end of the last turn that had to be dropped */
	VEC(struct turn) longest; /* the turns that no later one exceeds */
};

static bool may_overlap(const struct frame *frame)
{
	return frame->span && (frame->span->flags & SPAN_OVERLAPS);
}

static struct worker *worker_of(struct queues *queues, const struct thread *thread)
{
	struct worker *worker = map_get_or_new(&queues->workers, thread->index, 0, sizeof(*worker));

	if (!worker->is_known) {
		worker->is_known = true;
		worker->served_ns = worker->uncounted_ns = S64_MIN;
		worker->idle.end_ns = worker->poll.end_ns = S64_MIN;
	}
	return worker;
}

/* A sleep, the disk and the kernel's locks hold up work; these may be a wait for more of it. */
static bool could_await_work(const struct activity *activity)
{
	if (activity->kind == CAUSE_IO || activity->kind == CAUSE_GPU)
		return false;
	return activity->reason != REASON_TIMER && activity->reason != REASON_KERNEL_LOCK &&
	       activity->reason != REASON_STOPPED && activity->reason != REASON_CHILD;
}

/* A block that outlasts a request's end is the thread's loop. */
static bool is_between_requests(const struct worker *worker, const struct span *span)
{
	return !span || (span->flags & SPAN_WAIT) || span->start_ns < worker->served_ns;
}

static bool is_waiting(const struct queues *queues, const struct state_interval *interval)
{
	if (interval->state == STATE_BLOCKED || (interval->span && interval->span->flags & SPAN_WAIT))
		return true;
	return !trace_has(queues->reasons.trace, EVENT_SWITCH) &&
	       interval->end_ns - interval->start_ns > IDLE_GAP_NS;
}

static void on_interval(struct observer *self, const struct state_interval *interval)
{
	struct queues *queues = container_of(self, struct queues, observer);
	struct idle_wait wait = { interval->end_ns };
	struct worker *worker;

	if (!is_waiting(queues, interval))
		return;
	worker = worker_of(queues, interval->thread);
	wait.activity = activity_of(&queues->reasons, interval);
	wait.activity.path = NULL;
	wait.activity.text = TEXT_NONE;
	if (kernel_reason_of(&queues->reasons, interval->stack).waiting == REASON_TIMEOUT) {
		worker->poll = wait;
	} else if (!could_await_work(&wait.activity)) {
		return;
	}
	if (is_between_requests(worker, interval->span)) {
		worker->idle = wait;
		worker->turns.count = worker->longest.count = 0;
	}
}

static void turn_to_another(struct queues *queues, struct worker *worker, u64 begun)
{
	if (worker->begun)
		*(s64 *)map_get_or_new(&queues->left, worker->begun, 0, sizeof(s64)) =
			model_now(queues->observer.model);
	worker->begun = begun;
}

static void on_frame_begin(struct observer *self, const struct frame *frame)
{
	struct queues *queues = container_of(self, struct queues, observer);

	if (may_overlap(frame))
		turn_to_another(queues, worker_of(queues, frame->span->thread), frame->span->serial);
}

/* When the thread that began the frame turned to another; S64_MAX if it has not. */
static s64 take_left_ns(struct queues *queues, const struct span *span)
{
	struct worker *first = worker_of(queues, span->thread);
	s64 *left = map_remove(&queues->left, span->serial, 0);
	s64 left_ns = left ? *left : S64_MAX;

	if (first->begun == span->serial)
		first->begun = 0;
	free(left);
	return left_ns;
}

static void take_longest(struct frame_route *route, const struct turn *turn, struct cpu_range when)
{
	route->ahead.longest = turn->name;
	route->ahead.longest_ns = range_length(turn->when);
	route->longest = when;
}

/* The first turn may have been all but over, so the second competes with it. */
static void describe_ahead(const struct worker *worker, struct frame_route *route)
{
	size_t first = vec_first_ending_after(&worker->longest, route->queued_ns);
	s64 queue_ns = route->served_ns - route->queued_ns, least_ns = queue_ns / 3;

	if (route->queued_ns >= worker->uncounted_ns)
		route->ahead.count = worker->turns.count -
				     vec_first_ending_after(&worker->turns, route->queued_ns);
	for (size_t i = first; i < min(first + 2, worker->longest.count); i++) {
		const struct turn *turn = &worker->longest.items[i];
		struct cpu_range when = range_clip(turn->when, route->queued_ns, route->served_ns);

		if (range_length(when) > max(least_ns, range_length(route->longest)))
			take_longest(route, turn, when);
	}
	if (!route->ahead.longest_ns && worker->longest.count &&
	    range_length(worker->longest.items[0].when) >= queue_ns) {
		take_longest(route, &worker->longest.items[0], (struct cpu_range){ 0 });
		route->ahead.is_backlog = true;
	}
}

static void add_turn(struct worker *worker, const struct frame *frame, s64 start_ns)
{
	struct turn turn = { { start_ns, frame->end_ns }, frame_name_of(frame) };

	if (worker->turns.count == TURNS_MAX) {
		worker->uncounted_ns = worker->turns.items[TURNS_MAX / 2 - 1].end_ns;
		vec_drop_first(&worker->turns, TURNS_MAX / 2);
		vec_drop_first(&worker->longest,
			       worker->longest.count > TURNS_MAX ? TURNS_MAX / 2 : 0);
	}
	vec_push(&worker->turns, turn.when);
	while (worker->longest.count &&
	       range_length(vec_last(&worker->longest).when) <= range_length(turn.when))
		worker->longest.count--;
	vec_push(&worker->longest, turn);
	worker->served_ns = frame->end_ns;
}

/* A handler may poll for its own backend, but an event loop polls only when it has no work. */
static const struct idle_wait *last_idle(const struct worker *worker, bool is_event_loop)
{
	return is_event_loop && worker->poll.end_ns > worker->idle.end_ns ? &worker->poll :
									     &worker->idle;
}

struct frame_route queues_route(struct queues *queues, const struct frame *frame)
{
	s64 start_ns = frame->start_ns - frame->late_ns, left_ns;
	struct frame_route route = { start_ns, start_ns, start_ns };
	const struct idle_wait *idle;
	struct worker *worker;
	bool stayed;

	if (!may_overlap(frame))
		return route;
	left_ns = take_left_ns(queues, frame->span);
	if (frame->end_ns == TIME_UNKNOWN)
		return route;
	worker = worker_of(queues, frame->span->end_thread);
	stayed = frame->span->thread == frame->span->end_thread;
	idle = last_idle(worker, stayed);
	if (worker->served_ns > frame->start_ns) {
		route.served_ns = worker->served_ns;
		route.queued_ns = min(max(idle->end_ns, start_ns), route.served_ns);
		route.left_ns = stayed ? min(left_ns, route.queued_ns) : start_ns;
		route.idle = idle->activity;
		if (route.queued_ns < route.served_ns)
			describe_ahead(worker, &route);
	}
	turn_to_another(queues, worker, 0);
	add_turn(worker, frame, max(max(route.served_ns, frame->start_ns), idle->end_ns));
	return route;
}

void queues_observe(struct queues *queues, struct model *model)
{
	struct trace *trace = model_trace(model);

	queues->reasons.trace = trace;
	queues->observer.frame_begin = on_frame_begin;
	if (model_frame_source(model) == FRAMES_BLOCKS &&
	    (trace_has(trace, EVENT_ASYNC_BEGIN) || trace_has(trace, EVENT_SPAN)))
		queues->observer.interval = on_interval;
	model_observe(model, &queues->observer);
}

static void worker_free(void *value)
{
	struct worker *worker = value;

	vec_release(&worker->turns);
	vec_release(&worker->longest);
	free(worker);
}

void queues_release(struct queues *queues)
{
	kernel_reasons_release(&queues->reasons);
	map_release(&queues->workers, worker_free);
	map_release(&queues->left, free);
}
