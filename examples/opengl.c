// SPDX-License-Identifier: MIT
/*
 * GPU zones with OpenGL, and no window. Link with -lEGL -lGL.
 *
 *	opengl [FRAMES [es]]		"es" uses OpenGL ES
 */
#define EGL_NO_X11
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <stdio.h>
#include <stdlib.h>

#include <tracemark/opengl.h>

#define SIDE 512

static bool open_context(bool es)
{
	static const EGLint version[] = { EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE };
	EGLDisplay display =
		eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
	EGLContext context;

	if (!eglInitialize(display, NULL, NULL) ||
	    !eglBindAPI(es ? EGL_OPENGL_ES_API : EGL_OPENGL_API))
		return false;
	context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
	return context && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context);
}

static void make_target(void)
{
	GLuint framebuffer, colour;

	glGenRenderbuffers(1, &colour);
	glBindRenderbuffer(GL_RENDERBUFFER, colour);
	glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, SIDE, SIDE);
	glGenFramebuffers(1, &framebuffer);
	glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
	glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, colour);
}

static void clear(struct tracemark_gl *zones)
{
	TRACEMARK_GL_ZONE_STACK(zones, "clear");

	glClear(GL_COLOR_BUFFER_BIT);
}

static void submit_and_wait(struct tracemark_gl *zones)
{
	TRACEMARK_FUNC();

	clear(zones);
	glFinish();
}

int main(int argc, char **argv)
{
	long frames = argc > 1 ? strtol(argv[1], NULL, 10) : 10;
	struct tracemark_gl *zones;

	if (!open_context(argc > 2)) {
		fprintf(stderr, "no OpenGL context: EGL error %#x\n", (unsigned int)eglGetError());
		return 1;
	}
	make_target();
	zones = TRACEMARK_GL_CREATE("main", eglGetProcAddress);

	while (frames-- > 0) {
		submit_and_wait(zones);
		TRACEMARK_GL_COLLECT(zones);
	}

	TRACEMARK_GL_DESTROY(zones);
	return glGetError() != GL_NO_ERROR;
}
