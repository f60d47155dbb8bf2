// SPDX-License-Identifier: MIT
#include "record/sample/events.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/map.h"
#include "base/read_file.h"
#include "record/process/procfs.h"

/* Of the clock's rings. Those of the switches, which come in bursts, are twice as large. */
#define RING_BYTES_MAX (4 << 20)
#define RING_BYTES_TOTAL (16 << 20)
#define RING_BYTES_USUAL_MIN (256 << 10)
#define RING_BYTES_MIN (64 << 10)

#define ATTACH_ROUNDS_MAX 8

/* Enough to get from a library to the program's line. More would evict what is being measured. */
#define COUNTER_STACK_COPY_BYTES (2 << 10)

#define SAMPLE_TYPE                                                                           \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | \
	 PERF_SAMPLE_STACK_USER)

static struct perf_event_attr software_event(const struct sample_events *events, u64 config,
					     u64 period)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .config = config,
					 .sample_period = period,
					 .exclude_kernel = !events->sees_kernel,
					 .exclude_hv = true };
}

/* The clock's ring also has the mappings and the threads, so something must stand in for it. */
static struct perf_event_attr event_of(const struct sample_events *events,
				       const struct sample_source *source)
{
	u64 period_ns = (u64)events->target.period_ns;

	if (source->occasion == STACK_OF_COUNTER)
		return events->target.counters.items[source->counter].attr;
	if (source->occasion == STACK_OF_WAIT)
		return software_event(events, PERF_COUNT_SW_CONTEXT_SWITCHES, 1);
	return software_event(events, period_ns ? PERF_COUNT_SW_CPU_CLOCK : PERF_COUNT_SW_DUMMY,
			      period_ns);
}

static struct perf_event_attr attributes(const struct sample_events *events,
					 const struct sample_source *source)
{
	struct perf_event_attr attr = event_of(events, source);

	attr.size = sizeof(attr);
	attr.sample_type = SAMPLE_TYPE;
	attr.sample_regs_user = PERF_UNWIND_REGISTERS;
	attr.sample_stack_user =
		source->occasion == STACK_OF_COUNTER ? COUNTER_STACK_COPY_BYTES : STACK_COPY_BYTES;
	attr.exclude_callchain_user = true;
	attr.exclude_callchain_kernel = attr.exclude_kernel;
	attr.inherit = true;
	attr.disabled = attr.enable_on_exec = !events->target.is_running;
	attr.use_clockid = true;
	attr.clockid = CLOCK_MONOTONIC;
	attr.sample_id_all = true;
	attr.mmap = attr.comm = attr.comm_exec = attr.task = source->occasion == STACK_OF_CLOCK;
	return attr;
}

static int open_event(const struct sample_events *events, const struct sample_source *source,
		      pid_t tid)
{
	struct perf_event_attr attr = attributes(events, source);
	long fd;

	if (!CAN_UNWIND)
		return -EOPNOTSUPP;
	fd = syscall(SYS_perf_event_open, &attr, tid, source->cpu, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}

static int try_event(const struct sample_events *events, const struct sample_source *source)
{
	int fd = open_event(events, source, 0);

	return fd < 0 ? fd : close(fd);
}

int sample_events_try(bool with_kernel)
{
	const struct sample_events events = { { .period_ns = NSEC_PER_MSEC }, with_kernel };

	return try_event(&events, &(struct sample_source){ .cpu = -1 });
}

/* A counter is refused on another kind of core, and where the PMU has no interrupt. */
static void add_counters(struct sample_events *events, s32 cpu)
{
	struct sample_source source = { .cpu = cpu, .occasion = STACK_OF_COUNTER };

	for (; source.counter < events->target.counters.count; source.counter++) {
		if (try_event(events, &source) < 0)
			continue;
		vec_push(&events->sources, source);
		events->sampled_costs |= BIT(events->target.counters.items[source.counter].cost);
	}
}

static void add_cpu(struct sample_events *events, s32 cpu)
{
	vec_push(&events->sources, (struct sample_source){ .cpu = cpu });
	if (events->target.wants_waits && events->sees_kernel)
		vec_push(&events->sources,
			 (struct sample_source){ .cpu = cpu, .occasion = STACK_OF_WAIT });
	add_counters(events, cpu);
}

/* A virtual machine may have room for a hundred more than it has. */
static void add_online_cpus(struct sample_events *events)
{
	struct buf file = { 0 };
	s32 first, last;

	if (!read_file(&file, "/sys/devices/system/cpu/online") || !file.len)
		buf_printf(&file, "0-%ld", sysconf(_SC_NPROCESSORS_ONLN) - 1);
	for (struct text rest = buf_text(&file); proc_take_cpu_range(&rest, &first, &last);)
		while (first <= last)
			add_cpu(events, first++);
	buf_release(&file);
}

static int map_rings_of_size(struct sample_events *events, u64 size)
{
	int ret = 0;

	vec_for_each(source, &events->sources)
		perf_ring_unmap(&source->ring);
	vec_for_each(source, &events->sources)
		ret = ret   ?:
			      perf_ring_map(&source->ring, source->fds.items[0],
					    size << (source->occasion == STACK_OF_WAIT));
	return ret;
}

/* Rings are locked memory, of which an ordinary user has little. */
static int map_rings(struct sample_events *events)
{
	u64 size = RING_BYTES_MAX, cpus = (u64)sysconf(_SC_NPROCESSORS_ONLN);

	while (size > RING_BYTES_USUAL_MIN && size * cpus > RING_BYTES_TOTAL)
		size /= 2;
	for (; size >= RING_BYTES_MIN; size /= 2)
		if (map_rings_of_size(events, size) == 0)
			return 0;
	return -ENOMEM;
}

static void close_events(struct sample_events *events)
{
	vec_for_each(source, &events->sources)
		while (source->fds.count)
			close(source->fds.items[--source->fds.count]);
}

static int add_thread(struct sample_events *events, pid_t tid)
{
	bool is_first = !events->sources.items[0].ring.control;

	vec_for_each(source, &events->sources) {
		int fd = open_event(events, source, tid);

		if (fd < 0 && is_first)
			close_events(events);
		if (fd < 0)
			return fd;
		vec_push(&source->fds, fd);
		if (!is_first && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, source->fds.items[0]) < 0)
			return -errno;
	}
	return is_first ? map_rings(events) : 0;
}

