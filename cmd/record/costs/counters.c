// SPDX-License-Identifier: MIT
#include "record/costs/counters.h"

#include <glob.h>
#include <libgen.h>

#include "base/read_file.h"
#include "base/vec.h"
#include "base/units.h"
#include "lib/protocol/perf_group.h"
#include "trace/cost_names.h"

/* Of all PMUs, only those of a hybrid CPU's cores and Arm's say which CPUs they are for. */
#define CORE_PMUS "/sys/bus/event_source/devices/*/cpus"

/* Long enough for a group that shares the PMU with others to get its turn. */
#define TRIAL_NS (30 * NSEC_PER_MSEC)

void counter_plan_init(struct counter_plan *plan)
{
	struct buf file = { 0 };
	glob_t found = { 0 };

	*plan = (struct counter_plan){ 0 };
	glob(CORE_PMUS, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && plan->core_kinds < TRACEMARK_CORE_KINDS_MAX; i++) {
		struct text text;
		u64 type;

		if (!read_file(&file, "%s/type", dirname(found.gl_pathv[i])))
			continue;
		text = buf_text(&file);
		if (text_take_u64(&text, &type))
			plan->core_types[plan->core_kinds++] = (u32)type;
	}
	if (plan->core_kinds < 2)
		*plan = (struct counter_plan){ .core_kinds = 1 };
	globfree(&found);
	buf_release(&file);
}

/* The descriptors of a trial. */
struct trial {
	VEC(int) all, leaders;
};

static int open_group(struct trial *trial, u32 set, u32 core_type)
{
	int leader = -1;

	for (; set; set &= set - 1) {
		int fd = perf_group_open(__builtin_ctz(set), core_type, leader);

		if (fd < 0)
			return fd;
		vec_push(&trial->all, fd);
		if (leader < 0)
			leader = fd;
	}
	if (leader < 0)
		return 0;
	vec_push(&trial->leaders, leader);
	return perf_group_start(leader);
}

/* A group can open and yet never run, when the NMI watchdog holds a counter that it needs. */
static int wait_until_running(const struct trial *trial)
{
	s64 deadline_ns = monotonic_ns() + TRIAL_NS;
	bool expired;

	do {
		expired = monotonic_ns() > deadline_ns;
		vec_for_each(leader, &trial->leaders) {
			struct perf_reading reading = { 0 };
			int ret = perf_group_read(*leader, &reading);

			if (ret < 0 || reading.running_ns)
				return ret;
		}
	} while (!expired);
	return -EBUSY;
}

int counter_plan_try(void *context)
{
	const struct counter_plan *plan = context;
	struct trial trial = { 0 };
	int ret = 0;

	for (u32 kind = 0; kind < plan->core_kinds && !ret; kind++)
		ret = open_group(&trial, plan->set & ~TRACEMARK_COSTS_SOFTWARE,
				 plan->core_types[kind]);
	if (!ret && trial.leaders.count)
		ret = wait_until_running(&trial);
	if (!ret)
		ret = open_group(&trial, plan->set & TRACEMARK_COSTS_SOFTWARE, 0);
	vec_for_each(fd, &trial.all)
		close(*fd);
	vec_release(&trial.all);
	vec_release(&trial.leaders);
	return ret;
}

void counter_plan_print(const struct counter_plan *plan, struct buf *out)
{
	buf_printf(out, TRACEMARK_COSTS_PERF "%x", plan->set);
	for (u32 kind = 0; kind < plan->core_kinds; kind++)
		buf_printf(out, ",%x", plan->core_types[kind]);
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

int counters_explain(int code, struct error *err)
{
	switch (-code) {
	case EACCES:
	case EPERM:
		return explain_denial(code, err);
	case ENOENT:
	case ENODEV:
	case EOPNOTSUPP:
		error_describe(
			err, code,
			"this machine has no such counters, which is usual for a virtual one");
		break;
	case EINVAL:
	case EBUSY:
		error_describe(err, code, "the CPU cannot count these, or not so many at once");
		break;
	default:
		error_describe(err, code, "perf_event_open failed: %s", strerror(-code));
	}
	return error_hint(err, "--cache=sim simulates the caches instead");
}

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
			buf_printf(&known, "%s%s", known.len ? ", " : "", counter_names[i].perf);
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
