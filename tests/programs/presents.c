// SPDX-License-Identifier: MIT
/*
 * Presents for "record --frames", by a program that links no EGL. The first argument names a
 * scenario, and the second is a library for it. The exit status is 0 if all was as without the hooks.
 */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>

#include <tracemark.h>

#include "scenarios.h"

#define PRESENTS 10
#define EGL(function) ((typeof(function) *)dlsym(egl, #function))

typedef typeof(eglSwapBuffers) swap_fn;

static void *egl;
static EGLDisplay display;
static EGLConfig config;

struct view {
	EGLSurface surface;
	EGLContext context;
};

static void open_display(void)
{
	static const EGLint wanted[] = { EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE,
					 EGL_OPENGL_ES2_BIT, EGL_NONE };
	EGLint count = 0;

	egl = dlopen("libEGL.so.1", RTLD_NOW | RTLD_LOCAL);
	assert(egl);
	display = EGL(eglGetPlatformDisplay)(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
	EGL(eglInitialize)(display, NULL, NULL);
	EGL(eglChooseConfig)(display, wanted, &config, 1, &count);
	assert(count == 1);
}

static struct view view_open(void)
{
	static const EGLint version[] = { EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE };

	return (struct view){ EGL(eglCreatePbufferSurface)(display, config, NULL),
			      EGL(eglCreateContext)(display, config, NULL, version) };
}

static void present(swap_fn *swap, struct view view)
{
	EGLBoolean done = EGL(eglMakeCurrent)(display, view.surface, view.surface, view.context) &&
			  swap(display, view.surface);

	assert(done);
}

static void *present_all(void *swap)
{
	struct view view = view_open();

	for (int i = 0; i < PRESENTS; i++)
		present(swap, view);
	return NULL;
}

static void by_dlsym(void)
{
	present_all(EGL(eglSwapBuffers));
}

static void by_get_proc_address(void)
{
	present_all(EGL(eglGetProcAddress)("eglSwapBuffers"));
}

static void by_global_lookup(void)
{
	void *global = dlopen("libEGL.so.1", RTLD_NOW | RTLD_GLOBAL);

	assert(global);
	present_all(dlsym(RTLD_DEFAULT, "eglSwapBuffers"));
}

static void by_plugin(void)
{
	present_all(dlsym(dlopen(scenario_arguments[0], RTLD_NOW | RTLD_LOCAL), "plugin_swap"));
}

/* The library has an eglSwapBuffers() of its own, which looks up the system's. */
static void by_own_egl(void)
{
	present_all(dlsym(dlopen(scenario_arguments[0], RTLD_NOW | RTLD_LOCAL), "eglSwapBuffers"));
}

static void two_windows(void)
{
	struct view views[] = { view_open(), view_open() };

	for (int i = 0; i < 2 * PRESENTS; i++)
		present(EGL(eglSwapBuffers), views[i % 2]);
}

static void two_threads(void)
{
	pthread_t other;

	pthread_create(&other, NULL, present_all, EGL(eglSwapBuffers));
	by_dlsym();
	pthread_join(other, NULL);
}

static void own_marks(void)
{
	struct view view = view_open();

	for (int i = 0; i < PRESENTS; i++) {
		present(EGL(eglSwapBuffers), view);
		TRACEMARK_FRAME();
	}
}

static void failure(void)
{
	EGLBoolean done = EGL(eglSwapBuffers)(display, EGL_NO_SURFACE);
	EGLint error = EGL(eglGetError)();

	assert(!done && error == EGL_BAD_SURFACE);
}

static const struct scenario scenarios[] = {
	{ "dlsym", by_dlsym },		{ "get-proc-address", by_get_proc_address },
	{ "global", by_global_lookup }, { "plugin", by_plugin },
	{ "own-egl", by_own_egl },	{ "two-windows", two_windows },
	{ "two-threads", two_threads }, { "own-marks", own_marks },
	{ "failure", failure },		{ NULL, NULL },
};

int main(int argc, char **argv)
{
	open_display();
	return run_scenario(scenarios, argv);
}
