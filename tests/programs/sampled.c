// SPDX-License-Identifier: MIT
/* Runs and waits in known places, for the tests of stacks. The first argument picks a scenario. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <tracemark.h>

#define MS 1000000LL

/* Keeps its frame: it is not inlined, and KEEP_FRAME() stops a tail call. */
#define FUNCTION __attribute__((noinline)) static
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static volatile unsigned long sink;

static long long cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

/* Counts CPU time, so that the number of samples does not depend on the machine's load. */
#define FOR_CPU_MS(ms) for (long long end_ns = cpu_ns() + (ms)*MS; cpu_ns() < end_ns;)

/* clang-format off */
static inline __attribute__((always_inline)) void mix(void)
{
	for (int i = 0; i < 100000; i++) sink = sink * 3 + 1; /* the hot line */
}
/* clang-format on */

FUNCTION void compute(int ms)
{
	FOR_CPU_MS(ms)
	mix(); /* in compute */
}

FUNCTION void nap(int ms)
{
	usleep(ms * 1000); /* in nap */
	KEEP_FRAME();
}

FUNCTION void *work(void *unused)
{
	compute(60); /* in work */
	nap(30); /* in work */
	return NULL;
}

FUNCTION void family(char **argv)
{
	pthread_t thread;

	if (!fork()) {
		work(NULL);
		execl(argv[0], argv[0], "work", NULL);
		_exit(1);
	}
	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
	wait(NULL);
}

FUNCTION void alone(char **argv)
{
	work(NULL); /* in alone */
	KEEP_FRAME();
}

FUNCTION void spawn(char **argv)
{
	for (int i = 0; i < 20; i++)
		if (system("true")) /* in spawn */
			exit(1);
}

/* Frame 10 computes and frame 20 sleeps, for far longer than a busy machine delays the rest. */
FUNCTION void frames(char **argv)
{
	for (int frame = 0; frame < 30; frame++) {
		TRACEMARK_FRAME();
		TRACEMARK_BLOCK("update");

		compute(frame == 10 ? 200 : 1);
		if (frame == 20)
			nap(200); /* in frames */
	}
	TRACEMARK_FRAME();
}

FUNCTION void ping_pong(const int *out, const int *in, long rounds)
{
	char byte = 0;

	while (rounds-- && write(out[1], &byte, 1) == 1 && read(in[0], &byte, 1) == 1)
		;
}

/* usage: storm ROUNDS MS. One wait, between so many exchanges with a child. */
FUNCTION void storm(char **argv)
{
	int there[2], back[2];
	char byte;

	if (pipe(there) || pipe(back))
		exit(1);
	if (!fork()) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		_exit(0);
	}
	ping_pong(there, back, atol(argv[2]));
	nap(atoi(argv[3])); /* in storm */
	ping_pong(there, back, atol(argv[2]) / 10);
	close(there[1]);
	wait(NULL);
}

FUNCTION void short_sleeps(char **argv)
{
	for (int i = 0; i < 200; i++)
		usleep(200); /* in short_sleeps */
}

FUNCTION void on_signal(int number)
{
	compute(60);
	KEEP_FRAME();
}

FUNCTION int by_value(const void *a, const void *b)
{
	compute(60);
	return 0;
}

FUNCTION void read_clock(void)
{
	struct timespec now;

	FOR_CPU_MS(60)
	for (int i = 0; i < 10000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

FUNCTION void touch_pages(void)
{
	const size_t size = 1 << 20;

	FOR_CPU_MS(60)
	{
		char *pages = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		for (size_t i = 0; i < size; i += 4096)
			pages[i] = 1; /* the first touch */
		munmap(pages, size);
	}
}

/* Stacks that pass through a signal's frame, libc, the vdso and the kernel. */
FUNCTION void detours(char **argv)
{
	int pair[2] = { 0 };

	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	qsort(pair, 2, sizeof(pair[0]), by_value);
	read_clock();
	touch_pages();
	KEEP_FRAME();
}

FUNCTION void call_back(void)
{
	compute(60);
	KEEP_FRAME();
}

/* usage: plugin LIBRARY... Each has a function "run", which calls its argument. */
FUNCTION void plugin(char **argv)
{
	for (argv += 2; *argv; argv++) {
		void *library = dlopen(*argv, RTLD_NOW);
		void (*run)(void (*)(void)) = library ? dlsym(library, "run") : NULL;

		if (!run)
			exit(1);
		run(call_back);
		dlclose(library);
	}
}

/* x86-64 only. Prints its process id. */
FUNCTION void jit(char **argv)
{
	/* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
	static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
	void *page = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[64];
	FILE *map;

	memcpy(page, code, sizeof(code));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	fprintf(map, "no address\n%lx %zx script:hot loop\n", (unsigned long)page, sizeof(code));
	fclose(map);
	puts(path);
	((void (*)(void (*)(void)))page)(call_back);
	KEEP_FRAME();
}

/* Overwrites its callers' frames: with a secret, with loops, and with addresses of code. */
FUNCTION void corrupt(char **argv)
{
	volatile uintptr_t *frame = __builtin_frame_address(0);
	const uintptr_t fillers[] = { 0x5ec2e75ec2e7, (uintptr_t)frame, (uintptr_t)work + 9, 0 };

	for (size_t filler = 0; filler < sizeof(fillers) / sizeof(fillers[0]); filler++) {
		for (int i = 0; i < 32; i++)
			frame[i] = fillers[filler];
		compute(20);
		nap(1);
	}
	_exit(0);
}

/* Its frame is full of a return address, as earlier calls may leave one. */
FUNCTION void *wait_for_input(void *decoy)
{
	__attribute__((unused)) void *volatile leftovers[64];
	char byte;

	for (int i = 0; i < 64; i++)
		leftovers[i] = decoy;
	if (read(STDIN_FILENO, &byte, 1) == 1) /* in wait_for_input */
		work(NULL);
	return NULL;
}

/* For attaching: an old thread works after a byte of input, and then a new one does. */
FUNCTION void obey(char **argv)
{
	pthread_t thread;

	pthread_create(&thread, NULL, wait_for_input, __builtin_return_address(0));
	puts("ready");
	fflush(stdout);
	pthread_join(thread, NULL);
	pthread_create(&thread, NULL, work, NULL);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(char **argv);
	} scenarios[] = {
		{ "work", alone },    { "family", family },   { "frames", frames },
		{ "storm", storm },   { "detours", detours }, { "sleeps", short_sleeps },
		{ "plugin", plugin }, { "jit", jit },	      { "corrupt", corrupt },
		{ "obey", obey },     { "spawn", spawn },
	};

	for (size_t i = 0; argc > 1 && i < sizeof(scenarios) / sizeof(scenarios[0]); i++) {
		if (!strcmp(argv[1], scenarios[i].name)) {
			scenarios[i].run(argv);
			return 0;
		}
	}
	return 2;
}
