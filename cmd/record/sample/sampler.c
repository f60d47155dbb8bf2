// SPDX-License-Identifier: MIT
#include "record/sample/sampler.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/descriptors.h"
#include "base/heap.h"
#include "base/units.h"
#include "record/sample/namer.h"
#include "record/sample/processes.h"
#include "record/sample/wait_budget.h"
#include "symbols/elf_file.h"

/* A ring that is half full wakes us sooner. */
#define ROUND_MS 20

/* A sample with the longest kernel stack. With less room than this, a ring drops samples. */
#define SAMPLE_BYTES_MAX (STACK_COPY_BYTES + 2048)

/* The rings hold a fraction of a second, so the program should not keep us from a CPU. */
#define UNWINDER_NICE (-10)

enum { SOCKET_FD = STDERR_FILENO + 1, PIPE_FD, FIRST_FREE_FD };

struct sampler {
	struct sample_events events;
	struct sampled_processes processes;
	struct unwinder unwinder;
	struct namer *namer;
	struct wait_budget budget;
	heap_t due; /* the sources, by the time of their oldest record */
	VEC(struct pollfd) watched;
	struct sampler_progress progress;
};

struct lost_record {
	struct perf_event_header header;
	u64 id, count;
};

static void unwind_and_queue(struct sampler *sampler, struct unnamed_stack stack,
			     const struct registers *registers, const struct stack_copy *copy)
{
	struct sampled_processes *processes = &sampler->processes;
	struct unwound_frame frames[UNWOUND_FRAMES_MAX];

	stack.frames = frames;
	if (registers->known)
		stack.depth =
			unwind(&sampler->unwinder, processes_mappings(processes, stack.origin.pid),
			       *registers, copy, frames, ARRAY_SIZE(frames));
	memcpy(stack.origin.thread_name, processes_thread_name(processes, stack.origin.tid),
	       THREAD_NAME_BYTES);
	if (namer_add(sampler->namer, &stack))
		return;
	if (stack.origin.occasion == STACK_OF_COUNTER)
		sampler->progress.lacks_costs = true;
	else
		sampler->progress.lost_samples++;
}

static void take_sample(struct sampler *sampler, struct sample_source *source,
			const struct perf_event_header *record)
{
	struct perf_sample sample = sample_events_parse(record);
	struct registers registers;
	struct stack_copy copy = perf_sample_user_state(&sample, &registers);
	struct unnamed_stack stack = { { source->last_ns, sample.pid, sample.tid, source->cpu,
					 source->occasion, source->counter },
				       sample.chain };

	if (source->occasion == STACK_OF_WAIT)
		wait_budget_spend(&sampler->budget, 1, source->last_ns);
	/* A thread that has been reaped has no id left. */
	if (sample.tid > 0)
		unwind_and_queue(sampler, stack, &registers, &copy);
}

static void take_loss(struct sampler *sampler, const struct sample_source *source, u64 count)
{
	if (source->occasion == STACK_OF_WAIT) {
		wait_budget_spend(&sampler->budget, count, source->last_ns);
	} else if (source->occasion == STACK_OF_COUNTER) {
		sampler->progress.lacks_costs = true;
	} else {
		sampler->progress.lost_samples += count;
		processes_note_loss(&sampler->processes);
	}
}

static void take_record(struct sampler *sampler, struct sample_source *source)
{
	const struct perf_event_header *record = perf_ring_record(&source->ring, source->ring.tail);

	source->last_ns = perf_record_time(record);
	if (record->type == PERF_RECORD_SAMPLE)
		take_sample(sampler, source, record);
	else if (record->type == PERF_RECORD_LOST)
		take_loss(sampler, source, ((const struct lost_record *)record)->count);
	else if (record->type == PERF_RECORD_THROTTLE && source->occasion == STACK_OF_COUNTER)
		sampler->progress.lacks_costs = true;
	else if (record->type == PERF_RECORD_THROTTLE)
		sampler->progress.was_throttled = true;
	else
		processes_take(&sampler->processes, record);
	perf_ring_consume(&source->ring);
}

static void queue_source(struct sampler *sampler, struct sample_source *source, s64 until_ns)
{
	const struct perf_event_header *record = perf_ring_record(&source->ring, source->ring.tail);

	if (record && perf_record_time(record) <= until_ns)
		heap_push(&sampler->due, perf_record_time(record), 0, source);
}

/* The kernel tells of a loss only with the next record, which may be long in coming. */
static void note_overflow(struct sampler *sampler, const struct sample_source *source)
{
	if (source->occasion == STACK_OF_WAIT)
		wait_budget_note_gap(&sampler->budget, source->last_ns, monotonic_ns());
	else if (source->occasion == STACK_OF_COUNTER)
		sampler->progress.lacks_costs = true;
	else
		sampler->progress.has_overflowed = true;
}

