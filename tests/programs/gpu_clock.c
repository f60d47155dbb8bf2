// SPDX-License-Identifier: MIT
/*
 * A pretended GPU behind <tracemark/gpu.h>, with what software drivers lack: a
 * tick that is not a nanosecond, a counter that wraps, a clock that drifts, and
 * results that are late. Prints when its zones really began and ended.
 *
 *	gpu_clock DRIFT_PPM ZONES
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <tracemark/gpu.h>

#define TICK_NS 80.0
#define VALID_BITS 28 /* wraps every 21 s */
#define MASK ((1u << VALID_BITS) - 1)
#define TRUE_DRIFT_PPM 200000
#define ZONE_US 100000
/* The counter wraps in the middle of the first zone. */
#define FIRST_TICK (MASK - (uint64_t)(ZONE_US * 1e3 / 2 / TICK_NS))

static uint64_t epoch_ns, zone_ns[2];
static bool finished;

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static uint64_t ticks_at(uint64_t ns)
{
	return (FIRST_TICK +
		(uint64_t)((double)(ns - epoch_ns) * (1 + TRUE_DRIFT_PPM / 1e6) / TICK_NS)) &
	       MASK;
}

static bool read_clock(void *context, uint64_t *ticks)
{
	*ticks = ticks_at(now_ns());
	return true;
}

static bool read_zone(void *context, uint32_t slot, uint64_t ticks[2])
{
	ticks[0] = ticks_at(zone_ns[0]);
	ticks[1] = ticks_at(zone_ns[1]);
	return finished;
}

int main(int argc, char **argv)
{
	static const struct tracemark_site site = { "work" };
	const struct tracemark_gpu_source source = { .size = sizeof(source),
						     .tick_ns = TICK_NS,
						     .valid_bits = VALID_BITS,
						     .clock_stalls = true,
						     .read_clock = read_clock,
						     .read_zone = read_zone };
	struct tracemark_gpu *gpu;

	epoch_ns = now_ns();
	gpu = tracemark_gpu_create("Pretend", "queue", &source);
	tracemark_gpu_set_drift(gpu, strtod(argv[1], NULL));

	for (long zones = strtol(argv[2], NULL, 10); zones; zones--)
		tracemark_gpu_end(gpu, tracemark_gpu_begin(gpu, &site, false));
	zone_ns[0] = now_ns();
	usleep(ZONE_US);
	tracemark_gpu_collect(gpu);
	zone_ns[1] = now_ns();
	finished = true;
	tracemark_gpu_collect(gpu);
	tracemark_gpu_collect(gpu);
	tracemark_gpu_destroy(gpu);
	printf("%llu %llu\n", (unsigned long long)zone_ns[0], (unsigned long long)zone_ns[1]);
	return 0;
}
