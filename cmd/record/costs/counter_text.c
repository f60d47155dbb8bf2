// SPDX-License-Identifier: MIT
#include "record/costs/counter_text.h"

#include "base/read_file.h"
#include "trace/cost_names.h"

#define SIMULATE_HINT "--cache=sim simulates the caches instead"

static int find_counter(struct text name)
{
	for (int i = 0; i < TRACEMARK_COST_COUNT; i++)
		if (counter_names[i].perf && (text_is(name, counter_names[i].perf) ||
					      text_is(name, counter_names[i].column)))
			return i;
	return -1;
}

static int unknown_counter(struct text name, struct error *err)
{
	struct buf known = { 0 };

	for (int i = 0; i < TRACEMARK_COST_COUNT; i++)
		if (counter_names[i].perf)
			buf_put_listed(&known, counter_names[i].perf);
	error_describe(err, -EINVAL, "--perf-events: there is no counter \"%.*s\"",
		       TEXT_ARGS(name));
	error_hint(err, "choose from %s", buf_string(&known));
	buf_release(&known);
	return error_code(err);
}

int counters_parse(const char *list, u32 *set, struct error *err)
{
	struct text rest = text_of(list);

	*set = 0;
	do {
		struct text name = text_trim(text_take_until(&rest, ','));
		int counter = find_counter(name);

		if (counter < 0)
			return unknown_counter(name, err);
		*set |= BIT(counter);
	} while (rest.len);
	return 0;
}

void counters_print(u32 set, struct buf *out)
{
	for (; set; set &= set - 1)
		buf_printf(out, "%s%s", counter_names[__builtin_ctz(set)].column,
			   set & (set - 1) ? ", " : "");
}

static int explain_denial(int code, struct error *err)
{
	struct buf file = { 0 };
	struct text text = TEXT_NONE;
	s64 level;

	if (read_file(&file, "/proc/sys/kernel/perf_event_paranoid"))
		text = buf_text(&file);
	if (code == -EACCES && text_take_s64(&text, &level) && level > 1) {
		/* Level 2 denies only what happens in the kernel, such as context switches. */
		error_describe(err, code, "kernel.perf_event_paranoid is %lld", level);
		error_hint(err, "allow it with: sudo sysctl kernel.perf_event_paranoid=%d",
			   level > 2 ? 2 : 1);
	} else {
		error_describe(err, code, "perf_event_open is not permitted");
		error_hint(err, "in a container, add CAP_PERFMON: docker run --cap-add PERFMON");
	}
	buf_release(&file);
	return code;
}

/* sysfs may be out of sight, and some architectures name their PMU otherwise. */
static bool has_pmu(const struct counter_plan *plan)
{
	return plan->pmus[0].name[0] || (plan->set & ~TRACEMARK_COSTS_SOFTWARE);
}

static void explain(const struct counter_plan *plan, int code, bool elsewhere, struct error *why)
{
	if (code == -EACCES || code == -EPERM) {
		explain_denial(code, why);
		return;
	}
	if (code == -EBUSY) {
		error_describe(why, code, "the CPU has no counter to spare");
		error_hint(why, "those that --perf-events names come first");
		return;
	}
	if (code != -ENOENT)
		error_describe(why, code, "perf_event_open failed: %s", strerror(-code));
	else if (!has_pmu(plan))
		error_describe(
			why, code,
			"this machine has no such counters, which is usual for a virtual one");
	else
		error_describe(why, code, "no such event is known for %s",
			       elsewhere ? "the other cores" : "this CPU");
	error_hint(why, SIMULATE_HINT);
}

struct absence {
	int code; /* 0 if it is counted everywhere */
	u32 counted_on; /* a bit for each kind of core */
};

static struct absence absence_of(const struct counter_plan *plan, enum tracemark_cost cost)
{
	struct absence absence = { plan->software.refusal[cost] };

	for (u32 kind = 0; kind < plan->core_kinds; kind++) {
		absence.code = absence.code ?: plan->hardware[kind].refusal[cost];
		if (plan->hardware[kind].events.set & BIT(cost))
			absence.counted_on |= BIT(kind);
	}
	return absence;
}

static void describe_absence(const struct counter_plan *plan, u32 set, struct absence absence,
			     struct error *what)
{
	struct buf text = { 0 };
	struct error why;

	explain(plan, absence.code, absence.counted_on, &why);
	buf_put_string(&text, absence.counted_on ? "counted only on " : "unavailable: ");
	for (u32 left = absence.counted_on; left; left &= left - 1)
		buf_printf(&text, "%s%s", plan->pmus[__builtin_ctz(left)].name,
			   left & (left - 1) ? " and " : ": ");
	counters_print(set, &text);
	error_describe(what, absence.code, "%s; %s", buf_string(&text), why.message);
	error_hint(what, "%s", why.hint);
	buf_release(&text);
}

bool counters_next_absence(const struct counter_plan *plan, u32 *left, struct error *what)
{
	struct absence first = { 0 };
	u32 alike = 0;

	for (u32 rest = *left; rest; rest &= rest - 1) {
		struct absence absence = absence_of(plan, __builtin_ctz(rest));

		if (!first.code)
			first = absence;
		if (absence.code && absence.code == first.code &&
		    absence.counted_on == first.counted_on)
			alike |= BIT(__builtin_ctz(rest));
	}
	*left &= ~alike;
	if (alike)
		describe_absence(plan, alike, first, what);
	return alike;
}

void counters_explain_no_cache(const struct counter_plan *plan, struct error *why)
{
	/* Ir has an event everywhere, so it is the one that meets a lack of permission. */
	int code = absence_of(plan, TRACEMARK_COST_IR).code ?:
			   absence_of(plan, TRACEMARK_COST_D1MR).code;

	explain(plan, code, false, why);
}
