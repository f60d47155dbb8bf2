/* SPDX-License-Identifier: MIT */
/* Deciding where markers go: at start-up, and again in the child of a fork. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/core/handshake.h"
#include "lib/core/min_duration.h"
#include "lib/core/sites.h"
#include "lib/shm/segment.h"
#include "lib/shm/thread_buffer.h"
#include "lib/trace_marker/file.h"
#include "lib/trace_marker/top_level.h"
#include "lib/trace_marker/write.h"

struct process tracemark_process = { .generation = 1 };

/* The gate starts open, so that a marker that precedes our constructor starts the library. */
static const uint32_t gate_undecided = UINT32_MAX, gate_open = 1, gate_closed = 0;
const uint32_t *tracemark_gate = &gate_undecided;

static const uint32_t *unmuted_gate = &gate_undecided;
static bool muted;

/* Repeats until it is sure that it did not undo the work of another thread. */
static void publish_gate(void)
{
	const uint32_t *published = NULL;

	for (;;) {
		const uint32_t *wanted = __atomic_load_n(&unmuted_gate, __ATOMIC_SEQ_CST);

		if (__atomic_load_n(&muted, __ATOMIC_SEQ_CST))
			wanted = &gate_closed;
		if (wanted == published)
			return;
		__atomic_store_n(&tracemark_gate, wanted, __ATOMIC_SEQ_CST);
		published = wanted;
	}
}

void tracemark_set_enabled(bool enabled)
{
	__atomic_store_n(&muted, !enabled, __ATOMIC_SEQ_CST);
	publish_gate();
}

static void use_transport(enum transport transport, const uint32_t *gate)
{
	store_release(&tracemark_process.transport, gate ? transport : TRANSPORT_NONE);
	__atomic_store_n(&unmuted_gate, gate ? gate : &gate_closed, __ATOMIC_SEQ_CST);
	publish_gate();
}

void tracemark_stop(void)
{
	use_transport(TRANSPORT_NONE, NULL);
}

/* Returns the gate, or NULL if the recorder has gone or its segment is of no use. */
static const uint32_t *join_recorder(enum transport *transport)
{
	struct handshake handshake;
	int fd = tracemark_recorder_join(tracemark_process.recorder, &handshake);

	if (fd < 0)
		return NULL;
	tracemark_process.min_duration_ns = handshake.min_duration_ns;
	if (handshake.kind != HANDSHAKE_TRACE_MARKER) {
		*transport = TRANSPORT_SHM;
		return tracemark_shm_adopt(fd);
	}
	tracemark_marker_open(fd);
	*transport = TRANSPORT_MARKER;
	return &gate_open;
}

static void forget_recorder(void)
{
	tracemark_process.recorder[0] = '\0';
	tracemark_process.min_duration_ns = 0;
}

static bool use_recorder(const char *socket_path)
{
	enum transport transport;
	const uint32_t *gate;

	if (!socket_path || strlen(socket_path) >= sizeof(tracemark_process.recorder))
		return false;
	memcpy(tracemark_process.recorder, socket_path, strlen(socket_path) + 1);
	gate = join_recorder(&transport);
	if (!gate) {
		forget_recorder();
		return false;
	}
	tracemark_process.counts_costs = tracemark_costs_init();
	use_transport(transport, gate);
	return true;
}

static bool use_top_level(bool asked)
{
	/* A set-user-ID program's markers may hold secrets, and its caller may read traces. */
	int fd = getauxval(AT_SECURE) ? -EPERM : tracemark_top_level_open(!asked);

	if (fd < 0)
		return false;
	tracemark_marker_open(fd);
	use_transport(TRANSPORT_MARKER, &gate_open);
	return true;
}

static void learn_pid(void)
{
	tracemark_process.pid = getpid();
	tracemark_marker_set_pid(tracemark_process.pid);
}

/* secure_getenv() keeps a set-user-ID program from taking orders from its caller. */
static void decide(void)
{
	const char *setting = secure_getenv("TRACEMARK");

	learn_pid();
	tracemark_sites_init();
	if (setting && strcmp(setting, "off") == 0)
		tracemark_stop();
	else if (!use_recorder(secure_getenv(HANDSHAKE_VARIABLE)) &&
		 !use_top_level(setting && strcmp(setting, "on") == 0))
		use_transport(TRANSPORT_SHM, tracemark_shm_offer());
}

static void decide_once(void)
{
	enum transport expected = TRANSPORT_UNDECIDED;
	int saved_errno = errno;

	if (compare_swap(&tracemark_process.transport, &expected, TRANSPORT_DECIDING))
		decide();
	errno = saved_errno;
}

void tracemark_start(void)
{
	/* The dynamic linker calls a preloaded malloc() before libc has an environment. */
	if (environ)
		decide_once();
}

static void leave_parents_segment(void)
{
	enum transport transport = TRANSPORT_SHM;
	const uint32_t *gate = NULL;

	tracemark_stop();
	tracemark_shm_forget(tracemark_buffers_forget());
	if (tracemark_process.recorder[0])
		gate = join_recorder(&transport);
	if (!gate) {
		forget_recorder();
		transport = TRANSPORT_SHM;
		gate = tracemark_shm_offer();
	}
	use_transport(transport, gate);
}

static void after_fork_in_child(void)
{
	int saved_errno = errno;

	learn_pid();
	tracemark_process.generation++;
	tracemark_sites_forget();
	tracemark_thread_filter = NULL;
	if (tracemark_process.transport == TRANSPORT_SHM)
		leave_parents_segment();
	errno = saved_errno;
}

/* 101 is the earliest priority that is not reserved. */
__attribute__((constructor(101))) static void construct(void)
{
	decide_once();
	pthread_atfork(NULL, NULL, after_fork_in_child);
}

/*
 * A plug-in that holds its own copy of the library must not leak descriptors
 * when it is unloaded. At exit, later markers still work: they open the file again.
 */
__attribute__((destructor(101))) static void destruct(void)
{
	int saved_errno = errno;

	tracemark_shm_withdraw();
	tracemark_marker_close();
	errno = saved_errno;
}

bool tracemark_thread_is_gone(uint32_t tid)
{
	return syscall(SYS_tgkill, tracemark_process.pid, tid, 0) < 0 && errno == ESRCH;
}
