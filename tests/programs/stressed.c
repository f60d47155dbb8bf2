// SPDX-License-Identifier: MIT
/* Programs that are hard on the library, for test_library_stress.py. */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tracemark.h>

#include "lib/protocol/shm_layout.h"
#include "scenarios.h"

enum { THREADS_AT_ONCE = 10 };

static long number(int index)
{
	return atol(scenario_arguments[index]);
}

static void *work(void *blocks)
{
	for (long i = 0; i < (long)blocks; i++) {
		TRACEMARK_BLOCK("work");
		TRACEMARK_BLOCKF("item %ld of %s", i, "thread");
	}
	return NULL;
}

/* Arguments: how many threads, and how many pairs of blocks in each. */
static void threads(void)
{
	pthread_t running[THREADS_AT_ONCE];

	for (long started = 0; started < number(0); started += THREADS_AT_ONCE) {
		for (int i = 0; i < THREADS_AT_ONCE; i++)
			check(pthread_create(&running[i], NULL, work, (void *)number(1)) == 0);
		tracemark_set_enabled(true);
		for (int i = 0; i < THREADS_AT_ONCE; i++)
			pthread_join(running[i], NULL);
	}
	puts("done");
}

static void *mark_while_cancelled(void *reached)
{
	pthread_cancel(pthread_self());
	work((void *)1);
	*(bool *)reached = true;
	return NULL;
}

static void cancel(void)
{
	bool reached = false;
	pthread_t thread;

	check(pthread_create(&thread, NULL, mark_while_cancelled, &reached) == 0);
	pthread_join(thread, NULL);
	check(reached);
}

static volatile sig_atomic_t signal_count;
static sigjmp_buf restart;

static void mark_signal(int unused)
{
	TRACEMARK_BLOCKF("signal %d", signal_count++);
}

static void jump_out(int unused)
{
	signal_count++;
	siglongjmp(restart, 1);
}

static void set_alarms(void (*handler)(int), long interval_us, long first_us)
{
	struct itimerval timer = { { 0, interval_us }, { 0, first_us } };

	check(sigaction(SIGALRM,
			&(struct sigaction){ .sa_handler = handler, .sa_flags = SA_ONSTACK },
			NULL) == 0);
	check(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

/* The thread is nearly always inside a marker when a signal comes. Prints both counts. */
static void signals(void)
{
	static char stack[1 << 16];
	long blocks = 0;

	if (number(0))
		check(sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL) ==
		      0);
	set_alarms(mark_signal, 50, 50);
	for (; signal_count < 200; blocks++) {
		TRACEMARK_BLOCK("interrupted");
	}
	set_alarms(SIG_IGN, 0, 0);
	printf("%ld %d\n", blocks, signal_count);
}

static void jumps(void)
{
	if (!sigsetjmp(restart, 1) || signal_count < 50) {
		set_alarms(jump_out, 0, 20);
		for (;;)
			TRACEMARK_COUNTER("spin", signal_count);
	}
	work((void *)100);
}

static char *page;
static pid_t child;

static void fork_at_fault(int unused)
{
	/* NOLINTNEXTLINE(bugprone-signal-handler): a bare system call. If it fails, we fault again. */
	if (mprotect(page, 1, PROT_READ) < 0)
		signal(SIGSEGV, SIG_DFL);
	child = fork();
	if (!child)
		raise(SIGSTOP);
}

/* A handler forks while a marker reads its argument. The child is the last to finish the marker. */
static void fork_in_marker(void)
{
	int status;

	page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	signal(SIGSEGV, fork_at_fault);
	for (int i = 0; i < 2; i++)
		TRACEMARK_MESSAGE("%d%s", i, i ? page : "");
	if (!child)
		_exit(0);
	check(waitpid(child, &status, WUNTRACED) == child && kill(child, SIGCONT) == 0);
	check(waitpid(child, &status, 0) == child && status == 0);
}

/* Like a daemon. Then every number that it can have is its own file, which must stay empty. */
static void close_all(void)
{
	int file;

	work((void *)1);
	closefrom(3);
	file = open(scenario_arguments[0], O_WRONLY | O_CREAT, 0600);
	check(file == 3);
	while (dup(file) >= 0)
		;
	usleep((useconds_t)number(1));
	work((void *)1);
	closefrom(3);
	work((void *)1);
}

static int count_descriptors(void)
{
	DIR *list = opendir("/proc/self/fd");
	int count = 0;

	while (readdir(list))
		count++;
	closedir(list);
	return count;
}

static long count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[1024];
	long count = 0;

	while (fgets(line, sizeof(line), maps))
		count += strstr(line, "/memfd:tracemark") != NULL;
	fclose(maps);
	return count;
}

static long mapped_pages(void)
{
	FILE *statm = fopen("/proc/self/statm", "r");
	char line[128];

	check(fgets(line, sizeof(line), statm));
	fclose(statm);
	return atol(line);
}

static void *run_plugin(void *path)
{
	void *plugin = dlopen(path, RTLD_NOW);

	check(plugin);
	((void (*)(void))dlsym(plugin, "plugin"))();
	check(dlclose(plugin) == 0);
	return NULL;
}

/* Each plug-in is gone before the thread that used it ends, and the next takes its address. */
static void plugins(void)
{
	int descriptors = 0;

	TRACEMARK_BLOCK("host");
	for (char **path = scenario_arguments; *path; path++) {
		pthread_t thread;

		check(pthread_create(&thread, NULL, run_plugin, *path) == 0);
		pthread_join(thread, NULL);
		check(!descriptors || descriptors == count_descriptors());
		descriptors = count_descriptors();
	}
}

/* Arguments: a plug-in, and how often to load it. Prints the descriptors, mappings and pages gained. */
static void reload(void)
{
	long descriptors = count_descriptors(), mappings = count_mappings(), pages = mapped_pages();

	for (long i = 0; i < number(1); i++)
		run_plugin(scenario_arguments[0]);
	printf("%ld %ld %ld\n", count_descriptors() - descriptors, count_mappings() - mappings,
	       mapped_pages() - pages);
}

/* A wild pointer: random words land all over the shared memory while it is being read. */
static void scribble(void)
{
	struct shm_segment *segment =
		(struct shm_segment *)((char *)tracemark_gate -
				       offsetof(struct shm_segment, header.gate));

	for (int round = 0; round < 40; round++) {
		work((void *)200);
		for (int i = 0; i < 20; i++) {
			uint32_t *chunk = (uint32_t *)&segment->chunks[random() % 4];

			chunk[random() % (SHM_CHUNK_BYTES / sizeof(*chunk))] =
				(uint32_t)random() >> i;
		}
		segment->dictionary[random() % 32] = (uint64_t)random();
		usleep(2000);
	}
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		SCENARIO(threads),	  SCENARIO(cancel),
		SCENARIO(signals),	  SCENARIO(jumps),
		SCENARIO(close_all),	  SCENARIO(plugins),
		SCENARIO(scribble),	  SCENARIO(reload),
		SCENARIO(fork_in_marker), { 0 },
	};

	return run_scenario(scenarios, argv);
}
