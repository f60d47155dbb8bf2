// SPDX-License-Identifier: MIT
/* --cache and --perf-events: chooses a source of costs, and tells the library of it. */
#include "record/costs/callgrind.h"
#include "record/costs/counter_text.h"
#include "record/costs/sampled.h"

struct cost_feature {
	bool simulating;
};

static void say_absences(struct session *session, const struct counter_plan *plan)
{
	struct error what, first = { 0 };

	for (u32 left = plan->wanted; counters_next_absence(plan, &left, &what);) {
		session_say(session, "%s", what.message);
		trace_note(session->trace, "counters that were %s", what.message);
		if (!first.code)
			first = what;
	}
	if (first.code)
		session_say(session, "recording the rest; %s", first.hint);
}

static int count(struct session *session, const struct counter_plan *plan)
{
	struct buf generic = { 0 }, encoded = { 0 };

	say_absences(session, plan);
	counter_plan_print_generic(plan, &generic);
	counter_plan_print_encoded(plan, &encoded);
	session_setenv(session, TRACEMARK_COSTS_VARIABLE, buf_string(&generic));
	session_setenv(session, TRACEMARK_COUNTERS_VARIABLE, buf_string(&encoded));
	buf_release(&generic);
	buf_release(&encoded);
	counters_sample(session, plan);
	return 0;
}

static int simulate(struct session *session, struct cost_feature *feature)
{
	int ret = simulator_prepare(session);

	if (ret < 0)
		return ret;
	feature->simulating = true;
	session_say(session, "simulating the caches with valgrind: the program will run tens of "
			     "times slower, one thread at a time, so its times will be distorted");
	return 0;
}

static int fall_back(struct session *session, struct cost_feature *feature,
		     const struct counter_plan *plan)
{
	struct error why;

	counters_explain_no_cache(plan, &why);
	session_say(session, "no cache counters: %s", why.message);
	if (why.code == -EACCES || why.code == -EPERM)
		session_say(session, "%s", why.hint);
	return simulate(session, feature);
}

static bool cache_is(const struct session *session, const char *source)
{
	return session->options.cache && !strcmp(session->options.cache, source);
}

static int check_options(struct session *session, u32 *named)
{
	struct error *err = session->err;

	if (session->attached) {
		error_describe(err, -EINVAL,
			       "costs cannot be counted in a program that is running");
		return error_hint(err,
				  "leave out -p, and start it with: tracemark record -- PROGRAM");
	}
	if (cache_is(session, "sim") && session->options.perf_events) {
		error_describe(err, -EINVAL,
			       "under --cache=sim, --perf-events would count valgrind");
		return error_hint(err, "record twice, and join the two with: report --costs FILE");
	}
	return session->options.perf_events ?
		       counters_parse(session->options.perf_events, named, err) :
		       0;
}

static int as_programs_user(void *session, int (*call)(void *argument), void *argument)
{
	return session_as_user(session, call, argument);
}

static int costs_prepare(struct session *session, void *state)
{
	struct counter_request request = { .cache = session->options.cache,
					   .no_sample = session->options.no_sample };
	struct counter_plan plan;
	int ret = check_options(session, &request.named);

	if (ret < 0)
		return ret;
	if (cache_is(session, "sim"))
		return simulate(session, state);

	ret = counter_plan_make(&plan, request, as_programs_user, session, session->err);
	if (ret < 0)
		return ret;
	/* Some virtual machines count instructions and cycles, and nothing of the caches. */
	if (cache_is(session, "auto") && !request.named && !counter_plan_has_cache(&plan))
		return fall_back(session, state, &plan);
	return count(session, &plan);
}

static int costs_finish(struct session *session, void *state)
{
	const struct cost_feature *feature = state;

	if (feature->simulating)
		simulator_relay_messages(session);
	return 0;
}

static bool costs_wanted(const struct session *session)
{
	return session->options.cache || session->options.perf_events;
}

const struct record_feature cost_feature = {
	.state_size = sizeof(struct cost_feature),
	.wanted = costs_wanted,
	.prepare = costs_prepare,
	.finish = costs_finish,
};
