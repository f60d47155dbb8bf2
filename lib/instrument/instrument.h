/* SPDX-License-Identifier: MIT */
/* What the instrumentation, the GPU zones and the hooks in lib/preload/ share. All of it keeps errno. */
#ifndef TRACEMARK_LIB_INSTRUMENT_INSTRUMENT_H
#define TRACEMARK_LIB_INSTRUMENT_INSTRUMENT_H

#include <stdarg.h>

#include "lib/core/emit.h"
#include "lib/protocol/clock.h"
#include "lib/protocol/ext_instrument.h"

#define TRACEMARK_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* An executable or a library, where it is loaded. It never changes, and outlives an unloading. */
struct tracemark_object {
	uintptr_t start, size;
	uintptr_t bias; /* added to the addresses in the file */
	uint64_t fingerprint;
	uint64_t file_size, file_time_ns;
	const char *path;
	uint32_t id;
	bool ready;
};

/* The object that holds address, which the recorder has been told of; or NULL. */
const struct tracemark_object *tracemark_object_at(uintptr_t address);

static inline bool tracemark_object_holds(const struct tracemark_object *object, uintptr_t address)
{
	return object && address - object->start < object->size;
}

/* 0 if object is NULL. */
static inline uint64_t tracemark_object_locate(const struct tracemark_object *object,
					       uintptr_t address)
{
	uint64_t in_file = object ? address - object->bias : UINT64_MAX;

	return in_file > UINT32_MAX ? 0 : tracemark_location(object->id, (uint32_t)in_file);
}

/* Writes up to TRACEMARK_STACK_DEPTH locations, from the return address caller outwards. */
size_t tracemark_stack_capture(uint64_t *locations, void *caller);

/* The return address of the call that entered the object of caller, or else caller itself. */
void *tracemark_stack_entry(void *caller);

/* Whether the recorder asked for the stack of every allocation. */
bool tracemark_stacks_wanted(void);

/* caller is where the stack starts, or NULL for no stack. */
void tracemark_send_alloc(const struct tracemark_site *site, uint64_t heap, uintptr_t address,
			  uint64_t size, void *caller);
void tracemark_send_free(const struct tracemark_site *site, uint64_t heap, uintptr_t address);

/* tracemark_gpu_begin(), with a stack that starts at caller unless that is NULL. */
struct tracemark_gpu;
uint32_t tracemark_gpu_begin_from(struct tracemark_gpu *gpu, const struct tracemark_site *site,
				  void *caller);

/* Like vsnprintf(), but returns the length of what fitted. */
size_t tracemark_format_text(char *text, size_t size, const char *format, va_list args)
	TRACEMARK_PRINTF(3, 0);

/* For a thread that has just joined a recording: sends the name that it chose earlier. */
void tracemark_thread_name_resend(void);

#endif
