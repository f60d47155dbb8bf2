// SPDX-License-Identifier: MIT
/* --probe: blocks from the functions and USDT probes of a program that was not rebuilt. */
#include <signal.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/units.h"
#include "record/probe/blocks.h"
#include "record/probe/follower.h"
#include "record/probe/resolve.h"
#include "record/process/procfs.h"
#include "record/shm/min_duration.h"

#ifdef __x86_64__
#define CAN_PROBE true
#else
#define CAN_PROBE false
#endif

/* A call costs some microseconds, so 10,000 a second are some per cent of a CPU. */
#define WINDOW_NS (100 * NSEC_PER_MSEC)
#define WINDOW_HITS_MAX 1000

#define HELD_WARNING_NS (100 * NSEC_PER_MSEC)

struct probing {
	struct session *session;
	struct probe *probes;
	struct probed_objects objects;
	uprobe_list uprobes;
	u32 pmu;
	struct probe_follower follower;
	int start_error;

	struct hit_ring ring;
	struct ordered_source source;
	struct probe_blocks blocks;
	s64 last_ns; /* of a hit */
	u64 lost; /* as far as it has been told */

	struct sink filter, *next;
	str_id exit_name, exec_name;
};

static bool wanted(const struct session *session)
{
	return session->options.probes.count;
}

static void count_hit(struct trace *trace, struct probe *probe, s64 ts)
{
	probe->was_hit = true;
	if (ts - probe->window_start_ns > WINDOW_NS) {
		probe->window_start_ns = ts;
		probe->window_hits = 0;
	}
	if (++probe->window_hits < WINDOW_HITS_MAX || probe->was_too_frequent)
		return;
	probe->was_too_frequent = true;
	trace_warn(
		trace,
		"probe \"%.200s\" was hit more than %s times a second; at microseconds for each, that slows the program and lengthens blocks",
		trace_string(trace, probe->name),
		format_count(WINDOW_HITS_MAX * (NSEC_PER_SEC / WINDOW_NS)).text);
}

static int take_losses(struct probing *probing, u64 lost, s64 until_ns)
{
	u64 before = probing->lost;

	if (lost <= before)
		return 0;
	probing->lost = lost;
	return probe_blocks_lose(&probing->blocks, lost - before, probing->last_ns, until_ns);
}

static s64 next_ns(struct ordered_source *source)
{
	const struct hit *hit = hit_ring_peek(&container_of(source, struct probing, source)->ring);

	return hit ? hit->ts : S64_MAX;
}

static int send_next(struct ordered_source *source)
{
	struct probing *probing = container_of(source, struct probing, source);
	const struct hit *hit = hit_ring_peek(&probing->ring);
	const struct uprobe *uprobe = &probing->uprobes.items[hit->uprobe];
	int ret = take_losses(probing, hit->lost_before, hit->ts);

	probing->last_ns = max(probing->last_ns, hit->ts);
	if (ret >= 0 &&
	    hit->ts >= __atomic_load_n(&probing->follower.status->start_ns, __ATOMIC_ACQUIRE)) {
		if (uprobe->role != UPROBE_END)
			count_hit(probing->session->trace, uprobe->probe, hit->ts);
		ret = probe_blocks_take(&probing->blocks, uprobe, hit);
	}
	hit_ring_consume(&probing->ring);
	/* No later hit may ever come to tell of them. */
	if (ret >= 0 && hit_ring_is_drained(&probing->ring))
		ret = take_losses(probing, probing->ring.lost, monotonic_ns());
	return ret;
}

/*
 * Of the uprobes at one place, the kernel runs the newest first. So blocks end, the innermost
 * first, before others begin, in the order of the options.
 */
static int setting_order(const void *left, const void *right)
{
	const struct uprobe *a = left, *b = right;

	if (a->role != b->role)
		return compare(a->role, b->role);
	return a->role == UPROBE_END ? compare(a->probe, b->probe) : compare(b->probe, a->probe);
}

static int resolve_all(struct probing *probing, const struct probe_options *options)
{
	int ret = probed_objects_list(&probing->objects);

	probing->probes = xcalloc(options->count, sizeof(*probing->probes));
	for (size_t i = 0; i < options->count && !ret; i++) {
		probing->probes[i].spec = &options->specs[i];
		ret = probe_resolve(&probing->probes[i], &probing->objects, &probing->uprobes);
		if (!options->specs[i].is_usdt && !probing->session->options.no_sample)
			trace_note(
				probing->session->trace,
				"a stack that was taken in a probed call lacks the callers of the probed function");
	}
	vec_sort(&probing->uprobes, setting_order);
	probed_objects_shrink(&probing->objects);
	return ret;
}

