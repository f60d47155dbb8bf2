// SPDX-License-Identifier: MIT
#include "lib/preload/frames/present.h"

#include <stdio.h>

#include "lib/protocol/present_set.h"

#define WINDOWS_MAX 16

struct known_window {
	uint64_t handle;
	uint64_t last_use;
	bool is_attached;
};

/* Frames belong to a thread, so each thread numbers its own windows. */
static __thread struct known_window windows[WINDOWS_MAX];
static __thread uint64_t uses;

/* An address and no count, since an X error handler may longjmp() out of a present. */
static __thread uintptr_t outermost;

static struct known_window *window_find(uint64_t handle)
{
	for (size_t i = 0; i < WINDOWS_MAX; i++)
		if (windows[i].handle == handle)
			return &windows[i];
	return NULL;
}

static struct known_window *window_replace_oldest(uint64_t handle)
{
	struct known_window *oldest = windows;

	for (size_t i = 1; i < WINDOWS_MAX; i++)
		if (windows[i].last_use < oldest->last_use)
			oldest = &windows[i];
	*oldest = (struct known_window){ .handle = handle };
	return oldest;
}

static struct known_window *window_use(uint64_t handle)
{
	struct known_window *window = window_find(handle) ?: window_replace_oldest(handle);

	window->last_use = ++uses;
	return window;
}

static bool is_presenting(void)
{
	return (uintptr_t)__builtin_frame_address(0) < outermost;
}

void window_set_attached(uint64_t window, bool is_attached)
{
	if (!is_presenting() && (is_attached || window_find(window)))
		window_use(window)->is_attached = is_attached;
}

bool window_is_attached(uint64_t window)
{
	const struct known_window *known = window_find(window);

	return known && known->is_attached;
}

void present_begin(struct present *present, const char *function)
{
	*present = (struct present){ { function }, .is_nested = (uintptr_t)present < outermost };
	if (present->is_nested)
		return;
	outermost = (uintptr_t)present;
	present->token = tracemark_begin(&present->site);
}

void present_end(struct present *present)
{
	if (present->is_nested)
		return;
	outermost = 0;
	if (present->token)
		tracemark_leave(&present->site, present->token);
}

void present_mark_frame(const struct present *present, uint64_t window)
{
	char set[sizeof(TRACEMARK_PRESENT_SET " 2147483647")] = TRACEMARK_PRESENT_SET;
	int number;

	if (present->is_nested || !window)
		return;
	number = (int)(window_use(window) - windows) + 1;
	if (number > 1)
		snprintf(set, sizeof(set), TRACEMARK_PRESENT_SET " %d", number);
	tracemark_frame_named(&(struct tracemark_site){ set });
}
