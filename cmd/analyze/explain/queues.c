// SPDX-License-Identifier: MIT
/*
 * Nothing says which of its open requests a thread works on, so each moment goes to the next
 * one that it ends. The others are queued meanwhile, unless the thread goes idle before it ends
 * them: had they been ready, it would not have. An event loop also gives a request a first turn
 * when it begins it, as Redis reads and runs many commands before it writes their replies.
 */
#include "analyze/explain/queues.h"

/* Without scheduler events, a longer gap between two blocks counts as idle. */
#define IDLE_GAP_NS (100 * NSEC_PER_USEC)
/* Those ahead are counted up to at least half of this. */
#define TURNS_MAX 16384
/* A turn is a stall beside those that are this many times shorter. */
#define STALL_RATIO 4
#define STALLS_MAX 16

struct idle_wait {
	s64 end_ns;
	struct activity activity;
};

/* A time that a thread gave to one request. */
struct turn {
	struct cpu_range when;
	struct frame_name name;
};

/* When the thread that began a request turned to another. */
struct departure {
	s64 ns;
	bool is_certain; /* else it may have done so at any time before */
};

struct worker {
	bool is_known;
	bool is_event_loop; /* it had begun the last request that it ended */
	s64 ended_ns; /* when it last ended a request */
	s64 served_ns; /* the end of its last turn */
	struct cpu_range unqueued; /* the last request that found no queue */
	s64 before_unqueued_ns; /* when it had ended the one before that */
	u64 begun; /* the span of the request that it began, unless it has turned to another */
	struct turn first; /* of that request */
	struct idle_wait idle, poll; /* the last of each */
	interval_list turns; /* those that ended a request, since it was idle */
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
		worker->ended_ns = worker->served_ns = S64_MIN;
		worker->before_unqueued_ns = worker->uncounted_ns = S64_MIN;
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
	return !span || (span->flags & SPAN_WAIT) || span->start_ns < worker->ended_ns;
}

