/* SPDX-License-Identifier: MIT */
/* "record --frames": a block for each present, and then a frame mark in the set of its window. */
#ifndef TRACEMARK_LIB_PRELOAD_FRAMES_PRESENT_H
#define TRACEMARK_LIB_PRELOAD_FRAMES_PRESENT_H

#include <tracemark.h>

/* It must be on the stack of the function that presents. */
struct present {
	struct tracemark_site site;
	uint64_t token;
	bool is_nested; /* as is the Wayland commit in an eglSwapBuffers(): it leaves no marker */
};

void present_begin(struct present *present, const char *function);
void present_end(struct present *present);

/* After present_end(), for each window that was presented. Any handle but 0 can stand for one. */
void present_mark_frame(const struct present *present, uint64_t window);

/* Whether the thread's next Wayland commit of a window will show a buffer. */
void window_set_attached(uint64_t window, bool is_attached);
bool window_is_attached(uint64_t window);

#endif
