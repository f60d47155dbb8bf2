// SPDX-License-Identifier: MIT
/*
 * A Wayland client presents by committing a surface to which it has attached a buffer. Requests
 * are inline functions, so they are seen where they enter libwayland-client.
 */
#include <string.h>

#include "lib/preload/frames/present.h"
#include "lib/preload/frames/wrap.h"

#define SURFACE_ATTACH 1
#define SURFACE_COMMIT 6
#define ARGUMENTS_MAX 20 /* libwayland's own limit */

struct wl_message {
	const char *name;
	const char *signature;
	const void *types;
};

struct wl_interface {
	const char *name;
	int version;
	int method_count;
	const struct wl_message *methods;
};

/* How libwayland's private structure begins. */
struct wl_proxy {
	const struct wl_interface *interface;
};

/* Every argument is an integer or a pointer, and so is passed in one word. */
static void copy_arguments(uintptr_t *words, const struct wl_proxy *proxy, uint32_t opcode,
			   va_list list)
{
	size_t count = 0;

	for (const char *type = proxy->interface->methods[opcode].signature; *type; type++)
		if (*type >= 'a' && *type <= 'z' && count < ARGUMENTS_MAX)
			words[count++] = va_arg(list, uintptr_t);
}

/* Returns whether the request is a present, which has then begun. */
static bool request_begin(struct present *present, const struct wl_proxy *proxy, uint32_t opcode,
			  const uintptr_t *words)
{
	uintptr_t window = (uintptr_t)proxy;

	if ((opcode != SURFACE_ATTACH && opcode != SURFACE_COMMIT) ||
	    strcmp(proxy->interface->name, "wl_surface") != 0)
		return false;
	if (opcode == SURFACE_ATTACH)
		window_set_attached(window, words[0]);
	if (opcode == SURFACE_ATTACH || !window_is_attached(window))
		return false;
	window_set_attached(window, false);
	present_begin(present, "wl_surface_commit");
	return true;
}

/* clang-format off */
#define REQUEST(call)								\
	struct present present;							\
	bool is_present = request_begin(&present, proxy, opcode, words);	\
										\
	call;									\
	if (is_present) {							\
		present_end(&present);						\
		present_mark_frame(&present, (uintptr_t)proxy);			\
	}

#define TAKE_ARGUMENTS_AFTER(last)			\
	uintptr_t words[ARGUMENTS_MAX] = { 0 };		\
	va_list list;					\
							\
	va_start(list, last);				\
	copy_arguments(words, proxy, opcode, list);	\
	va_end(list)

#define FIVE(w) (w)[0], (w)[1], (w)[2], (w)[3], (w)[4]
#define ALL_WORDS FIVE(words), FIVE(words + 5), FIVE(words + 10), FIVE(words + 15)

WRAP(void *, wl_proxy_marshal_flags,
     (struct wl_proxy *proxy, uint32_t opcode, void *interface, uint32_t version, uint32_t flags, ...),
     void *created;

     TAKE_ARGUMENTS_AFTER(flags);
     REQUEST(created = real(proxy, opcode, interface, version, flags, ALL_WORDS));
     return created);

/* Programs that were built with Wayland before 1.20 call this. */
WRAP(void, wl_proxy_marshal, (struct wl_proxy *proxy, uint32_t opcode, ...),
     TAKE_ARGUMENTS_AFTER(opcode);
     REQUEST(real(proxy, opcode, ALL_WORDS)));

/* Bindings for other languages call these two. */
WRAP(void *, wl_proxy_marshal_array_flags,
     (struct wl_proxy *proxy, uint32_t opcode, void *interface, uint32_t version, uint32_t flags,
      uintptr_t *words),
     void *created;

     REQUEST(created = real(proxy, opcode, interface, version, flags, words));
     return created);

WRAP(void, wl_proxy_marshal_array, (struct wl_proxy *proxy, uint32_t opcode, uintptr_t *words),
     REQUEST(real(proxy, opcode, words)));
/* clang-format on */
