/* SPDX-License-Identifier: MIT */
/*
 * The frame loop of a program with one planted stall, all inside one coarse block.
 *
 * usage: PROGRAM VARIANT BLOCK OTHER_THREAD SLOW_FRAME STALL_MS DEPTH
 *
 * culprit() is called in every frame, with 0 ms in all but the slow one. Its line that ends in
 * the comment "stall" is the one to name. The tests rename it and other_work() with -D.
 */
#ifndef STALLS_LOOP_H
#define STALLS_LOOP_H

#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <tracemark.h>
#include <unistd.h>

#define FRAMES 24
#define USUAL_MS 2
#define PAGE 4096L
#define MB (1L << 20)

#ifdef INLINED
#define PLANTED static inline __attribute__((always_inline))
#else
#define PLANTED static __attribute__((noinline))
#endif

/* It also keeps a last call from becoming a jump, which would leave its caller no frame. */
#define check(condition) ((condition) ? (void)0 : err(1, "%s", #condition))

/* Macros, so that the time is spent on the line that uses them. */
#define repeat_for(clock, ms) \
	for (double end_ms = now_ms(clock) + (ms); (ms) && now_ms(clock) < end_ms;)
#define spin() for (volatile int spun = 0; spun < 30000; spun++)
#define burn(ms)                                \
	repeat_for(CLOCK_THREAD_CPUTIME_ID, ms) \
	spin()

static const char *variant, *other_name;

static void prepare(void);
PLANTED void culprit(int ms);

static inline bool is_variant(const char *name)
{
	return !strcmp(variant, name);
}

static inline double now_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static inline void write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	check(fd >= 0 && write(fd, text, strlen(text)) >= 0 && !close(fd));
}

/* Address space whose pages are small and have never been touched. */
static inline char *fresh_memory(long size)
{
	char *memory = mmap(NULL, (size_t)size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	check(memory != MAP_FAILED);
	madvise(memory, (size_t)size, MADV_NOHUGEPAGE);
	return memory;
}

/* Over the whole run it is hotter than the culprit. */
static __attribute__((noinline)) void usual_work(void)
{
	burn(USUAL_MS);
}

static __attribute__((noinline)) void descend(int depth, int ms)
{
	if (depth)
		descend(depth - 1, ms);
	else
		culprit(ms);
	check(getpid() > 0);
}

static int number(const char *text)
{
	return (int)strtol(text, NULL, 10);
}

int main(int argc, char **argv)
{
	check(argc == 7);
	variant = argv[1];
	other_name = argv[3];
	prepare();
	for (int frame = 0; frame < FRAMES; frame++) {
		TRACEMARK_FRAME();
		TRACEMARK_BLOCKF("%s", argv[2]);
		usual_work();
		descend(number(argv[6]), frame == number(argv[4]) ? number(argv[5]) : 0);
		usleep(1000);
	}
	TRACEMARK_FRAME();
	return 0;
}

#endif
