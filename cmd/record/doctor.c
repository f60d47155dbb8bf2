// SPDX-License-Identifier: MIT
#include "record/doctor.h"

#include <tracefs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/privileges.h"
#include "base/read_file.h"
#include "record/costs/callgrind.h"
#include "record/costs/counter_text.h"
#include "record/ftrace/defaults.h"
#include "record/ftrace/mount.h"
#include "record/ftrace/tracepoints.h"
#include "record/sample/events.h"

#define LOCKDOWN_FILE "/sys/kernel/security/lockdown"
#define CLOCKSOURCE_FILE "/sys/devices/system/clocksource/clocksource0/current_clocksource"

#define GROUP_FIX                                                                             \
	"use sudo; or, for a group named tracing: sudo chgrp -R tracing %s && sudo chmod -R " \
	"g+rwX %s"

struct doctor {
	struct user user;
	const char *tracefs; /* NULL if out of reach */
	bool denied; /* it is mounted, and closed to us */
	struct tracepoints tracepoints;
	struct buf text;
};

#define found(what, health, ...) (error_describe(what, 0, __VA_ARGS__), health)

static enum health check_mount(struct doctor *doctor, struct error *what)
{
	bool mounted;
	int ret = mount_reach_tracefs(&mounted, what);

	doctor->denied = ret == -EACCES;
	if (doctor->denied)
		return found(what, HEALTH_GOOD, "tracefs is mounted");
	if (ret == -EPERM && geteuid())
		error_hint(what, "use sudo; or: sudo mount -t tracefs tracefs " TRACEFS_USUAL_PATH);
	if (ret < 0)
		return HEALTH_BAD;
	doctor->tracefs = tracefs_tracing_dir();
	if (mounted)
		return found(what, HEALTH_GOOD,
			     "tracefs is not mounted; tracemark mounts it for itself");
	return found(what, HEALTH_GOOD, "tracefs is at %s", doctor->tracefs);
}

static enum health check_lockdown(struct doctor *doctor, struct error *what)
{
	if (!read_file(&doctor->text, LOCKDOWN_FILE) ||
	    !strstr(buf_string(&doctor->text), "[confidentiality]"))
		return found(what, HEALTH_GOOD,
			     "no kernel lockdown that forbids tracing is in sight");
	error_describe(what, 0, "the kernel is locked down, which closes tracefs even to root");
	error_hint(what, "boot with lockdown=integrity in place of lockdown=confidentiality");
	doctor->tracefs = NULL;
	doctor->denied = false;
	return HEALTH_BAD;
}

static int try_instance(struct error *what)
{
	struct instance instance;
	struct error ignored;
	int ret = instance_create(&instance, what);

	if (ret < 0)
		return ret;
	ret = instance_set(&instance, "tracing_on", "0", what);
	instance_close(&instance, &ignored);
	return ret;
}

static bool may_write(const char *tracefs, const char *file)
{
	char *path = xasprintf("%s/%s", tracefs, file);
	bool allowed = !access(path, W_OK);

	free(path);
	return allowed;
}

static enum health check_permissions(struct doctor *doctor, struct error *what)
{
	const char *tracefs = doctor->tracefs ?: TRACEFS_USUAL_PATH;

	if (!doctor->tracefs) {
		error_describe(what, 0, "you cannot enter tracefs");
	} else if (!try_instance(what)) {
		return found(what, HEALTH_GOOD, "you can record in a private ftrace instance");
	} else if (may_write(tracefs, "trace_clock") &&
		   may_write(tracefs, "events/sched/sched_switch/enable") &&
		   may_write(tracefs, "events/task/task_newtask/enable") &&
		   may_write(tracefs, "trace_marker")) {
		error_describe(what, 0,
			       "you can record in the top-level buffer, while nobody else uses it");
		error_hint(what, "use sudo for a private ftrace instance");
		return HEALTH_LIMITED;
	}
	if (geteuid())
		error_hint(what, GROUP_FIX, tracefs, tracefs);
	else
		error_hint(what, "mount tracefs for writing; a container needs the host's, "
				 "and its root to be the host's");
	return HEALTH_BAD;
}

static enum health check_events(struct doctor *doctor, struct error *what)
{
	static const struct tracepoint needed[] = {
		{ "sched", "sched_switch" },	 { "sched", "sched_waking" },
		{ "sched", "sched_wakeup_new" }, { "task", "task_newtask" },
		{ "task", "task_rename" },
	};

	if (tracepoints_load(&doctor->tracepoints, what) < 0) {
		error_hint(what, "use sudo, and a kernel with CONFIG_EVENT_TRACING");
		return HEALTH_BAD;
	}
	for (size_t i = 0; i < ARRAY_SIZE(needed); i++) {
		if (tracepoints_find(&doctor->tracepoints, needed[i].system, needed[i].name))
			continue;
		error_describe(what, 0, "the kernel has no %s event", needed[i].name);
		error_hint(what, "use Linux 4.3 or later, with CONFIG_EVENT_TRACING");
		return HEALTH_LIMITED;
	}
	return found(what, HEALTH_GOOD, "the scheduler's events are there");
}

static enum health check_gpu_events(struct doctor *doctor, struct error *what)
{
	struct buf *systems = &doctor->text;
	const char *last = "";
	bool has_driver = false;

