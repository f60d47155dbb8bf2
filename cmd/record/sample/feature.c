// SPDX-License-Identifier: MIT
/*
 * Where the program's threads run and wait, and when a CPU quota holds them back.
 *
 * Stacks reach the outputs after later events of the kernel's, since holding those back until
 * the stacks have names could overflow the kernel's buffers. Readers sort them into place.
 */
#include "base/units.h"
#include "record/sample/blocked.h"
#include "record/sample/quota.h"
#include "trace/cost_names.h"
#include "trace/stack_store.h"

/* A prime, so as not to keep step with what a program does every millisecond. */
#define DEFAULT_SAMPLE_HZ 997

#define INTRODUCED_MAX 65536

/* While waits get no stacks from perf events, blocked threads are looked for this often. */
#define GAP_DRAIN_INTERVAL_NS (5 * NSEC_PER_MSEC)

/* The longest that a snapshot waits for its stacks. */
#define LAG_MAX_NS (3 * NSEC_PER_SEC)

struct sampling {
	struct program_threads threads;
	struct quotas quotas;
	struct sampler_client client;
	struct stack_store store;
	struct sample_target target;
	s64 usual_drain_interval_ns;
	struct map introduced; /* without ftrace: each thread's last name, as a str_id */
	u64 unmatched; /* stacks of threads that the kernel's records could not identify */
	bool has_unmatched_costs;
};

/* Copying a stack evicts some of the cache, and under valgrind the stacks would be its own. */
static bool wants_clock(struct session *session)
{
	const struct feature_options *options = &session->options;

	if (options->no_sample || (options->cache && !options->sample_hz))
		return false;
	if (!session_is_wrapped(session))
		return true;
	session_say(session, "recording no stacks: they would be valgrind's");
	return false;
}

static void say_what_is_missing(struct session *session, const char *what, int code)
{
	struct error why;

	sample_events_explain(code, &why);
	/* The doctor opens one event and maps no ring, so it meets neither limit. */
	if (code == -EMFILE || code == -ENOMEM)
		session_say(session, "%s: %s; %s", what, why.message, why.hint);
	else
		session_say(session, "%s: %s; \"tracemark doctor\" has the fix", what, why.message);
	trace_note(session->trace, "%s: %s", what, why.message);
}

static void say_which_costs_lack_lines(struct session *session, u32 sampled_costs)
{
	vec_for_each(counter, &session->sampled_counters) {
		const char *column = counter_names[counter->cost].column;

		if (sampled_costs & BIT(counter->cost))
			continue;
		sampled_costs |= BIT(counter->cost);
		session_say(session, "%s gets no lines: this machine cannot sample it", column);
		trace_note(session->trace, "%s has no lines: it could not be sampled", column);
	}
}

static struct sample_target target_of(struct session *session)
{
	struct sample_target target = { session->pid, session->attached,
					.counters = session->sampled_counters };

	if (wants_clock(session)) {
		target.period_ns = NSEC_PER_SEC / (session->options.sample_hz ?: DEFAULT_SAMPLE_HZ);
		target.wants_waits = session->has_ftrace;
	}
	return target;
}

static void follow(struct session *session, void *state)
{
	struct sampling *sampling = state;
	struct sample_target target = target_of(session);
	int ret;

	program_threads_follow(&sampling->threads);
	if (!target.period_ns && !target.counters.count)
		return;
	sampling->target = target;
	sampling->store = (struct stack_store){ session->trace, STACK_STORE_BYTES };
	sampling->usual_drain_interval_ns = session->drain_interval_ns;

	ret = sampler_client_start(&sampling->client, session, target);
	if (ret < 0) {
		sampler_client_release(&sampling->client);
		say_what_is_missing(session, "no stacks are recorded", ret);
		return;
	}
	if (target.period_ns && !sampling->client.sees_kernel)
		say_what_is_missing(session, "time in the kernel is not sampled", -EACCES);
	say_which_costs_lack_lines(session, sampling->client.sampled_costs);
}

static struct sink *filter(struct session *session, void *state, struct sink *next)
{
	return program_threads_init(&((struct sampling *)state)->threads, session, next);
}

/* Without the kernel's records, nothing else names a thread that has no markers. */
static int introduce(struct session *session, struct sampling *sampling,
		     const struct stack_origin *origin)
{
	struct text text = { origin->thread_name, strnlen(origin->thread_name, THREAD_NAME_BYTES) };
	str_id name = trace_intern(session->trace, text), *last;
	struct event event =
		event_of_task(origin->tid, text.len ? name : 0, origin->pid, RANK_CLAIMED);

	if (sampling->introduced.count >= INTRODUCED_MAX)
		map_release(&sampling->introduced, free);
	last = map_get_or_new(&sampling->introduced, (u32)origin->tid, (u32)origin->pid,
			      sizeof(*last));
	if (*last == name)
		return 0;
	*last = name;
	event.ts = origin->ts;
	event.task.evidence = TASK_SEEN;
	return sink_put(session->sink, &event);
}

static int send_cost_sample(struct session *session, const struct stack_origin *origin,
			    struct event event)
{
	const struct sampled_counter *counter;
	struct costs costs;
	int column;

	if (origin->counter >= session->sampled_counters.count)
		return 0;
	counter = &session->sampled_counters.items[origin->counter];
	column = counter_column(session->trace, counter->cost, COST_HARDWARE);
	if (column < 0)
		return 0;
	costs.known = BIT(column);
	costs.value[column] = counter->attr.sample_period;
	event.kind = EVENT_COST_SAMPLE;
	event.costs = &costs;
	return sink_put(session->sink, &event);
}

