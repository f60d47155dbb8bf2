// SPDX-License-Identifier: MIT
/* The presents of GLX and EGL, and the functions that look them up. */
#include "lib/preload/frames/present.h"
#include "lib/preload/frames/wrap.h"

/* clang-format off */
#define WRAP_SWAP(type, name, parameters, arguments)	\
	WRAP(type, name, parameters,			\
	     struct present present;			\
	     type result;				\
							\
	     present_begin(&present, #name);		\
	     result = real arguments;			\
	     end_swap(&present, (uintptr_t)window);	\
	     return result)

#define WRAP_LOOKUP(name) \
	WRAP(void *, name, (const char *wanted), return wrap_if_wanted(wanted, real(wanted)))

static void end_swap(struct present *present, uintptr_t window)
{
	present_end(present);
	present_mark_frame(present, window);
}

WRAP(void, glXSwapBuffers, (void *display, unsigned long window),
     struct present present;

     present_begin(&present, "glXSwapBuffers");
     real(display, window);
     end_swap(&present, window));

WRAP_SWAP(int64_t, glXSwapBuffersMscOML,
	  (void *display, unsigned long window, int64_t target, int64_t divisor, int64_t remainder),
	  (display, window, target, divisor, remainder));
WRAP_SWAP(unsigned int, eglSwapBuffers, (void *display, void *window), (display, window));
WRAP_SWAP(unsigned int, eglSwapBuffersWithDamageEXT,
	  (void *display, void *window, const int32_t *rectangles, int32_t count),
	  (display, window, rectangles, count));
WRAP_SWAP(unsigned int, eglSwapBuffersWithDamageKHR,
	  (void *display, void *window, const int32_t *rectangles, int32_t count),
	  (display, window, rectangles, count));

WRAP_LOOKUP(glXGetProcAddress);
WRAP_LOOKUP(glXGetProcAddressARB);
WRAP_LOOKUP(eglGetProcAddress);
/* clang-format on */