	systems->len = 0;
	vec_for_each(point, &doctor->tracepoints.list) {
		enum purpose purpose = default_purpose(point->system, point->name);

		if ((purpose != PURPOSE_GPU_DRIVER && purpose != PURPOSE_GPU_COMMON) ||
		    !strcmp(point->system, last))
			continue;
		last = point->system;
		has_driver |= purpose == PURPOSE_GPU_DRIVER;
		buf_printf(systems, "%s%s", systems->len ? ", " : "", last);
	}
	if (has_driver)
		return found(what, HEALTH_GOOD, "GPU events come from %s", buf_string(systems));
	error_describe(what, 0, "no GPU driver with known events is loaded");
	error_hint(what, "load the GPU's driver; if it has no events, "
			 "use tracemark/vulkan.h or tracemark/opengl.h");
	return HEALTH_LIMITED;
}

static enum health check_clock(struct doctor *doctor, struct error *what)
{
	struct text source;

	if (doctor->tracefs && top_level_read("trace_clock", &doctor->text) &&
	    !strstr(buf_string(&doctor->text), "mono")) {
		error_describe(what, 0, "ftrace cannot use the monotonic clock");
		error_hint(what, "use Linux 3.17 or later");
		return HEALTH_BAD;
	}
	read_file(&doctor->text, CLOCKSOURCE_FILE);
	source = text_trim(buf_text(&doctor->text));
	if (!text_is(source, "hpet") && !text_is(source, "acpi_pm") && !text_is(source, "jiffies"))
		return found(what, HEALTH_GOOD, "the monotonic clock%s%.*s",
			     source.len ? ", from " : "", TEXT_ARGS(source));
	error_describe(what, 0, "the clock source is %.*s, which makes every event slow or coarse",
		       TEXT_ARGS(source));
	error_hint(what, "see why in \"dmesg | grep -i clocksource\"; "
			 "a better one can be written to " CLOCKSOURCE_FILE);
	return HEALTH_LIMITED;
}

static enum health check_stacks(struct doctor *doctor, struct error *what)
{
	int ret = sample_events_try(true);

	if (!ret)
		return found(what, HEALTH_GOOD, "running and waiting threads can be sampled");
	sample_events_explain(ret, what);
	error_prefix(what, sample_events_try(false) ? "no stacks can be recorded" :
						      "time in the kernel cannot be sampled");
	return HEALTH_LIMITED;
}

static int as_user(void *user, int (*call)(void *argument), void *argument)
{
	return user_call(user, call, argument);
}

/* Says what "record --cache=hw" would count, and what it would say of the rest. */
static enum health check_cache_plan(struct user *user, u32 more, struct counter_plan *plan,
				    struct error *what)
{
	struct counter_request request = { .named = more, .cache = true };
	struct error absence = { 0 };
	struct buf text = { 0 };

	if (counter_plan_make(plan, request, as_user, user, what) < 0)
		return HEALTH_LIMITED;
	if (!counter_plan_has_cache(plan)) {
		counters_explain_no_cache(plan, what);
		error_prefix(what, plan->set & ~more ? "--cache=hw counts no cache misses" :
						       "--cache=hw is unavailable");
		return HEALTH_LIMITED;
	}
	counters_print(plan->set & ~more, &text);
	for (u32 left = plan->wanted & ~more; counters_next_absence(plan, &left, &absence);)
		buf_printf(&text, "; %s", absence.message);
	error_describe(what, 0, "--cache=hw counts %s", buf_string(&text));
	buf_release(&text);
	return HEALTH_GOOD;
}

static enum health check_counters(struct doctor *doctor, struct error *what)
{
	struct counter_plan plan;

	return check_cache_plan(&doctor->user, 0, &plan, what);
}

static enum health check_valgrind(struct doctor *doctor, struct error *what)
{
	char *path = simulator_find(what);

	if (!path)
		return HEALTH_LIMITED;
	error_describe(what, 0, "--cache=sim can use %s", path);
	free(path);
	return HEALTH_GOOD;
}

static const struct {
	const char *subject;
	enum health (*run)(struct doctor *doctor, struct error *what);
	enum { NEEDS_NOTHING, NEEDS_MOUNT, NEEDS_ACCESS } needs;
} checks[] = {
	{ "mount", check_mount },
	{ "lockdown", check_lockdown },
	{ "permissions", check_permissions, NEEDS_MOUNT },
	{ "events", check_events, NEEDS_ACCESS },
	{ "gpu", check_gpu_events, NEEDS_ACCESS },
	{ "clock", check_clock },
	{ "stacks", check_stacks },
	{ "counters", check_counters },
	{ "valgrind", check_valgrind },
};

enum health doctor_run(void (*report)(const struct finding *finding))
{
	enum health worst = HEALTH_GOOD;
	struct doctor doctor = { 0 };

	user_invoking(&doctor.user);
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		struct finding finding = { .subject = checks[i].subject };

		if (doctor.tracefs || checks[i].needs == NEEDS_NOTHING ||
		    (checks[i].needs == NEEDS_MOUNT && doctor.denied))
			finding.health = checks[i].run(&doctor, &finding.what);
		else
			finding.health = found(&finding.what, HEALTH_LIMITED,
					       "not checked: tracefs is out of reach");
		worst = max(worst, finding.health);
		report(&finding);
	}
	user_release(&doctor.user);
	tracepoints_release(&doctor.tracepoints);
	buf_release(&doctor.text);
	return worst;
}

int doctor_check_counters(struct finding *finding, struct counter_results *results,
			  struct error *err)
{
	struct counter_plan plan = { 0 };
	struct user user;
	int ret;

	user_invoking(&user);
	*finding = (struct finding){ .subject = "counters" };
	finding->health =
		check_cache_plan(&user, BIT(TRACEMARK_COST_PAGE_FAULTS), &plan, &finding->what);
	ret = counters_check(&plan, &user, results, err);
	user_release(&user);
	return ret;
}