static int prepare(struct session *session, void *state)
{
	struct probing *probing = state;
	int ret;

	if (!CAN_PROBE)
		return error_set(session->err, -ENOTSUP, "--probe works only on x86-64");
	if (!proc_is_ours()) {
		error_describe(session->err, -ENOTSUP,
			       "--probe needs the /proc of its own PID namespace");
		return error_hint(session->err, "mount one, as \"unshare --mount-proc\" does");
	}
	probing->session = probing->objects.session = session;
	ret = resolve_all(probing, &session->options.probes);
	ret = ret ?: uprobe_pmu_find(&probing->pmu, session->err);
	ret = ret ?: hit_ring_open(&probing->ring, session->err);
	for (u32 i = 0; i < probing->uprobes.count && !ret; i++)
		ret = hit_program_load(&probing->ring, &probing->uprobes.items[i], i, session->err);
	if (ret < 0)
		return ret;

	probing->source = (struct ordered_source){ next_ns, send_next };
	session_merge(session, &probing->source);
	probing->blocks = (struct probe_blocks){ session->trace, probing->source.sink };
	if (session->options.min_duration_ns)
		probing->blocks.min_duration =
			min_duration_open(session->options.min_duration_ns, probing->source.sink);
	return 0;
}

static int watch_exits(struct sink *sink, const struct event *event)
{
	struct probing *probing = container_of(sink, struct probing, filter);

	if (event->kind == EVENT_RECORD && (event->record.type->name == probing->exit_name ||
					    event->record.type->name == probing->exec_name))
		probe_blocks_forget(&probing->blocks, event->tid);
	return sink_put(probing->next, event);
}

static struct sink *filter(struct session *session, void *state, struct sink *next)
{
	struct probing *probing = state;

	probing->exit_name = trace_intern(session->trace, text_of("sched_process_exit"));
	probing->exec_name = trace_intern(session->trace, text_of("sched_process_exec"));
	probing->filter.put = watch_exits;
	probing->next = next;
	return &probing->filter;
}

static void follow(struct session *session, void *state)
{
	struct probing *probing = state;
	struct tracer tracer = { { &probing->uprobes, probing->pmu, PTHREAD_MUTEX_INITIALIZER },
				 .pid = session->pid,
				 .is_running = session->attached,
				 .wants_children = !session->options.probes.no_children,
				 .recorder_pid = getpid() };

	probing->last_ns = monotonic_ns();
	probing->start_error = follower_start(&probing->follower, &tracer);
	/* It has not begun, and drain() says why it never will. */
	if (probing->start_error && !session->attached)
		kill(session->pid, SIGKILL);
}

/* At once, so that a flight recorder's snapshots have them. */
static void warn_of_processes(struct session *session, const struct probe_follower *follower)
{
	int child_error = __atomic_load_n(&follower->status->child_error, __ATOMIC_RELAXED);
	int ptrace_error = __atomic_load_n(&follower->status->ptrace_error, __ATOMIC_RELAXED);

	if (child_error)
		trace_warn(session->trace, "some of the program's processes have no probes: %s",
			   strerror(-child_error));
	if (ptrace_error && !session->options.probes.no_children)
		trace_warn(
			session->trace,
			"processes that the program starts have no probes: ptrace failed, as under a debugger: %s",
			strerror(-ptrace_error));
	if (__atomic_load_n(&follower->status->held_ns, __ATOMIC_RELAXED) > HELD_WARNING_NS)
		trace_warn(
			session->trace,
			"new processes waited for their probes, more than %s in all; --no-probe-children leaves them alone",
			format_duration(HELD_WARNING_NS).text);
	if (__atomic_load_n(&follower->status->has_paused, __ATOMIC_RELAXED))
		trace_warn(
			session->trace,
			"the program was paused for a moment, so that the probes of a process that had ended could be removed");
	if (follower_has_failed(follower))
		trace_warn(
			session->trace,
			"probes are missing from some point on: the process that sets them failed");
}

/* The session takes the hits from the source, in step with the kernel's records. */
static int drain(struct session *session, void *state, s64 until_ns)
{
	struct probing *probing = state;

	if (probing->start_error)
		return error_set(session->err, probing->start_error,
				 "cannot set uprobes in process %d: %s", session->pid,
				 strerror(-probing->start_error));
	hit_ring_refill(&probing->ring);
	warn_of_processes(session, &probing->follower);
	return 0;
}

static int finish(struct session *session, void *state)
{
	struct probing *probing = state;
	int ret = take_losses(probing, probing->ring.lost, monotonic_ns());

	for (size_t i = 0; i < session->options.probes.count; i++)
		if (!probing->probes[i].was_hit)
			trace_warn(
				session->trace,
				"probe \"%.200s\" was never hit: that code did not run, or ran inlined",
				trace_string(session->trace, probing->probes[i].name));
	if (ret < 0 || !probing->blocks.min_duration)
		return ret;
	return min_duration_flush(probing->blocks.min_duration);
}

static void release(struct session *session, void *state)
{
	struct probing *probing = state;

	follower_stop(&probing->follower);
	vec_for_each(uprobe, &probing->uprobes)
		if (uprobe->program_fd >= 0)
			close(uprobe->program_fd);
	vec_release(&probing->uprobes);
	hit_ring_close(&probing->ring);
	min_duration_close(probing->blocks.min_duration);
	probe_blocks_release(&probing->blocks);
	probed_objects_release(&probing->objects);
	free(probing->probes);
}

const struct record_feature probe_feature = {
	.state_size = sizeof(struct probing),
	.wanted = wanted,
	.prepare = prepare,
	.filter = filter,
	.follow = follow,
	.drain = drain,
	.finish = finish,
	.release = release,
};
