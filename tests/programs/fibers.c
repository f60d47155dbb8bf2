// SPDX-License-Identifier: MIT
/* Two fibers that yield inside a block. In one frame, the second works for long. */
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <time.h>
#include <ucontext.h>

#include <tracemark.h>

#include "scenarios.h"

#define FRAMES 30
#define SLOW_FRAME 10
#define SLOW_US 30000
#define USUAL_US 100

struct fiber {
	ucontext_t context;
	ucontext_t *resumer;
	char stack[1 << 17];
};

static struct fiber animator, pathfinder;
static bool marks_switches = true;
static int frame;

static long cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void work(long us)
{
	for (long end = cpu_us() + us; cpu_us() < end;)
		;
}

static void resume(struct fiber *fiber)
{
	ucontext_t here;

	fiber->resumer = &here;
	if (marks_switches)
		TRACEMARK_FIBER_ENTER(fiber);
	swapcontext(&here, &fiber->context);
	if (marks_switches)
		TRACEMARK_FIBER_LEAVE();
	fiber->resumer = NULL;
}

static void yield(struct fiber *fiber)
{
	swapcontext(&fiber->context, fiber->resumer);
}

static void animate_for_ever(void)
{
	for (;; yield(&animator)) {
		TRACEMARK_BLOCK("animate");

		work(USUAL_US);
		yield(&animator);
		work(USUAL_US);
	}
}

static void pathfind_for_ever(void)
{
	for (;; yield(&pathfinder)) {
		TRACEMARK_BLOCK("pathfind");

		work(USUAL_US);
		yield(&pathfinder);
		work(frame == SLOW_FRAME ? SLOW_US : USUAL_US);
		{
			TRACEMARK_BLOCK("brief");
		}
	}
}

static void create(struct fiber *fiber, void (*run)(void))
{
	getcontext(&fiber->context);
	fiber->context.uc_stack =
		(stack_t){ .ss_sp = fiber->stack, .ss_size = sizeof(fiber->stack) };
	makecontext(&fiber->context, run, 0);
}

static void run_jobs(void)
{
	TRACEMARK_FUNC();

	resume(&animator);
	resume(&pathfinder);
}

static void run_frames(void (*finish_jobs)(void))
{
	create(&animator, animate_for_ever);
	create(&pathfinder, pathfind_for_ever);
	TRACEMARK_FRAME();
	for (frame = 0; frame < FRAMES; frame++) {
		run_jobs();
		finish_jobs();
		TRACEMARK_FRAME();
	}
}

static void one_thread(void)
{
	run_frames(run_jobs);
}

static sem_t start, done;

static void *worker(void *unused)
{
	for (int i = 0; i < FRAMES; i++) {
		sem_wait(&start);
		run_jobs();
		sem_post(&done);
	}
	return NULL;
}

static void hand_to_worker(void)
{
	sem_post(&start);
	sem_wait(&done);
}

static void two_threads(void)
{
	pthread_t thread;

	sem_init(&start, 0, 0);
	sem_init(&done, 0, 0);
	check(pthread_create(&thread, NULL, worker, NULL) == 0);
	run_frames(hand_to_worker);
	pthread_join(thread, NULL);
}

/* The blocks begin before the window of a snapshot, and end inside it. */
static void finish_after_a_pause(void)
{
	for (int i = 0; frame == FRAMES - 1 && i < 70; i++) {
		TRACEMARK_BLOCK("pause");

		usleep(10000);
	}
	run_jobs();
}

static void snapshot(void)
{
	run_frames(finish_after_a_pause);
	tracemark_snapshot();
}

static void *switch_first(void *unused)
{
	TRACEMARK_FIBER_ENTER(2);
	return NULL;
}

static void muted(void)
{
	pthread_t thread;

	TRACEMARK_FIBER_ENTER(1);
	{
		TRACEMARK_BLOCK("job");

		tracemark_set_enabled(false);
		TRACEMARK_FIBER_LEAVE();
		tracemark_set_enabled(true);
		{
			TRACEMARK_BLOCK("schedule");
		}
		tracemark_set_enabled(false);
		check(pthread_create(&thread, NULL, switch_first, NULL) == 0);
		pthread_join(thread, NULL);
		TRACEMARK_FIBER_ENTER(1);
	}
	TRACEMARK_FIBER_LEAVE();
}

static void *mark_frame(void *unused)
{
	TRACEMARK_FIBER_ENTER(1);
	TRACEMARK_FRAME();
	TRACEMARK_FIBER_LEAVE();
	return NULL;
}

static void migrating_frame(void)
{
	pthread_t thread;

	mark_frame(NULL);
	usleep(SLOW_US);
	check(pthread_create(&thread, NULL, mark_frame, NULL) == 0);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		SCENARIO(one_thread), SCENARIO(two_threads),	 SCENARIO(snapshot),
		SCENARIO(muted),      SCENARIO(migrating_frame), { NULL, NULL }
	};

	marks_switches = argc < 3 || strcmp(argv[2], "unmarked") != 0;
	return run_scenario(scenarios, argv);
}