static int send_stack(struct session *session, struct sampling *sampling,
		      const struct stack_origin *origin, struct stack stack)
{
	struct event event = { .ts = origin->ts, .cpu = origin->cpu };
	bool is_wait = origin->occasion == STACK_OF_WAIT;
	int ret;

	if (origin->ts < 0 || origin->ts > LIMIT_TIME_NS || origin->cpu >= LIMIT_CPUS)
		return 0;
	ret = session->has_ftrace ? session_catch_up(session, origin->ts) :
				    introduce(session, sampling, origin);
	if (ret < 0)
		return ret;
	event.tid = program_threads_identify(&sampling->threads, origin);
	if (event.tid <= 0) {
		sampling->unmatched += origin->occasion == STACK_OF_CLOCK;
		sampling->has_unmatched_costs |= origin->occasion == STACK_OF_COUNTER;
		return 0;
	}
	if (is_wait && program_threads_was_preempted(&sampling->threads, origin, event.tid))
		return 0;
	event.stack = stack_store_add(&sampling->store, stack);
	if (origin->occasion == STACK_OF_COUNTER)
		return send_cost_sample(session, origin, event);
	event.kind = is_wait ? EVENT_STACK : EVENT_SAMPLE;
	if (is_wait)
		event.wait.is_wait = true;
	else
		event.sample.period_ns = sampling->target.period_ns;
	return sink_put(session->sink, &event);
}

static int send_stacks(struct session *session, struct sampling *sampling, s64 until_ns)
{
	struct sampler_client *client = &sampling->client;
	bool is_last = until_ns == S64_MAX;
	struct stack_origin origin;
	struct stack stack;
	int ret = 0;

	if (is_last)
		sampler_client_stop(client);
	do {
		sampler_client_read(client, is_last);
		while (ret >= 0 && sampler_client_next(client, until_ns, &origin, &stack))
			ret = send_stack(session, sampling, &origin, stack);
	} while (ret >= 0 && is_last && !client->has_ended);
	return ret;
}

/* At once, so that a flight recorder's snapshots have them. */
static void warn_of_losses(struct session *session, const struct sampling *sampling)
{
	const struct sampler_progress *progress = &sampling->client.progress;
	bool has_failed = sampling->client.has_ended && !progress->is_last;
	struct sample_loss *loss = &session->lost_samples;

	loss->count = (s64)(progress->lost_samples + sampling->unmatched);
	loss->may_be_more = progress->has_overflowed || progress->was_throttled || has_failed;
	if (loss->count || progress->has_overflowed)
		trace_warn(
			session->trace,
			"some samples were lost, so functions may have run for longer than is shown");
	if (progress->was_throttled)
		trace_warn(
			session->trace,
			"the kernel took fewer samples than were asked for: see kernel.perf_event_max_sample_rate");
	if (progress->lacks_costs || sampling->has_unmatched_costs)
		trace_warn(
			session->trace,
			"some samples of costs were lost, so lines may have cost more than is shown; try a larger --sample-period");
	if (has_failed)
		trace_warn(
			session->trace,
			"stacks are missing from some point on: the process that unwinds them failed");
}

static void inspect_blocked(struct session *session, struct sampling *sampling)
{
	struct sampler_client *client = &sampling->client;
	struct wait_gap gap = { __atomic_load_n(&client->gap->since_ns, __ATOMIC_RELAXED),
				__atomic_load_n(&client->gap->until_ns, __ATOMIC_RELAXED) };

	if (!client->sees_kernel)
		gap = (struct wait_gap){ 0, S64_MAX };
	session->drain_interval_ns = sampling->usual_drain_interval_ns;
	if (gap.until_ns == S64_MAX)
		session->drain_interval_ns = min(session->drain_interval_ns, GAP_DRAIN_INTERVAL_NS);
	blocked_threads_inspect(&sampling->threads, client, gap);
}

static int drain_sampler(struct session *session, struct sampling *sampling, s64 until_ns)
{
	struct sampler_client *client = &sampling->client;
	int ret = send_stacks(session, sampling, until_ns) ?: session_catch_up(session, until_ns);

	warn_of_losses(session, sampling);
	session->lag_ns = 0;
	if (ret < 0 || client->has_ended || until_ns == S64_MAX)
		return ret;
	if (client->progress.until_ns >= 0 && client->progress.until_ns < until_ns)
		session->lag_ns = min(until_ns - client->progress.until_ns, LAG_MAX_NS);
	if (sampling->target.wants_waits)
		inspect_blocked(session, sampling);
	return 0;
}

static int drain(struct session *session, void *state, s64 until_ns)
{
	struct sampling *sampling = state;
	int ret = sampling->client.pid ? drain_sampler(session, sampling, until_ns) :
					 session_catch_up(session, until_ns);

	if (ret < 0 || !sampling->threads.by_tid.count)
		return ret;
	return quotas_poll(&sampling->quotas, &sampling->threads, until_ns);
}

static void release(struct session *session, void *state)
{
	struct sampling *sampling = state;

	sampler_client_release(&sampling->client);
	program_threads_release(&sampling->threads);
	quotas_release(&sampling->quotas);
	map_release(&sampling->introduced, free);
}

const struct record_feature sample_feature = {
	.state_size = sizeof(struct sampling),
	.filter = filter,
	.follow = follow,
	.drain = drain,
	.release = release,
};
