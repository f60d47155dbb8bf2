// SPDX-License-Identifier: MIT
/*
 * Preload this for a CPU with hardware counters. tests/support/pmu.py describes one in the folder
 * that FAKE_PMU names: its sys/ and proc/ stand in for the real ones, and its file "events" has
 * the kernel's tables and how much each event counts in a step.
 *
 * Counts move only in fake_pmu_run(); or, with FAKE_PMU_STEP_ON_READ, by a step at each reading.
 * With FAKE_PMU_RDPMC the events have pages that allow rdpmc. The instruction faults on their
 * indexes, and a signal handler does its work.
 */
#define _FILE_OFFSET_BITS 64
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KINDS_MAX 4
#define ROWS_MAX 128
#define EVENTS_MAX 64
#define STEP_NS 1000000
#define COUNTER_BITS 48
#define FIRST_INDEX 0x1000 /* no CPU has such a counter */

#define REAL(function) ((typeof(function) *)dlsym(RTLD_NEXT, #function))

/* Kind n of core is CPU n. */
static struct kind {
	unsigned int type, counters, busy_counters, takes_type_in_config, needs_no_guest;
} kinds[KINDS_MAX];
static int kind_count;

/* A generic event, or with the kind's own type a native one. */
static struct row {
	int kind;
	unsigned int type, is_fixed;
	uint64_t config, per_step;
} rows[ROWS_MAX];
static int row_count;

static const char *root;
static bool steps_on_read, allows_rdpmc;
static long (*real_syscall)(long number, ...);

/* Each stands behind a real event that counts nothing, and is known by that one's id. */
static __thread struct event {
	uint64_t id, per_step, count, enabled_ns, running_ns;
	struct event *leader;
	int kind;
	unsigned int counters_used; /* of a leader, by its group */
	struct perf_event_mmap_page *page;
} events[EVENTS_MAX];
static __thread unsigned int opened, rdpmc_calls;
static __thread int current_kind;
static __thread bool crowded_out;

#define for_each_event(event)                                                    \
	for (struct event *event = events; event < events + EVENTS_MAX; event++) \
		if (event->id)

static const char *moved(const char *path, char buffer[static 4096])
{
	if (!root ||
	    !(strstr(path, "/sys/bus/event_source") == path ||
	      (strstr(path, "/sys/devices/system/cpu/") == path && strstr(path, "/cache/")) ||
	      !strcmp(path, "/proc/cpuinfo")))
		return path;
	snprintf(buffer, 4096, "%s%s", root, path);
	return buffer;
}

int glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found)
{
	char buffer[4096];

	return REAL(glob64)(moved(pattern, buffer), flags, (void *)on_error, (void *)found);
}

int open(const char *path, int flags, ...)
{
	char buffer[4096];
	va_list args;
	int mode;

	va_start(args, flags);
	mode = va_arg(args, int);
	va_end(args);
	return REAL(open64)(moved(path, buffer), flags, mode);
}

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *cpus)
{
	for (int kind = 0; kind < kind_count; kind++)
		if (CPU_ISSET(kind, cpus))
			current_kind = kind;
	return 0;
}

static bool is_running(const struct event *event)
{
	const struct kind *kind = &kinds[event->kind];

	return event->kind == current_kind && !crowded_out &&
	       event->leader->counters_used + kind->busy_counters <= kind->counters;
}

/*
 * As the kernel does when it moves an event. The counter starts anew, below zero or above, and the
 * page's times are those of a while ago.
 */
static void write_page(struct event *event)
{
	struct perf_event_mmap_page *page = event->page;
	bool running = is_running(event);
	int64_t counter;

	page->lock += 2;
	counter = page->lock / 2 % 3 ? 1 - (1LL << (COUNTER_BITS - 1)) + page->lock : page->lock;
	page->index = running ? FIRST_INDEX + (uint32_t)(event - events) + 1 : 0;
	page->offset = (int64_t)event->count - (running ? counter : 0);
	page->time_offset = (uint64_t)page->lock * 1000;
	page->time_enabled = event->enabled_ns - page->time_offset;
	page->time_running = event->running_ns - (running ? page->time_offset : 0);
}

