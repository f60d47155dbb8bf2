// SPDX-License-Identifier: MIT
/* Counts costs from one edge of a block to the next, leaving out the markers themselves. */
#include "lib/costs/costs.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#pragma weak tracemark_shared_cost_edges

enum thread_phase { THREAD_NEW, THREAD_COUNTING, THREAD_GAVE_UP };

const struct tracemark_cost_edges *tracemark_cost_edges;

static const struct tracemark_cost_source *source;
static pthread_key_t exit_key;

static __thread unsigned char phase;
/* Above 1 in a signal handler that interrupted a marker, whose edges then go uncounted. */
static __thread volatile unsigned int depth;

static void step(int (*action)(void))
{
	int saved_errno = errno;
	int ret = phase == THREAD_GAVE_UP ? 0 : action();

	if (ret < 0) {
		phase = THREAD_GAVE_UP;
		tracemark_probe_word(TRACEMARK_EXT_UNCOUNTED, (uint64_t)-ret);
	}
	errno = saved_errno;
}

static void before_edge(void)
{
	if (depth++)
		return;
	step(source->stop);
	if (phase == THREAD_NEW) {
		phase = THREAD_COUNTING;
		pthread_setspecific(exit_key, &exit_key);
	}
}

static void after_edge(void)
{
	if (depth == 1)
		step(source->resume);
	depth--;
}

/* Blocks that exit() or pthread_exit() left open still get their last interval. */
__attribute__((destructor)) static void send_remainder(void)
{
	if (phase != THREAD_COUNTING || !tracemark_enabled())
		return;
	before_edge();
	after_edge();
}

static void on_thread_exit(void *unused)
{
	send_remainder();
	phase = THREAD_GAVE_UP;
	if (source->thread_ended)
		source->thread_ended();
}

static void on_fork_in_child(void)
{
	int saved_errno = errno;

	source->forked();
	phase = THREAD_NEW;
	errno = saved_errno;
}

static bool start_counting(void)
{
	const struct tracemark_cost_source *sources[] = { &tracemark_costs_perf,
							  &tracemark_costs_sim };
	const char *setting = secure_getenv(TRACEMARK_COSTS_VARIABLE);

	for (size_t i = 0; setting && i < sizeof(sources) / sizeof(sources[0]); i++) {
		size_t length = strlen(sources[i]->prefix);

		if (strncmp(setting, sources[i]->prefix, length) != 0 ||
		    !sources[i]->configure(setting + length))
			continue;
		source = sources[i];
		return !pthread_key_create(&exit_key, on_thread_exit) &&
		       !pthread_atfork(NULL, NULL, on_fork_in_child);
	}
	return false;
}

bool tracemark_costs_init(void)
{
	static const struct tracemark_cost_edges own = { before_edge, after_edge };

	if (tracemark_shared_cost_edges)
		tracemark_cost_edges = tracemark_shared_cost_edges();
	if (!tracemark_cost_edges && start_counting())
		tracemark_cost_edges = &own;
	return tracemark_cost_edges != NULL;
}

void tracemark_costs_before(void)
{
	tracemark_cost_edges->before();
}

void tracemark_costs_after(void)
{
	tracemark_cost_edges->after();
}

void tracemark_costs_forked(void)
{
	if (source)
		on_fork_in_child();
}

/* A thread that ends later must not be sent to code that has gone. */
void tracemark_costs_release(void)
{
	if (!source || !tracemark_cost_edges)
		return;
	pthread_key_delete(exit_key);
	if (source->thread_ended)
		source->thread_ended();
}
