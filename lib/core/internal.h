/* SPDX-License-Identifier: MIT */
/* What the library's core and its two transports share. Other files need only emit.h. */
#ifndef TRACEMARK_LIB_CORE_INTERNAL_H
#define TRACEMARK_LIB_CORE_INTERNAL_H

#include <stdarg.h>
#include <sys/types.h>

#include "lib/core/emit.h"
#include "lib/core/wiped.h"
#include "lib/protocol/handshake.h"
#include "lib/protocol/shm_layout.h"
#include "lib/protocol/utf8_truncate.h"

#pragma GCC visibility push(hidden)

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
#define min(a, b) ((a) < (b) ? (a) : (b))

#define load_relaxed(pointer) __atomic_load_n(pointer, __ATOMIC_RELAXED)
#define load_acquire(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define store_relaxed(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELAXED)
#define store_release(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)
#define add_relaxed(pointer, value) __atomic_fetch_add(pointer, value, __ATOMIC_RELAXED)
#define compare_swap(pointer, expected, value)                                         \
	__atomic_compare_exchange_n(pointer, expected, value, false, __ATOMIC_ACQ_REL, \
				    __ATOMIC_ACQUIRE)

/* Orders what a signal handler on this thread can see; it costs no instruction. */
#define signal_fence() __atomic_signal_fence(__ATOMIC_SEQ_CST)

enum transport {
	TRANSPORT_UNDECIDED,
	TRANSPORT_DECIDING,
	TRANSPORT_NONE,
	TRANSPORT_MARKER,
	TRANSPORT_SHM, /* also while idle, waiting for a recorder to attach */
};

/* Set at start-up and in the child of a fork, when there is one thread. */
struct process {
	enum transport transport;
	pid_t pid;
	bool counts_costs;
	uint64_t min_duration_ns; /* 0 unless the process is to filter: see min_duration.h */
	char recorder[SHM_SOCKET_BYTES]; /* its socket; empty unless it launched us */
	struct loss_socket loss_socket; /* zeroed if the recorder has none */
	struct loss_counts *losses; /* NULL if nobody would read them */
};

extern struct process tracemark_process;

/* See wiped.h. */
struct wiped_state {
	PAGE_PADDING(before);
	uint32_t generation; /* of forks, from 1: a child does not end its parent's blocks */
	bool words_are_quick; /* tracemark_probe_word() need not filter */
	PAGE_PADDING(after);
};

extern struct wiped_state tracemark_wiped;

void tracemark_recover_from_fork(void);

/* For the slow way of every marker, once the library has started. It keeps errno. */
static inline void notice_fork(void)
{
	if (unlikely(!load_acquire(&tracemark_wiped.generation)))
		tracemark_recover_from_fork();
}

/* A block's token is the generation, then the site's id in the segment, or 0. */
static inline uint64_t token_for(uint32_t site_id)
{
	return (uint64_t)load_relaxed(&tracemark_wiped.generation) << 32 | site_id;
}

/* One marker on its way to a transport. */
struct mark {
	enum shm_record_kind kind;
	unsigned int ext; /* its kind and flags */
	const struct tracemark_site *site;
	const uint64_t *words;
	size_t count;
	const char *text; /* or NULL */
	size_t length;
	va_list *arguments; /* for the site's name as a format, in place of a text */
	int saved_errno; /* for %m */
	bool is_wait; /* for the description of a begin's site, if that is new */
	uint32_t site_id; /* set by the segment, or given to it by the end of a block */
};

/* Past the gate, the cost counters and the filter. It may change errno. */
bool tracemark_transport_write(struct mark *mark);

void tracemark_start(void); /* harmless to repeat */
void tracemark_stop(void); /* for good */

/* Counts one marker that had nowhere to go. */
void tracemark_lose(enum loss_cause cause);

#pragma GCC visibility pop

#endif