static void advance(uint64_t steps)
{
	for_each_event(event)
	{
		event->enabled_ns += steps * STEP_NS;
		if (is_running(event)) {
			event->running_ns += steps * STEP_NS;
			event->count += steps * event->per_step;
		}
		if (event->page)
			event->page->time_offset += steps * STEP_NS;
	}
}

void fake_pmu_run(int kind, bool counted, uint64_t steps);
void fake_pmu_sleep(uint64_t steps);

/* Runs the thread on a kind of core, where others may have taken the counters. */
void fake_pmu_run(int kind, bool counted, uint64_t steps)
{
	int last_kind = current_kind;

	current_kind = kind % kind_count;
	crowded_out = !counted;
	for_each_event(event) if (event->page && (event->kind == last_kind ||
						  event->kind == current_kind)) write_page(event);
	advance(steps);
}

/* The kernel leaves the pages for other kinds of core alone. */
void fake_pmu_sleep(uint64_t steps)
{
	for_each_event(event) if (event->page && event->kind != current_kind)
		event->page->time_offset += steps * STEP_NS;
}

#ifdef __x86_64__
static void emulate_rdpmc(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	uint32_t index = (uint32_t)registers[REG_RCX] - FIRST_INDEX;
	struct event *event = &events[index % EVENTS_MAX];
	uint64_t counter;

	if (memcmp((void *)registers[REG_RIP], "\x0f\x33", 2) != 0 || index >= EVENTS_MAX ||
	    !event->page || !is_running(event)) {
		signal(SIGSEGV, SIG_DFL);
		return;
	}
	/* Now and then the thread is preempted between reading the page and the counter. */
	if (++rdpmc_calls % 5 == 0)
		write_page(event);
	counter = (event->count - (uint64_t)event->page->offset) & ((1ULL << COUNTER_BITS) - 1);
	registers[REG_RAX] = (uint32_t)counter;
	registers[REG_RDX] = (greg_t)(counter >> 32);
	registers[REG_RIP] += 2;
}
#endif

static struct event *event_of(int fd)
{
	uint64_t id;

	if (fd < 0 || !opened || real_syscall(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &id) < 0)
		return NULL;
	for_each_event(event) if (event->id == id) return event;
	return NULL;
}

/* The real page is never unmapped; it keeps the real event alive. */
void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *real = REAL(mmap64)(address, size, protection, flags, fd, offset);
	struct event *event = allows_rdpmc && real != MAP_FAILED ? event_of(fd) : NULL;

	if (!event)
		return real;
	event->page = REAL(mmap64)(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				   -1, 0);
	madvise(event->page, size, MADV_DONTFORK);
	event->page->cap_user_rdpmc = event->page->cap_user_time = 1;
	event->page->pmc_width = COUNTER_BITS;
	write_page(event);
	return event->page;
}

int munmap(void *address, size_t size)
{
	for_each_event(event) if (event->page == address) event->page = NULL;
	return REAL(munmap)(address, size);
}

/* Which kind of core the kernel gives an event to, or -1. Without a type it is the first. */
static int kind_for(const struct perf_event_attr *attr, bool is_generic)
{
	uint64_t type = is_generic ? attr->config >> 32 : attr->type;

	for (int kind = 0; kind < kind_count; kind++)
		if (!type ||
		    (kinds[kind].type == type && (!is_generic || kinds[kind].takes_type_in_config)))
			return kind;
	return -1;
}

/* A native event that the CPU lacks opens all the same, and counts nothing. */
static const struct row *row_for(const struct perf_event_attr *attr, int kind, bool is_generic)
{
	static const struct row nothing;
	uint64_t config = is_generic ? (uint32_t)attr->config : attr->config;

	for (const struct row *row = rows; row < rows + row_count; row++)
		if (row->kind == kind && row->type == attr->type && row->config == config)
			return row;
	return is_generic ? NULL : &nothing;
}

static long refuse(int code)
{
	errno = code;
	return -1;
}

/* For an event that samples, each real page fault is a step. */
static long open_sampling(struct perf_event_attr attr, const struct row *row, pid_t pid, int cpu,
			  long flags)
{
	if (cpu % kind_count != row->kind || !row->per_step)
		return refuse(ENOENT);
	if (getenv("FAKE_PMU_NO_INTERRUPT"))
		return refuse(EOPNOTSUPP);
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_PAGE_FAULTS;
	attr.sample_period = attr.sample_period / row->per_step ?: 1;
	return real_syscall(SYS_perf_event_open, &attr, pid, cpu, -1, flags);
}

