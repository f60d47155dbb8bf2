// SPDX-License-Identifier: MIT
/* OpenGL zones. The few entry points come from the program's loader, so we link no OpenGL. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tracemark/opengl.h>

#include "lib/instrument/instrument.h"

#define GL_VERSION 0x1f02
#define GL_EXTENSIONS 0x1f03
#define GL_QUERY_COUNTER_BITS 0x8864
#define GL_QUERY_RESULT 0x8866
#define GL_QUERY_RESULT_AVAILABLE 0x8867
#define GL_TIMESTAMP 0x8e28
#define GL_GPU_DISJOINT_EXT 0x8fbb

#define QUERY_COUNT (2 * TRACEMARK_GPU_SLOTS)

struct tracemark_gl {
	struct tracemark_gpu *gpu;
	void (*GenQueries)(int32_t count, uint32_t *queries);
	void (*DeleteQueries)(int32_t count, const uint32_t *queries);
	void (*QueryCounter)(uint32_t query, uint32_t target);
	void (*GetQueryiv)(uint32_t target, uint32_t name, int32_t *value);
	void (*GetQueryObjectui64v)(uint32_t query, uint32_t name, uint64_t *value);
	void (*GetInteger64v)(uint32_t name, uint64_t *value);
	void (*GetIntegerv)(uint32_t name, int32_t *value); /* only in OpenGL ES */
	uint32_t queries[QUERY_COUNT]; /* a begin and an end for each slot */
};

/*
 * What ends the names of the query functions, or NULL if there are none. A
 * loader returns something for any name, and a wrong guess would leave an error
 * for the program's next glGetError().
 */
static const char *timer_query_suffix(tracemark_gl_loader *load)
{
	const char *(*get_string)(uint32_t) = (const char *(*)(uint32_t))load("glGetString");
	const char *version = get_string ? get_string(GL_VERSION) : NULL;
	const char *extensions;

	if (!version)
		return NULL;
	if (strncmp(version, "OpenGL ES", strlen("OpenGL ES")) != 0)
		return strverscmp(version, "3.3") >= 0 ? "" : NULL;
	extensions = get_string(GL_EXTENSIONS);
	return extensions && strstr(extensions, "GL_EXT_disjoint_timer_query") ? "EXT" : NULL;
}

static tracemark_gl_function *function_named(tracemark_gl_loader *load, const char *name,
					     const char *suffix)
{
	char full[sizeof("glGetQueryObjectui64vEXT")];

	snprintf(full, sizeof(full), "gl%s%s", name, suffix);
	return load(full);
}

static bool load_functions(struct tracemark_gl *gl, tracemark_gl_loader *load)
{
	const char *suffix = timer_query_suffix(load);

#define LOAD(name, suffix) (gl->name = (typeof(gl->name))function_named(load, #name, suffix))
	return suffix && LOAD(GenQueries, suffix) && LOAD(DeleteQueries, suffix) &&
	       LOAD(QueryCounter, suffix) && LOAD(GetQueryiv, suffix) &&
	       LOAD(GetQueryObjectui64v, suffix) && LOAD(GetInteger64v, "") &&
	       (!*suffix || LOAD(GetIntegerv, ""));
#undef LOAD
}

static bool read_clock(void *context, uint64_t *ticks)
{
	struct tracemark_gl *gl = context;

	*ticks = 0;
	gl->GetInteger64v(GL_TIMESTAMP, ticks);
	return *ticks != 0;
}

static bool read_zone(void *context, uint32_t slot, uint64_t ticks[2])
{
	struct tracemark_gl *gl = context;
	const uint32_t *pair = &gl->queries[2 * slot];
	uint64_t available = 0;

	/* Queries of one kind finish in order. */
	gl->GetQueryObjectui64v(pair[1], GL_QUERY_RESULT_AVAILABLE, &available);
	if (!available)
		return false;
	gl->GetQueryObjectui64v(pair[0], GL_QUERY_RESULT, &ticks[0]);
	gl->GetQueryObjectui64v(pair[1], GL_QUERY_RESULT, &ticks[1]);
	return true;
}

/* Asking clears the flag. */
static bool was_disjoint(void *context)
{
	struct tracemark_gl *gl = context;
	int32_t disjoint = 0;

	if (gl->GetIntegerv)
		gl->GetIntegerv(GL_GPU_DISJOINT_EXT, &disjoint);
	return disjoint;
}

struct tracemark_gl *tracemark_gl_create(const char *name, tracemark_gl_loader *load)
{
	struct tracemark_gl *gl = calloc(1, sizeof(*gl));
	struct tracemark_gpu_source source = { .size = sizeof(source),
					       .context = gl,
					       .tick_ns = 1,
					       .read_clock = read_clock,
					       .read_zone = read_zone,
					       .was_disjoint = was_disjoint };
	int32_t bits = 0;

	if (gl && load_functions(gl, load)) {
		gl->GetQueryiv(GL_TIMESTAMP, GL_QUERY_COUNTER_BITS, &bits);
		source.valid_bits = (unsigned int)bits;
		gl->gpu = tracemark_gpu_create("OpenGL", name, &source);
	}
	if (!gl || !gl->gpu) {
		free(gl);
		return NULL;
	}
	gl->GenQueries(QUERY_COUNT, gl->queries);
	return gl;
}

void tracemark_gl_destroy(struct tracemark_gl *gl)
{
	if (!gl)
		return;
	tracemark_gpu_collect(gl->gpu);
	tracemark_gpu_destroy(gl->gpu);
	gl->DeleteQueries(QUERY_COUNT, gl->queries);
	free(gl);
}

__attribute__((noinline)) struct tracemark_gl_zone tracemark_gl_begin(
	const struct tracemark_site *site, struct tracemark_gl *gl, bool with_stack)
{
	uint32_t slot = TRACEMARK_GPU_NO_SLOT;

	if (gl && tracemark_enabled())
		slot = tracemark_gpu_begin_from(gl->gpu, site,
						with_stack ? __builtin_return_address(0) : NULL);
	if (slot == TRACEMARK_GPU_NO_SLOT)
		return (struct tracemark_gl_zone){ NULL, slot };
	gl->QueryCounter(gl->queries[2 * slot], GL_TIMESTAMP);
	return (struct tracemark_gl_zone){ gl, slot };
}

void tracemark_gl_end(const struct tracemark_gl_zone *zone)
{
	if (!zone->gl)
		return;
	zone->gl->QueryCounter(zone->gl->queries[2 * zone->slot + 1], GL_TIMESTAMP);
	tracemark_gpu_end(zone->gl->gpu, zone->slot);
}

void tracemark_gl_collect(struct tracemark_gl *gl)
{
	if (gl)
		tracemark_gpu_collect(gl->gpu);
}

void tracemark_gl_set_drift(struct tracemark_gl *gl, double ppm)
{
	if (gl)
		tracemark_gpu_set_drift(gl->gpu, ppm);
}
