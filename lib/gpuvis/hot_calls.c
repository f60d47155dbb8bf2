// SPDX-License-Identifier: MIT
/* GPUVIS_COUNT_HOT_FUNC_CALLS(): a burst of calls to one function is sent as one span. */
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include <tracemark/gpuvis.h>

#include "lib/instrument/instrument.h"

#define BURST_GAP_NS 3000000
#define BURSTS_MAX 32
#define NAME_BYTES 96

struct burst {
	const char *function; /* only compared: its library may be gone before the burst is sent */
	uint64_t first_ns, last_ns, count;
	char name[NAME_BYTES];
};

#define BURSTS_BYTES (BURSTS_MAX * sizeof(struct burst))

static __thread struct burst *bursts;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t bursts_key;
static bool has_key;

static void burst_send(struct burst *burst)
{
	const struct tracemark_site site = { burst->name };
	const uint64_t words[] = { burst->first_ns, burst->last_ns, clock_ns(CLOCK_MONOTONIC),
				   burst->count };

	if (burst->count)
		tracemark_probe(TRACEMARK_EXT_HOT_CALLS, &site, words, TRACEMARK_COUNT_OF(words),
				NULL, 0);
	burst->count = 0;
}

void tracemark_gpuvis_flush(void)
{
	for (size_t i = 0; bursts && i < BURSTS_MAX; i++)
		burst_send(&bursts[i]);
}

static void thread_stop(void *memory)
{
	tracemark_gpuvis_flush();
	bursts = NULL;
	munmap(memory, BURSTS_BYTES);
}

/* Those calls are the parent's to send. */
static void forget_bursts(void)
{
	if (bursts)
		memset(bursts, 0, BURSTS_BYTES);
}

static void process_start(void)
{
	has_key = pthread_key_create(&bursts_key, thread_stop) == 0;
	pthread_atfork(NULL, NULL, forget_bursts);
}

/* The key goes too, for we may be part of a plug-in that is being unloaded. */
__attribute__((destructor)) static void process_stop(void)
{
	if (bursts)
		thread_stop(bursts);
	if (has_key)
		pthread_key_delete(bursts_key);
}

static bool thread_start(void)
{
	int saved_errno = errno;
	void *memory = mmap(NULL, BURSTS_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	pthread_once(&once, process_start);
	if (memory != MAP_FAILED) {
		bursts = memory;
		if (has_key)
			pthread_setspecific(bursts_key, memory);
	}
	errno = saved_errno;
	return bursts != NULL;
}

/* The function's own, or else the one that was used longest ago. */
static struct burst *burst_of(const char *function)
{
	struct burst *oldest = bursts;

	for (struct burst *burst = bursts; burst < bursts + BURSTS_MAX; burst++) {
		if (burst->function == function)
			return burst;
		if (burst->last_ns < oldest->last_ns)
			oldest = burst;
	}
	return oldest;
}

void tracemark_gpuvis_count_call(const char *function)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct burst *burst;

	if (!bursts && !thread_start())
		return;
	burst = burst_of(function);
	if (burst->function != function || now_ns - burst->last_ns >= BURST_GAP_NS)
		burst_send(burst);
	if (!burst->count++) {
		burst->function = function;
		burst->first_ns = now_ns;
		strncpy(burst->name, function, NAME_BYTES - 1);
	}
	burst->last_ns = now_ns;
}
