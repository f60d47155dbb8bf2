// SPDX-License-Identifier: MIT
/*
 * A pretended OpenGL ES driver, whose clock jumps by an hour in a disjoint event. One zone is
 * collected before that, two are under way, and one follows. Prints when the last one began.
 */
#include <stdio.h>
#include <string.h>
#include <time.h>

#include <tracemark/opengl.h>

#define GL_VERSION 0x1f02
#define GL_QUERY_RESULT_AVAILABLE 0x8867
#define GL_GPU_DISJOINT_EXT 0x8fbb
#define JUMP_NS 3600000000000ULL

static uint64_t offset_ns, results[2 * TRACEMARK_GPU_SLOTS];
static bool disjoint = true; /* from before the context was made */

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static const char *get_string(uint32_t name)
{
	return name == GL_VERSION ? "OpenGL ES 3.2" : "GL_EXT_disjoint_timer_query";
}

static void number_queries(int32_t count, uint32_t *queries)
{
	for (int32_t i = 0; i < count; i++)
		queries[i] = (uint32_t)i;
}

static void query_counter(uint32_t query, uint32_t target)
{
	results[query] = now_ns() + offset_ns;
}

static void get_counter_bits(uint32_t target, uint32_t name, int32_t *value)
{
	*value = 64;
}

static void get_result(uint32_t query, uint32_t name, uint64_t *value)
{
	*value = name == GL_QUERY_RESULT_AVAILABLE ? 1 : results[query];
}

static void get_timestamp(uint32_t name, uint64_t *value)
{
	*value = now_ns() + offset_ns;
}

static void get_integer(uint32_t name, int32_t *value)
{
	*value = name == GL_GPU_DISJOINT_EXT && disjoint;
	disjoint = false;
}

static tracemark_gl_function *load(const char *name)
{
	static const struct {
		const char *name;
		tracemark_gl_function *function;
	} functions[] = {
		{ "glGetString", (tracemark_gl_function *)get_string },
		{ "glGenQueriesEXT", (tracemark_gl_function *)number_queries },
		{ "glDeleteQueriesEXT", (tracemark_gl_function *)number_queries },
		{ "glQueryCounterEXT", (tracemark_gl_function *)query_counter },
		{ "glGetQueryivEXT", (tracemark_gl_function *)get_counter_bits },
		{ "glGetQueryObjectui64vEXT", (tracemark_gl_function *)get_result },
		{ "glGetInteger64v", (tracemark_gl_function *)get_timestamp },
		{ "glGetIntegerv", (tracemark_gl_function *)get_integer },
	};

	for (size_t i = 0; i < sizeof(functions) / sizeof(functions[0]); i++)
		if (!strcmp(name, functions[i].name))
			return functions[i].function;
	return NULL;
}

int main(void)
{
	struct tracemark_gl *gl = TRACEMARK_GL_CREATE("main", load);

	{
		TRACEMARK_GL_ZONE(gl, "before");
	}
	TRACEMARK_GL_COLLECT(gl);
	{
		TRACEMARK_GL_ZONE(gl, "still open");
		{
			TRACEMARK_GL_ZONE(gl, "across");
			offset_ns += JUMP_NS;
			disjoint = true;
		}
		TRACEMARK_GL_COLLECT(gl);
	}
	printf("%llu\n", (unsigned long long)now_ns());
	{
		TRACEMARK_GL_ZONE(gl, "after");
	}
	TRACEMARK_GL_DESTROY(gl);
	return 0;
}