static long open_event(struct perf_event_attr attr, pid_t pid, int cpu, int leader_fd, long flags)
{
	static __thread pid_t owner;
	bool is_generic = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE;
	int kind = kind_for(&attr, is_generic);
	const struct row *row = kind < 0 ? NULL : row_for(&attr, kind, is_generic);
	struct event *leader = event_of(leader_fd), *event;
	long fd;

	if (!row)
		return refuse(ENOENT);
	if (kinds[kind].needs_no_guest && !attr.exclude_guest)
		return refuse(EOPNOTSUPP);
	if (attr.sample_period)
		return open_sampling(attr, row, pid, cpu, flags);
	if (leader &&
	    (leader->kind != kind || leader->counters_used + !row->is_fixed > kinds[kind].counters))
		return refuse(EINVAL);
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	fd = real_syscall(SYS_perf_event_open, &attr, 0, -1, leader_fd, flags);
	if (fd < 0)
		return fd;

	if (owner != getpid())
		memset(events, 0, sizeof(events));
	owner = getpid();
	event = &events[opened++ % EVENTS_MAX];
	*event = (struct event){ .per_step = row->per_step,
				 .kind = kind,
				 .leader = leader ?: event };
	event->leader->counters_used += !row->is_fixed;
	real_syscall(SYS_ioctl, fd, PERF_EVENT_IOC_ID, &event->id);
	return fd;
}

/* count, enabled, running, and then each member's value: with its id, unless 0.1.0 asks. */
static void fill_reading(struct event *leader, uint64_t *reading, size_t words)
{
	size_t stride = (words - 3) / reading[0];

	if (steps_on_read)
		advance(1);
	/* A group that runs has run a little by the time that it is first read. */
	if (!leader->enabled_ns) {
		leader->enabled_ns = 1;
		leader->running_ns = is_running(leader);
	}
	reading[1] = leader->enabled_ns;
	reading[2] = leader->running_ns;
	for (size_t i = 0; i < reading[0]; i++)
		reading[3 + i * stride] =
			events[(size_t)(leader - events + (long)i) % EVENTS_MAX].count;
}

long syscall(long number, ...)
{
	struct event *leader;
	long a[6], result;
	va_list args;

	va_start(args, number);
	for (int i = 0; i < 6; i++)
		a[i] = va_arg(args, long);
	va_end(args);
	if (!real_syscall)
		real_syscall = REAL(syscall);
	if (number == SYS_perf_event_open &&
	    ((struct perf_event_attr *)a[0])->type != PERF_TYPE_SOFTWARE)
		return open_event(*(struct perf_event_attr *)a[0], (pid_t)a[1], (int)a[2],
				  (int)a[3], a[4]);
	result = real_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
	leader = number == SYS_read && result > 0 ? event_of((int)a[0]) : NULL;
	if (leader)
		fill_reading(leader, (uint64_t *)a[1], (size_t)result / sizeof(uint64_t));
	return result;
}

static void read_tables(void)
{
	char path[4096], line[256];
	FILE *file;

	snprintf(path, sizeof(path), "%s/events", root);
	file = fopen(path, "re");
	while (fgets(line, sizeof(line), file)) {
		struct kind *kind = &kinds[kind_count];
		struct row *row = &rows[row_count];

		kind_count += sscanf(line, "kind %u %u %u %u %u", &kind->type, &kind->counters,
				     &kind->busy_counters, &kind->takes_type_in_config,
				     &kind->needs_no_guest) == 5;
		row_count += sscanf(line, "event %d %u %lu %lu %u", &row->kind, &row->type,
				    &row->config, &row->per_step, &row->is_fixed) == 5;
	}
	fclose(file);
}

__attribute__((constructor)) static void start(void)
{
	root = getenv("FAKE_PMU");
	steps_on_read = getenv("FAKE_PMU_STEP_ON_READ");
	read_tables();
#ifdef __x86_64__
	allows_rdpmc = getenv("FAKE_PMU_RDPMC");
	if (allows_rdpmc)
		sigaction(SIGSEGV,
			  &(struct sigaction){ .sa_sigaction = emulate_rdpmc,
					       .sa_flags = SA_SIGINFO },
			  NULL);
#endif
}