static bool is_waiting(const struct queues *queues, const struct state_interval *interval)
{
	if (interval->state == STATE_BLOCKED ||
	    (interval->span && interval->span->flags & SPAN_WAIT))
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

/* A handler may poll for its own backend, but an event loop polls only when it has no work. */
static const struct idle_wait *last_idle(const struct worker *worker)
{
	return worker->is_event_loop && worker->poll.end_ns > worker->idle.end_ns ? &worker->poll :
										    &worker->idle;
}

static void add_turn(struct worker *worker, struct turn turn)
{
	while (worker->longest.count &&
	       range_length(vec_last(&worker->longest).when) <= range_length(turn.when))
		worker->longest.count--;
	if (worker->longest.count == TURNS_MAX)
		vec_drop_first(&worker->longest, TURNS_MAX / 2);
	vec_push(&worker->longest, turn);
	worker->served_ns = turn.when.end_ns;
}

static void leave_begun(struct queues *queues, struct worker *worker, struct departure departure)
{
	if (!worker->begun)
		return;
	departure.is_certain &=
		worker->is_event_loop && last_idle(worker)->end_ns <= worker->first.when.start_ns;
	*(struct departure *)map_get_or_new(&queues->left, worker->begun, 0, sizeof(departure)) =
		departure;
	worker->begun = 0;
	worker->first.when.end_ns = departure.ns;
	if (departure.is_certain)
		add_turn(worker, worker->first);
}

static void on_frame_begin(struct observer *self, const struct frame *frame)
{
	struct queues *queues = container_of(self, struct queues, observer);
	struct worker *worker;

	if (!may_overlap(frame))
		return;
	worker = worker_of(queues, frame->span->thread);
	leave_begun(queues, worker, (struct departure){ frame->start_ns, true });
	worker->begun = frame->span->serial;
	worker->first = (struct turn){ { frame->start_ns }, frame_name_of(frame) };
}

/* The block in which a thread ends another request is no longer the work of the one it began. */
static struct departure departure_for(const struct worker *worker, const struct frame *ended)
{
	struct departure departure = { ended->end_ns };

	for (const struct span *span = ended->span->end_thread->top;
	     span && span->serial > worker->begun; span = span->parent)
		departure = (struct departure){ span->start_ns, true };
	return departure;
}

static struct departure take_departure(struct queues *queues, const struct span *span)
{
	struct worker *first = worker_of(queues, span->thread);
	struct departure *left = map_remove(&queues->left, span->serial, 0);
	struct departure departure = left ? *left : (struct departure){ S64_MAX };

	if (first->begun == span->serial)
		first->begun = 0;
	free(left);
	return departure;
}

static void take_longest(struct frame_route *route, const struct turn *turn, struct cpu_range when)
{
	route->ahead.longest = turn->name;
	route->ahead.longest_ns = range_length(turn->when);
	route->longest = when;
}

/* The last of the long turns since there was no queue, or NULL. */
static const struct turn *last_stall(const struct worker *worker)
{
	size_t first = vec_first_ending_after(&worker->longest, worker->unqueued.start_ns);
	const struct turn *turns = worker->longest.items;
	size_t last = first;

	if (first == worker->longest.count)
		return NULL;
	while (last + 1 < min(worker->longest.count, first + STALLS_MAX) &&
	       range_length(turns[last + 1].when) > range_length(turns[first].when) / STALL_RATIO)
		last++;
	return &turns[last];
}

/* The first turn may have been all but over, so the second competes with it. */
static void describe_ahead(const struct worker *worker, struct frame_route *route)
{
	size_t first = vec_first_ending_after(&worker->longest, route->queued_ns);
	s64 queue_ns = route->served_ns - route->queued_ns, least_ns = queue_ns / 3;
	const struct turn *stall = last_stall(worker);

	if (route->queued_ns >= worker->uncounted_ns)
		route->ahead.count = worker->turns.count -
				     vec_first_ending_after(&worker->turns, route->queued_ns);
	for (size_t i = first; i < min(first + 2, worker->longest.count); i++) {
		const struct turn *turn = &worker->longest.items[i];
		struct cpu_range when = range_clip(turn->when, route->queued_ns, route->served_ns);

		if (range_length(when) > max(least_ns, range_length(route->longest)))
			take_longest(route, turn, when);
	}
	if (stall && range_length(stall->when) >= queue_ns / 2 &&
	    range_length(stall->when) / STALL_RATIO > route->ahead.longest_ns) {
		take_longest(route, stall, (struct cpu_range){ 0 });
		route->ahead.is_backlog = true;
	}
}

static void add_last_turn(struct worker *worker, const struct frame *frame)
{
	s64 start_ns = max(max(worker->served_ns, frame->start_ns), last_idle(worker)->end_ns);
	struct turn turn = { { start_ns, frame->end_ns }, frame_name_of(frame) };

	if (worker->turns.count == TURNS_MAX) {
		worker->uncounted_ns = worker->turns.items[TURNS_MAX / 2 - 1].end_ns;
		vec_drop_first(&worker->turns, TURNS_MAX / 2);
	}
	vec_push(&worker->turns, turn.when);
	add_turn(worker, turn);
	worker->ended_ns = frame->end_ns;
}

/* The thread served a newcomer at once, so what it left waiting was not simply queued. */
static struct idle_wait last_sign_of_unready(const struct worker *worker, s64 start_ns)
{
	const struct idle_wait *idle = last_idle(worker);

	if (worker->before_unqueued_ns <= start_ns || idle->end_ns >= worker->before_unqueued_ns)
		return *idle;
	return (struct idle_wait){ worker->unqueued.end_ns, { CAUSE_UNKNOWN, MISSING_STAGE } };
}

static void divide(const struct worker *worker, struct departure departure,
		   struct frame_route *route)
{
	struct idle_wait idle = last_sign_of_unready(worker, route->queued_ns);

	route->served_ns = worker->served_ns;
	route->queued_ns = min(max(idle.end_ns, route->queued_ns), route->served_ns);
	if (worker->is_event_loop)
		route->left_ns = min(departure.ns,
				     departure.is_certain ? route->served_ns : route->queued_ns);
	route->queued_ns = max(route->queued_ns, route->left_ns);
	route->idle = idle.activity;
	if (route->queued_ns < route->served_ns)
		describe_ahead(worker, route);
}

struct frame_route queues_route(struct queues *queues, const struct frame *frame)
{
	s64 start_ns = frame->start_ns - frame->late_ns;
	struct frame_route route = { start_ns, start_ns, start_ns };
	struct departure departure;
	struct worker *worker;

	if (!may_overlap(frame))
		return route;
	departure = take_departure(queues, frame->span);
	if (frame->end_ns == TIME_UNKNOWN)
		return route;
	worker = worker_of(queues, frame->span->end_thread);
	worker->is_event_loop = frame->span->thread == frame->span->end_thread;
	leave_begun(queues, worker, departure_for(worker, frame));
	if (worker->ended_ns <= frame->start_ns) {
		worker->unqueued = (struct cpu_range){ frame->start_ns, frame->end_ns };
		worker->before_unqueued_ns = worker->ended_ns;
	}
	if (worker->served_ns > frame->start_ns)
		divide(worker, departure, &route);
	add_last_turn(worker, frame);
	return route;
}

bool queues_may_form(const struct model *model)
{
	const struct trace *trace = model_trace(model);

	return model_frame_source(model) == FRAMES_BLOCKS &&
	       (trace_has(trace, EVENT_ASYNC_BEGIN) || trace_has(trace, EVENT_SPAN));
}

void queues_observe(struct queues *queues, struct model *model)
{
	queues->reasons.trace = model_trace(model);
	queues->observer.frame_begin = on_frame_begin;
	if (queues_may_form(model))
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
