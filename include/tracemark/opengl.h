/* SPDX-License-Identifier: MIT */
/*
 * Times OpenGL commands on the GPU: OpenGL 3.3, or OpenGL ES with EXT_disjoint_timer_query.
 *
 *	struct tracemark_gl *gl = TRACEMARK_GL_CREATE("main", eglGetProcAddress);
 *	{
 *		TRACEMARK_GL_ZONE(gl, "shadows");
 *		glDrawArrays(...);
 *	}
 *	TRACEMARK_GL_COLLECT(gl);	once a frame
 *	TRACEMARK_GL_DESTROY(gl);
 *
 * The context must be current for all of these. No OpenGL header or library is
 * needed, so any loader will do. Where timestamps cannot be had, CREATE gives
 * NULL, with which the other macros do nothing.
 */
#ifndef TRACEMARK_OPENGL_H
#define TRACEMARK_OPENGL_H

#include <tracemark/gpu.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tracemark_gl;

#ifndef TRACEMARK_DISABLE

/* get_proc_address is that of EGL, GLX, SDL, GLFW or the like. The track is "OpenGL name". */
#define TRACEMARK_GL_CREATE(name, get_proc_address) \
	tracemark_gl_create(name,                   \
			    (tracemark_gl_loader *)(tracemark_gl_function *)(get_proc_address))
#define TRACEMARK_GL_DESTROY(gl) tracemark_gl_destroy(gl)

/* Times the commands that are issued from here to the end of the scope. */
#define TRACEMARK_GL_ZONE(gl, name) TRACEMARK_GL_SCOPE_(gl, name, false)
#define TRACEMARK_GL_ZONE_STACK(gl, name) TRACEMARK_GL_SCOPE_(gl, name, true)

/* Records the zones that the GPU has finished, and never waits for it. */
#define TRACEMARK_GL_COLLECT(gl) tracemark_gl_collect(gl)

/* For a GPU clock that runs fast by so many parts per million, or slow if negative. */
#define TRACEMARK_GL_SET_DRIFT(gl, ppm) tracemark_gl_set_drift(gl, ppm)

typedef void tracemark_gl_function(void);
typedef tracemark_gl_function *tracemark_gl_loader(const char *name);

struct tracemark_gl_zone {
	struct tracemark_gl *gl; /* NULL if the zone is not recorded */
	uint32_t slot;
};

/* The functions behind the macros; begin and end also serve a zone that is not a scope. */
TRACEMARK_API struct tracemark_gl *tracemark_gl_create(const char *name, tracemark_gl_loader *load);
TRACEMARK_API void tracemark_gl_destroy(struct tracemark_gl *gl);
TRACEMARK_API struct tracemark_gl_zone tracemark_gl_begin(const struct tracemark_site *site,
							  struct tracemark_gl *gl, bool with_stack);
TRACEMARK_API void tracemark_gl_end(const struct tracemark_gl_zone *zone);
TRACEMARK_API void tracemark_gl_collect(struct tracemark_gl *gl);
TRACEMARK_API void tracemark_gl_set_drift(struct tracemark_gl *gl, double ppm);

#define TRACEMARK_GL_SCOPE_(gl, name, with_stack)                                           \
	TRACEMARK_GPU_SCOPE_(__COUNTER__, name, struct tracemark_gl_zone, tracemark_gl_end, \
			     tracemark_gl_begin, gl, with_stack)

#else /* TRACEMARK_DISABLE */

#define TRACEMARK_GL_CREATE(name, get_proc_address) \
	(TRACEMARK_UNUSED_(((void)(name), get_proc_address)), (struct tracemark_gl *)0)
#define TRACEMARK_GL_DESTROY(gl) TRACEMARK_UNUSED_(gl)
#define TRACEMARK_GL_ZONE(gl, name) TRACEMARK_UNUSED_SCOPE_(__COUNTER__, ((void)(gl), "" name))
#define TRACEMARK_GL_ZONE_STACK(gl, name) TRACEMARK_GL_ZONE(gl, name)
#define TRACEMARK_GL_COLLECT(gl) TRACEMARK_UNUSED_(gl)
#define TRACEMARK_GL_SET_DRIFT(gl, ppm) TRACEMARK_UNUSED_(((void)(gl), ppm))

#endif /* TRACEMARK_DISABLE */

#ifdef __cplusplus
}
#endif

#endif
