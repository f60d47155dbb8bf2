// SPDX-License-Identifier: MIT
/* Blocks with known costs. The first argument chooses what the program does. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <tracemark.h>
#include <unistd.h>

#define LINE_BYTES 64
#define FD_MAX 4200

/* One page fault for each page. */
static void touch(size_t pages)
{
	size_t page = (size_t)getpagesize();
	volatile char *memory = mmap(NULL, pages * page, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)memory, pages * page, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < pages; i++)
		memory[i * page] = 1;
}

/* One read miss for each line. Nothing is read twice. */
__attribute__((noinline)) static void scan(size_t lines)
{
	TRACEMARK_FUNC();
	volatile char *memory =
		mmap(NULL, lines * LINE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t i = 0; i < lines; i++)
		(void)memory[i * LINE_BYTES];
}

__attribute__((noinline)) static void outer(void)
{
	TRACEMARK_FUNC();
	touch(1000);
	for (int i = 0; i < 3; i++) {
		TRACEMARK_BLOCK("inner");
		touch(500);
		scan(10000);
	}
	for (int i = 0; i < 20; i++) {
		TRACEMARK_BLOCKF("empty %d", i);
	}
}

static void *in_thread(void *unused)
{
	TRACEMARK_BEGIN("thread");
	touch(700);
	scan(20000);
	touch(700);
	pthread_exit(NULL);
}

static void family(char *program)
{
	TRACEMARK_BLOCK("parent");
	pthread_t threads[2];

	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, in_thread, NULL);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	if (!fork()) {
		{
			TRACEMARK_BLOCK("forked");
			touch(900);
			scan(30000);
		}
		execl(program, program, "exec", NULL);
		_exit(1);
	}
	wait(NULL);
}

/* And the pages of perf events, which hold them as well. */
static int count_descriptors(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	int count = 0;

	while (fgets(line, sizeof(line), maps))
		count += strstr(line, "perf_event") != NULL;
	fclose(maps);
	for (int fd = 0; fd < FD_MAX; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

static void *brief(void *unused)
{
	TRACEMARK_BLOCK("brief");
	return NULL;
}

static int leaks_descriptors(void)
{
	TRACEMARK_BLOCK("threads");
	int before = count_descriptors();
	pthread_t thread;

	for (int i = 0; i < 50; i++) {
		pthread_create(&thread, NULL, brief, NULL);
		pthread_join(thread, NULL);
	}
	return count_descriptors() != before;
}

/*
 * Puts a file where each counter was, and fails if anything then reads or closes it. To get at
 * those above its limit it raises that, and takes more than a tick of the kernel's clock.
 */
static int replace_counters(const char *program, rlim_t hard_limit)
{
	int file = open(program, O_RDONLY), last = -1;

	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 256, hard_limit });
	TRACEMARK_BEGIN("opening");
	TRACEMARK_END("opening");
	TRACEMARK_BEGIN("before");
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ hard_limit, hard_limit });
	if (hard_limit > 256)
		usleep(20000);
	for (int fd = 200; fd < 300; fd++) {
		char path[64], target[64] = "";

		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
		if (readlink(path, target, sizeof(target) - 1) > 0 && strstr(target, "perf_event"))
			last = dup2(file, fd);
	}
	TRACEMARK_END("before");
	TRACEMARK_BEGIN("after");
	touch(800);
	TRACEMARK_END("after");
	return lseek(last, 0, SEEK_CUR) != 0;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "family")) {
		family(argv[0]);
	} else if (!strcmp(mode, "exec")) {
		TRACEMARK_BEGIN("execed");
		scan(40000);
		touch(600);
	} else if (!strcmp(mode, "leak")) {
		return leaks_descriptors();
	} else if (!strcmp(mode, "replace")) {
		return replace_counters(argv[0], (rlim_t)atoi(argv[2]));
	} else {
		outer();
	}
	return 0;
}