/* In time order, since a mapping may be made on one CPU and used on another. */
static void read_rings(struct sampler *sampler)
{
	s64 now_ns = monotonic_ns();

	vec_for_each(source, &sampler->events.sources) {
		perf_ring_refill(&source->ring);
		queue_source(sampler, source, now_ns);
	}
	while (sampler->due.count) {
		struct sample_source *source = heap_pop(&sampler->due);

		take_record(sampler, source);
		queue_source(sampler, source, now_ns);
	}
	vec_for_each(source, &sampler->events.sources)
		if (source->ring.peak > source->ring.size - SAMPLE_BYTES_MAX)
			note_overflow(sampler, source);
	sampler->progress.until_ns = now_ns;
}

static void take_blocked(struct sampler *sampler, const struct blocked_thread *thread, size_t size)
{
	struct unnamed_stack stack = { thread->origin,
				       .kernel_text = text_of(thread->kernel_stack) };
	struct stack_copy copy = { thread->sp,
				   { thread->stack, size - offsetof(typeof(*thread), stack) } };
	struct registers registers = { 0 };

	register_set(&registers, REGISTER_SP, thread->sp);
	register_set(&registers, REGISTER_PC, thread->pc);
	unwind_and_queue(sampler, stack, &registers, &copy);
}

/* False once the recorder has hung up. */
static bool read_socket(struct sampler *sampler)
{
	struct blocked_thread thread;
	ssize_t size;

	while ((size = recv(SOCKET_FD, &thread, sizeof(thread), MSG_DONTWAIT)) > 0)
		take_blocked(sampler, &thread, (size_t)size);
	return size < 0 && errno == EAGAIN;
}

static void sweep(struct sampler *sampler)
{
	processes_sweep(&sampler->processes, sampler->progress.until_ns);
	vec_for_each(dso, &sampler->processes.closed)
		namer_close_dso(sampler->namer, *dso);
	sampler->processes.closed.count = 0;
}

static void wait_for_round(struct sampler *sampler)
{
	poll(sampler->watched.items, sampler->watched.count, ROUND_MS);
	/* An event whose threads have ended would wake us at once for ever after. */
	vec_for_each(watched, &sampler->watched)
		if (watched->revents & POLLHUP)
			watched->fd = -1;
}

static void run(struct sampler *sampler)
{
	vec_push(&sampler->watched, (struct pollfd){ SOCKET_FD, POLLIN });
	vec_for_each(source, &sampler->events.sources)
		vec_push(&sampler->watched, (struct pollfd){ source->fds.items[0], POLLIN });
	while (!sampler->progress.is_last) {
		wait_for_round(sampler);
		read_rings(sampler);
		wait_budget_apply(&sampler->budget);
		sampler->progress.is_last = !read_socket(sampler);
		if (sampler->progress.is_last)
			read_rings(sampler);
		sweep(sampler);
		namer_submit(sampler->namer, sampler->progress);
	}
	namer_finish(sampler->namer);
}

/* What the recorder opened with its privileges, such as its output, must not stay open. */
static void keep_only(int socket_fd, int pipe_fd)
{
	int null_fd = open("/dev/null", O_RDWR);

	pipe_fd = fcntl(pipe_fd, F_DUPFD, FIRST_FREE_FD);
	/* Standard error too: whoever ran "tracemark start" may be waiting for its end. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null_fd, fd);
	dup2(socket_fd, SOCKET_FD);
	dup2(pipe_fd, PIPE_FD);
	closefrom(FIRST_FREE_FD);
	/* Each DSO keeps a descriptor, and each thread that we attach to has two for each CPU. */
	descriptors_raise_limit();
}

static int start(struct sampler *sampler, struct session *session)
{
	/* It shows addresses, or hides them, by the rights of whoever opened it. */
	int kallsyms_fd = open("/proc/kallsyms", O_RDONLY);
	int ret = sample_events_open(&sampler->events);

	if (ret < 0)
		return ret;
	/* Niceness is inherited, so the namer and its helper start first, and wait for work. */
	sampler->namer = namer_start(session, kallsyms_fd, PIPE_FD);
	if (!sampler->namer)
		return -EAGAIN;
	setpriority(PRIO_PROCESS, 0, UNWINDER_NICE);
	sampler->processes.symbolizer =
		symbolizer_new(trace_new(), (struct symbolizer_options){ .opens_here = true });
	return session_become_user(session);
}

void sampler_main(struct sampler_job job)
{
	struct sampler sampler = { .events.target = job.target,
				   .budget = { &sampler.events, job.gap } };
	struct sampler_start outcome = { 0 };
	sigset_t all;

	/* After Ctrl-C there are still stacks to send. We end when the recorder hangs up. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	elf_files_survive_truncation();
	alloc_failed = abort;
	prctl(PR_SET_NAME, "tracemark-stack");
	unsetenv("DEBUGINFOD_URLS");
	keep_only(job.socket_fd, job.pipe_fd);

	outcome.error = start(&sampler, job.session);
	outcome.sees_kernel = sampler.events.sees_kernel;
	outcome.sampled_costs = sampler.events.sampled_costs;
	send(SOCKET_FD, &outcome, sizeof(outcome), MSG_NOSIGNAL);
	if (!outcome.error)
		run(&sampler);
	_exit(EXIT_SUCCESS);
}
