// SPDX-License-Identifier: MIT
/* --cache and --perf-events: chooses a source of costs, and tells the library of it. */
#include "record/costs/callgrind.h"
#include "record/costs/counters.h"

/* For --cache=hw, the most telling first: a CPU counts only four to eight things at once. */
static const enum tracemark_cost cache_counters[] = {
	TRACEMARK_COST_IR,   TRACEMARK_COST_D1MR, TRACEMARK_COST_DLMR, TRACEMARK_COST_BM,
	TRACEMARK_COST_I1MR, TRACEMARK_COST_D1MW, TRACEMARK_COST_DLMW, TRACEMARK_COST_CYCLES,
};

struct cost_feature {
	bool simulating;
};

/* The counters that the program can have together, and those that it cannot. */
struct choice {
	struct counter_plan plan;
	u32 refused;
	int reason; /* for the first of those */
};

static void try_adding(struct session *session, struct choice *choice, enum tracemark_cost counter)
{
	struct counter_plan larger = choice->plan;
	int ret;

	if ((choice->plan.set | choice->refused) & BIT(counter))
		return;
	larger.set |= BIT(counter);
	ret = session_as_user(session, counter_plan_try, &larger);
	if (ret < 0 && !choice->refused)
		choice->reason = ret;
	if (ret < 0)
		choice->refused |= BIT(counter);
	else
		choice->plan = larger;
}

static void say_unavailable(struct session *session, const struct choice *choice)
{
	struct buf names = { 0 };
	struct error why;

	counters_explain(choice->reason, &why);
	counters_print(choice->refused, &names);
	session_say(session, "unavailable: %s; %s", buf_string(&names), why.message);
	session_say(session, "recording the rest; %s", why.hint);
	trace_note(session->trace, "counters that were unavailable: %s; %s", buf_string(&names),
		   why.message);
	buf_release(&names);
}

static int count(struct session *session, const struct choice *choice)
{
	struct buf setting = { 0 };

	if (choice->refused)
		say_unavailable(session, choice);
	counter_plan_print(&choice->plan, &setting);
	session_setenv(session, TRACEMARK_COSTS_VARIABLE, buf_string(&setting));
	buf_release(&setting);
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

static int fall_back(struct session *session, struct cost_feature *feature, int reason)
{
	struct error why;

	counters_explain(reason, &why);
	session_say(session, "no cache counters: %s", why.message);
	if (reason == -EACCES || reason == -EPERM)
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

static int costs_prepare(struct session *session, void *state)
{
	struct choice choice = { 0 };
	u32 named = 0;
	int ret = check_options(session, &named);

	if (ret < 0)
		return ret;
	if (cache_is(session, "sim"))
		return simulate(session, state);

	counter_plan_init(&choice.plan);
	for (u32 left = named; left; left &= left - 1)
		try_adding(session, &choice, __builtin_ctz(left));
	for (size_t i = 0; session->options.cache && i < ARRAY_SIZE(cache_counters); i++)
		try_adding(session, &choice, cache_counters[i]);

	/* Some virtual machines count instructions and cycles, and nothing of the caches. */
	if (cache_is(session, "auto") && !named &&
	    !(choice.plan.set & (BIT(TRACEMARK_COST_D1MR) | BIT(TRACEMARK_COST_DLMR))))
		return fall_back(session, state, choice.reason);
	return count(session, &choice);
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
