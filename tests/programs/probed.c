// SPDX-License-Identifier: MIT
/* A program without markers, for --probe. usage: probed SCENARIO [COUNT] */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define _SDT_HAS_SEMAPHORES 1

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenarios.h"

#define probed static __attribute__((noinline, used))
#define semaphore volatile unsigned short __attribute__((section(".probes")))

#define CALLS 5

semaphore shop_order__start_semaphore, shop_order__done_semaphore, shop_bell_semaphore;

static char *self;
static long count;
static jmp_buf recovery;
static volatile sig_atomic_t signals;

probed void tick(void)
{
	__asm__ volatile("");
}

probed void nap(int ms)
{
	usleep((useconds_t)ms * 1000);
	__asm__ volatile("");
}

probed void step(int ms)
{
	tick();
	nap(ms);
	__asm__ volatile("");
}

probed void hand_over(void)
{
	tick(); /* a tail call */
}

probed void attempt(int fails)
{
	if (fails)
		longjmp(recovery, 1);
}

probed void descend(int depth)
{
	if (depth > 1)
		descend(depth - 1);
	__asm__ volatile("");
}

/* It stays in one call for half a minute, and keeps making others. */
probed void recur(int is_outer)
{
	if (!is_outer) {
		usleep(5000);
		return;
	}
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	for (int i = 0; i < 6000; i++)
		recur(count > 0);
	puts("gave up");
}

static void linger(void)
{
	recur(!count);
}

static void *ticks(void *unused)
{
	for (int i = 0; i < CALLS; i++)
		tick();
	return unused;
}

static void only_ticks(void)
{
	ticks(NULL);
}

static void steps(void)
{
	for (int i = 0; i < 20; i++)
		step(i == 12 ? 400 : 1);
}

static void *late_ticks(void *first)
{
	pthread_join(*(pthread_t *)first, NULL);
	return ticks(NULL);
}

/* Six threads call tick(), each as its first deed. */
static void family(void)
{
	char *argv[] = { self, "ticks", NULL };
	static pthread_t first;
	pthread_t thread;
	pid_t pid;

	ticks(NULL);
	if (pthread_create(&thread, NULL, ticks, NULL) || pthread_join(thread, NULL))
		abort();
	if (!fork())
		_exit(!!ticks(NULL));
	if (!fork())
		_exit(execv(self, argv));
	if (posix_spawn(&pid, self, NULL, NULL, argv, environ))
		abort();
	for (int i = 0, status; i < 3; i++)
		if (wait(&status) < 0 || status)
			abort();
	first = pthread_self();
	pthread_create(&thread, NULL, late_ticks, &first);
	pthread_exit(NULL);
}

/* Each thread starts the next and ends. The last calls tick(), once it is alone. */
static void *pass_on(void *unused)
{
	pthread_t thread;

	if (count-- > 0) {
		pthread_create(&thread, NULL, pass_on, NULL);
		pthread_exit(NULL);
	}
	usleep(500000);
	return ticks(unused);
}

static void relay(void)
{
	pass_on(NULL);
}

static void *exec_ticks(void *unused)
{
	execl(self, self, "ticks", NULL);
	return unused;
}

static void exec_in_thread(void)
{
	pthread_t thread;

	ticks(NULL);
	pthread_create(&thread, NULL, exec_ticks, NULL);
	pause();
}

static void unusual_returns(void)
{
	for (volatile int i = 0; i < 10; i++)
		if (!setjmp(recovery))
			attempt(i == 3 || i == 4);
	hand_over();
	descend(3);
}

probed void order(const char *item, int is_served)
{
	static char reused[2048];

	snprintf(reused, sizeof(reused), "%s", item);
	if (shop_order__start_semaphore)
		STAP_PROBE3(shop, order__start, is_served, &reused[0], strchr(item, 'a'));
	memset(reused, '?', strlen(reused));
	if (is_served)
		STAP_PROBE(shop, order__done);
}

static void orders(void)
{
	char long_item[1500] = "x";

	for (size_t i = 1; i + 2 < sizeof(long_item); i += 2)
		memcpy(long_item + i, "é", sizeof("é"));
	order("tea", 1);
	order("unobtainium", 0);
	order("<b>\"café\"</b> %s", 1);
	order("\1\2\3", 1);
	order(long_item, 1);
	STAP_PROBE1(shop, bell, strrchr(self, '/'));
}

static void nested_orders(void)
{
	for (int i = 0; i < CALLS; i++) {
		STAP_PROBE3(shop, order__start, 1, strrchr(self, '/'), strrchr(self, '/'));
		STAP_PROBE3(shop, order__start, 1, strrchr(self, '/'), strrchr(self, '/'));
		STAP_PROBE(shop, order__done);
		STAP_PROBE(shop, order__done);
	}
}

static void count_signal(int number)
{
	signals++;
}

static void take_signals(void)
{
	int status;
	pid_t pid;

	signal(SIGUSR1, count_signal);
	for (int i = 0; i < 100; i++)
		raise(SIGUSR1);
	pid = fork();
	if (!pid)
		_exit(raise(SIGSTOP) + 7);
	waitpid(pid, &status, WUNTRACED);
	usleep(50000);
	printf("%d signals, stopped %d, stays so %d, ", signals, WIFSTOPPED(status),
	       !waitpid(pid, &status, WNOHANG));
	kill(pid, SIGCONT);
	waitpid(pid, &status, 0);
	printf("status %d\n", WEXITSTATUS(status));
	tick();
}

static void storm(void)
{
	for (long i = 0; i < count; i++)
		order("tea", 1);
}

/* For a line N, orders N times. Says whether a breakpoint is in tick(), and the semaphore is set. */
probed void obey(void)
{
	char line[32];

	while (fgets(line, sizeof(line), stdin)) {
		count = strtol(line, NULL, 10);
		storm();
		tick();
		printf("%d %s %s\n", getpid(),
		       *(volatile const unsigned char *)tick == 0xcc ? "patched" : "intact",
		       shop_order__start_semaphore ? "on" : "off");
		fflush(stdout);
	}
}

static void obey_in_child(void)
{
	if (fork()) {
		wait(NULL);
		return;
	}
	obey();
	puts("returned");
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "ticks", only_ticks },
		{ "steps", steps },
		{ "family", family },
		{ "relay", relay },
		{ "exec-in-thread", exec_in_thread },
		{ "returns", unusual_returns },
		{ "orders", orders },
		{ "nested-orders", nested_orders },
		{ "signals", take_signals },
		{ "storm", storm },
		{ "linger", linger },
		{ "obey", obey },
		{ "obey-in-child", obey_in_child },
		{ NULL, NULL },
	};

	self = argv[0];
	count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	return run_scenario(scenarios, argv);
}
