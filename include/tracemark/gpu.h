/* SPDX-License-Identifier: MIT */
/*
 * GPU zones for any API with timestamp queries: what <tracemark/vulkan.h> and
 * <tracemark/opengl.h> are built on. A zone takes a slot, which stands for two
 * queries; the results are collected later and put on the trace's clock.
 */
#ifndef TRACEMARK_GPU_H
#define TRACEMARK_GPU_H

#include <tracemark.h>

/* <tracy/TracyC.h> includes that one without it. */
#ifndef TRACEMARK_NO_STDBOOL
#include <stdbool.h>
#endif

/* How many zones of one track may wait for their results. Further ones are dropped, and reported. */
#define TRACEMARK_GPU_SLOTS 4096u
#define TRACEMARK_GPU_NO_SLOT 0xffffffffu

#ifdef __cplusplus
extern "C" {
#endif

struct tracemark_gpu;

struct tracemark_gpu_source {
	size_t size; /* of this structure, which may grow */
	void *context; /* for the functions */
	double tick_ns;
	unsigned int valid_bits; /* of a timestamp */
	bool clock_stalls; /* reading the clock waits for the GPU, so it is done only at the start */
	bool needs_reset; /* a collected slot stays taken until tracemark_gpu_release() */

	bool (*read_clock)(void *context, uint64_t *ticks);

	/* Gives a slot's two timestamps if both are there. It must not wait. */
	bool (*read_zone)(void *context, uint32_t slot, uint64_t ticks[2]);

	/*
	 * Optional. Whether the clock has jumped or changed its rate since the last call.
	 * If so, the zones that were not yet collected are dropped, and counted as lost.
	 */
	bool (*was_disjoint)(void *context);
};

#ifndef TRACEMARK_DISABLE

/* The track is called "api queue". Returns NULL if memory is short or the clock cannot be read. */
TRACEMARK_API struct tracemark_gpu *tracemark_gpu_create(const char *api, const char *queue,
							 const struct tracemark_gpu_source *source);
TRACEMARK_API void tracemark_gpu_destroy(struct tracemark_gpu *gpu);

/* For a GPU clock that runs fast by so many parts per million, or slow if negative. */
TRACEMARK_API void tracemark_gpu_set_drift(struct tracemark_gpu *gpu, double ppm);

/*
 * Any thread may begin and end zones. The site must last until the zone is
 * collected. Returns TRACEMARK_GPU_NO_SLOT if the zone is not to be recorded.
 */
TRACEMARK_API uint32_t tracemark_gpu_begin(struct tracemark_gpu *gpu,
					   const struct tracemark_site *site, bool with_stack);
TRACEMARK_API void tracemark_gpu_end(struct tracemark_gpu *gpu, uint32_t slot);

/* Sends the zones that have ended and whose results are there; one thread at a time. */
TRACEMARK_API void tracemark_gpu_collect(struct tracemark_gpu *gpu);
TRACEMARK_API void tracemark_gpu_release(struct tracemark_gpu *gpu, uint32_t slot);

/* A zone to the end of the scope, with the begin and leave functions of one API. */
#define TRACEMARK_GPU_SCOPE_(n, name, type, leave, begin, ...) \
	TRACEMARK_GPU_OPEN_(n, name, type, leave, begin, __VA_ARGS__)
#define TRACEMARK_GPU_OPEN_(n, name, type, leave, begin, ...)                           \
	TRACEMARK_SITE_(tracemark_site_##n, "" name);                                   \
	__attribute__((__cleanup__(leave), __unused__)) const type tracemark_zone_##n = \
		begin(&tracemark_site_##n, __VA_ARGS__)

#endif /* TRACEMARK_DISABLE */

#ifdef __cplusplus
}
#endif

#endif