/* A thread whose birth is in a ring has inherited the events, and must not get them twice. */
static void note_births(struct sample_source *source, struct map *covered)
{
	struct perf_ring *ring = &source->ring;
	const struct perf_event_header *record;

	if (!ring->control)
		return;
	perf_ring_refill(ring);
	for (u64 at = ring->tail; (record = perf_ring_record(ring, at)); at += record->size)
		if (record->type == PERF_RECORD_FORK)
			map_put(covered, ((const u32 *)(record + 1))[2], 0, covered);
}

/* Returns how many threads were new, or -errno. */
static int add_new_threads(struct sample_events *events, struct map *covered)
{
	pid_list threads = { 0 };
	int ret = 0, added = 0;

	proc_list_threads(events->target.pid, &threads);
	vec_for_each(source, &events->sources)
		note_births(source, covered);
	vec_for_each(tid, &threads) {
		if (ret < 0 || map_put(covered, (u32)*tid, 0, covered))
			continue;
		ret = add_thread(events, *tid);
		ret = ret == -ESRCH ? 0 : ret;
		added++;
	}
	vec_release(&threads);
	return ret ?: added;
}

/* A thread may start another before its own turn has come. */
static int add_all_threads(struct sample_events *events)
{
	struct map covered = { 0 };
	int ret = 1;

	for (int round = 0; round < ATTACH_ROUNDS_MAX && ret > 0; round++)
		ret = add_new_threads(events, &covered);
	map_release(&covered, NULL);
	if (ret < 0)
		return ret;
	return events->sources.items[0].ring.control ? 0 : -ESRCH;
}

int sample_events_open(struct sample_events *events)
{
	events->sees_kernel = sample_events_try(true) == 0;
	add_online_cpus(events);
	if (!events->sources.count)
		return -ENODEV;
	return events->target.is_running ? add_all_threads(events) :
					   add_thread(events, events->target.pid);
}

void sample_events_enable_waits(const struct sample_events *events, bool enable)
{
	vec_for_each(source, &events->sources) {
		if (source->occasion != STACK_OF_WAIT)
			continue;
		vec_for_each(fd, &source->fds)
			ioctl(*fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
	}
}

/* It follows the ids, which a sample starts with and any other record ends with. */
s64 perf_record_time(const struct perf_event_header *record)
{
	const s64 *words = (const s64 *)record;

	return words[record->type == PERF_RECORD_SAMPLE ? 2 : record->size / sizeof(*words) - 1];
}

struct perf_sample sample_events_parse(const struct perf_event_header *record)
{
	static const struct perf_layout layout = { SAMPLE_TYPE,
						   .user_registers = PERF_UNWIND_REGISTERS };
	struct perf_sample sample;

	perf_sample_parse(&layout, cursor_of(record + 1, record->size - sizeof(*record)), &sample);
	return sample;
}

static void explain_denial(int code, struct error *err)
{
	struct buf file = { 0 };
	struct text text;
	s64 level;

	read_file(&file, "/proc/sys/kernel/perf_event_paranoid");
	text = buf_text(&file);
	if (code == -EACCES && geteuid() && text_take_s64(&text, &level) && level > 1) {
		error_describe(err, code, "kernel.perf_event_paranoid is %lld", level);
		error_hint(err, "use sudo; or: sudo sysctl kernel.perf_event_paranoid=1");
	} else {
		error_describe(err, code, "perf_event_open is not permitted");
		error_hint(err, "use sudo; in a container: docker run --cap-add PERFMON");
	}
	buf_release(&file);
}

void sample_events_explain(int code, struct error *err)
{
	if (code == -EACCES || code == -EPERM) {
		explain_denial(code, err);
	} else if (code == -ENOMEM) {
		error_describe(err, code, "too little memory may be locked");
		error_hint(err, "use sudo, or raise ulimit -l");
	} else if (code == -EMFILE) {
		error_describe(err, code,
			       "the program has more threads than we may open files for");
		error_hint(err, "raise ulimit -Hn");
	} else if (!CAN_UNWIND) {
		error_describe(err, code, "stacks can be unwound only on x86-64 and AArch64");
		error_hint(err, "record with --no-sample");
	} else {
		error_describe(err, code, "perf_event_open failed: %s", strerror(-code));
		error_hint(err, "use Linux 4.3 or later, with CONFIG_PERF_EVENTS");
	}
}
