// SPDX-License-Identifier: MIT
/* Known calls for "record --functions". The first argument names a scenario. */
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <tracemark.h>

#define THREADS 4
#define JUMPS 100

static jmp_buf escape;

static int fib(int n)
{
	return n < 2 ? n : fib(n - 1) + fib(n - 2);
}

static void leaf(void)
{
}

static void nap(void)
{
	leaf();
	usleep(300000);
}

static void with_macro(void)
{
	TRACEMARK_BLOCK("marked");

	leaf();
}

static void *worker(void *unused)
{
	for (int i = 0; i < 10; i++)
		leaf();
	return unused;
}

static void on_signal(int number)
{
	leaf();
}

static void run_everywhere(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, worker, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
	if (fork() == 0) {
		worker(NULL);
		_exit(0);
	}
	wait(NULL);
}

static void thrower(void)
{
	longjmp(escape, 1);
}

static void catcher(void)
{
	if (!setjmp(escape))
		thrower();
}

static int descend(int depth)
{
	return depth ? descend(depth - 1) + 1 : 0;
}

/* Each plug-in is unloaded before the next, which is then likely to get its address. */
static void run_plugins(char **paths)
{
	for (; *paths; paths++) {
		void *plugin = dlopen(*paths, RTLD_NOW);
		void (*run)(void) = (void (*)(void))dlsym(plugin, "run");
		int back = chdir("tmp") == 0;

		run();
		if (back && chdir("..") < 0)
			abort();
		dlclose(plugin);
	}
}

int main(int argc, char **argv)
{
	const char *scenario = argv[1];

	if (strcmp(scenario, "counts") == 0) {
		fib(10);
		with_macro();
		run_everywhere();
	} else if (strcmp(scenario, "nap") == 0) {
		fib(5);
		nap();
	} else if (strcmp(scenario, "jump") == 0) {
		for (int i = 0; i < JUMPS; i++)
			catcher();
		leaf();
	} else if (strcmp(scenario, "deep") == 0) {
		descend(10000);
		leaf();
	} else if (strcmp(scenario, "plugins") == 0) {
		run_plugins(argv + 2);
	} else if (strcmp(scenario, "repeat") == 0) {
		for (int i = 0; i < 20; i++) {
			fib(10);
			usleep(10000);
		}
	}
	return 0;
}
