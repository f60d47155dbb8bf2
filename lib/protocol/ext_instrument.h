/* SPDX-License-Identifier: MIT */
/*
 * The extension records for functions, memory, locks, call stacks, GPU zones and names.
 * All permanent.
 */
#ifndef TRACEMARK_LIB_PROTOCOL_EXT_INSTRUMENT_H
#define TRACEMARK_LIB_PROTOCOL_EXT_INSTRUMENT_H

#include <tracemark.h>

#include "lib/protocol/ext_record.h"

/* Each comment lists the words. Times are nanoseconds of CLOCK_MONOTONIC. */
enum tracemark_ext_instrument {
	/* id, file size, modification time; the text is the path */
	TRACEMARK_EXT_OBJECT = TRACEMARK_EXT_INSTRUMENT,
	TRACEMARK_EXT_CALL, /* location of the function */
	TRACEMARK_EXT_RETURN, /* the same */
	TRACEMARK_EXT_WHOLE_CALL, /* start, end, now, location of the function */
	TRACEMARK_EXT_STACK, /* a stack, for the block that the thread begins next */
	TRACEMARK_EXT_ALLOC, /* address, heap, size, perhaps a stack */
	TRACEMARK_EXT_FREE, /* address, heap */
	/* address, operation; perhaps the lock's location, or else 0 and a return address's */
	TRACEMARK_EXT_LOCK,
	TRACEMARK_EXT_GPU_ZONE, /* start, end, now, perhaps a stack; the text is the track */
	TRACEMARK_EXT_GPU_DROPPED, /* count, cause; none in the first release */
	TRACEMARK_EXT_THREAD_NAME, /* these three have only a text */
	TRACEMARK_EXT_FRAME_LABEL,
	TRACEMARK_EXT_ANNOTATE,
	TRACEMARK_EXT_GPUVIS, /* only a text, in gpuvis's dialect */
	TRACEMARK_EXT_HOT_CALLS, /* start, end, now, count */
	/* time, now, kind, and its words: a call, stack or annotation that --min-duration held */
	TRACEMARK_EXT_LATE,
	TRACEMARK_EXT_INSTRUMENT_LAST = TRACEMARK_EXT_LATE,
};

/* How many words come before those that are optional. */
#define TRACEMARK_OBJECT_WORDS 3
#define TRACEMARK_ALLOC_WORDS 3
#define TRACEMARK_FREE_WORDS 2
#define TRACEMARK_LOCK_WORDS 2
#define TRACEMARK_LATE_WORDS 3
#define TRACEMARK_SPAN_WORDS 3 /* start, end, now */
#define TRACEMARK_DROPPED_WORDS 2

enum tracemark_drop_cause {
	TRACEMARK_DROP_NO_QUERY,
	TRACEMARK_DROP_DISJOINT,
	TRACEMARK_DROP_BAD_RESULT,
	TRACEMARK_DROP_CAUSES
};

/* A stack is the locations of return addresses, innermost first: as many as fit in a marker. */
#define TRACEMARK_STACK_DEPTH 40

#define TRACEMARK_HEAP_MALLOC 0
#define TRACEMARK_HEAP_CUSTOM 1
/* As the address of a free: a new program starts in this process. */
#define TRACEMARK_FREE_EVERYTHING 0
/* As the size of an allocation: a realloc() failed, so the last free did not happen. */
#define TRACEMARK_SIZE_KEPT UINT64_MAX

/* These follow enum tracemark_lock_op: a condition wait lets go of its mutex, and takes it back. */
#define TRACEMARK_OP_COND_WAIT 5
#define TRACEMARK_OP_COND_WOKEN 6

/*
 * A location is the id of an executable or library, and an address as its file
 * gives it; 0 is unknown. It means the same in every process, whatever was
 * loaded where. A thread sends TRACEMARK_EXT_OBJECT before it first uses an id.
 */
static inline uint64_t tracemark_location(uint32_t object, uint32_t address)
{
	return (uint64_t)object << 32 | address;
}

static inline uint32_t tracemark_location_object(uint64_t location)
{
	return (uint32_t)(location >> 32);
}

static inline uint32_t tracemark_location_address(uint64_t location)
{
	return (uint32_t)location;
}

/* How the recorder sets up the function hooks. */
#define TRACEMARK_ENV_FUNCTION_DEPTH "TRACEMARK_FUNCTION_DEPTH"
#define TRACEMARK_ENV_FUNCTION_MIN_NS "TRACEMARK_FUNCTION_MIN_NS"
#define TRACEMARK_ENV_FUNCTION_DENY_LIST "TRACEMARK_FUNCTION_MUTES"
#define TRACEMARK_ENV_STACKS "TRACEMARK_STACKS"

/*
 * Only the recorder knows functions by name. It lists those that it is told to
 * leave out in a file of locations, so that the program can stop sending them.
 */
#define TRACEMARK_DENY_LIST_BITS 16
#define TRACEMARK_DENY_LIST_BYTES (sizeof(uint64_t) << TRACEMARK_DENY_LIST_BITS)

static inline uint32_t tracemark_deny_list_slot(uint64_t location)
{
	return (uint32_t)(location * 0x9e3779b97f4a7c15ULL >> (64 - TRACEMARK_DENY_LIST_BITS));
}

#endif
