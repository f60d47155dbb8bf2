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
#include "lib/core/unload.h"
#include "lib/shm/label.h"
#include "lib/shm/segment.h"
#include "lib/shm/thread_buffer.h"
#include "lib/trace_marker/file.h"
#include "lib/trace_marker/top_level.h"
#include "lib/trace_marker/write.h"

struct process tracemark_process;
struct wiped_state tracemark_wiped;

/* The gate starts open, so that a marker that precedes our constructor starts the library. */
static const uint32_t gate_undecided = UINT32_MAX, gate_open = 1, gate_closed = 0;
const uint32_t *tracemark_gate = &gate_undecided;
const uint32_t *tracemark_unmuted_gate = &gate_undecided;

static bool muted;

/* Repeats until it is sure that it did not undo the work of another thread. */
static void publish_gate(void)
{
	const uint32_t *published = NULL;

	for (;;) {
		const uint32_t *wanted = __atomic_load_n(&tracemark_unmuted_gate, __ATOMIC_SEQ_CST);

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
	store_relaxed(&tracemark_wiped.words_are_quick, !tracemark_process.min_duration_ns);
	store_release(&tracemark_process.transport, gate ? transport : TRANSPORT_NONE);
	__atomic_store_n(&tracemark_unmuted_gate, gate ? gate : &gate_closed, __ATOMIC_SEQ_CST);
	publish_gate();
}

void tracemark_stop(void)
{
	use_transport(TRANSPORT_NONE, NULL);
}

static const uint32_t *adopt_segment(int fd)
{
	const uint32_t *gate = tracemark_shm_adopt(fd);

	if (gate)
		tracemark_labels_prepare(tracemark_shm.header);
	return gate;
}

/* Returns the gate, or NULL if the recorder is out of reach or its segment is of no use. */
static const uint32_t *join_recorder(enum transport *transport)
{
	struct recording_status *status;
	struct handshake handshake;
	int fd = tracemark_recorder_join_with_status(tracemark_process.recorder, &handshake,
						     &status);

	if (fd < 0)
		return NULL;
	tracemark_process.min_duration_ns = handshake.min_duration_ns;
	if (handshake.kind != HANDSHAKE_TRACE_MARKER) {
		*transport = TRANSPORT_SHM;
		return adopt_segment(fd);
	}
	tracemark_marker_open(fd, status);
	*transport = TRANSPORT_MARKER;
	return &gate_open;
}

/* If the recorder is still there, it is missing this process. */
static void give_up_recorder(void)
{
	tracemark_recorder_report_loss();
	tracemark_marker_close();
	tracemark_process.recorder[0] = '\0';
	tracemark_process.loss_socket = (struct loss_socket){ 0 };
	tracemark_process.min_duration_ns = 0;
}

static bool use_recorder(const char *socket_path)
{
	const char *loss_socket = secure_getenv(LOSS_SOCKET_VARIABLE);
	enum transport transport;
	const uint32_t *gate;

	if (!socket_path || !*socket_path ||
	    strlen(socket_path) >= sizeof(tracemark_process.recorder))
		return false;
	memcpy(tracemark_process.recorder, socket_path, strlen(socket_path) + 1);
	if (loss_socket && strlen(loss_socket) == sizeof(struct loss_socket))
		memcpy(&tracemark_process.loss_socket, loss_socket, sizeof(struct loss_socket));
	gate = join_recorder(&transport);
	if (!gate) {
		give_up_recorder();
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
	tracemark_marker_open(fd, NULL);
	use_transport(TRANSPORT_MARKER, &gate_open);
	return true;
}

static void learn_pid(void)
{
	tracemark_process.pid = getpid();
	tracemark_marker_set_pid(tracemark_process.pid);
}

/* Threads that notice a _Fork() together all come here, and one of them wins. */
static void start_generation(void)
{
	static uint32_t latest;
	uint32_t wiped = 0, next = load_relaxed(&latest) + 1;

	if (compare_swap(&tracemark_wiped.generation, &wiped, next))
		store_relaxed(&latest, next);
}

/* secure_getenv() keeps a set-user-ID program from taking orders from its caller. */
static void decide(void)
{
	const char *setting = secure_getenv("TRACEMARK");

	learn_pid();
	start_generation();
	if (setting && strcmp(setting, "off") == 0) {
		tracemark_stop();
		return;
	}
	tracemark_sites_init();
	advise_padded(&tracemark_sites, sizeof(tracemark_sites), MADV_WIPEONFORK);
	advise_padded(&tracemark_wiped, sizeof(tracemark_wiped), MADV_WIPEONFORK);
	if (!use_recorder(secure_getenv(HANDSHAKE_VARIABLE)) &&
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

/* A child gets a segment of its own if it can; after chroot() or setuid(), it cannot. */
static const uint32_t *rejoin_recorder(bool may_unmap)
{
	struct handshake handshake;
	int fd = tracemark_recorder_join(tracemark_process.recorder, &handshake);
	const uint32_t *gate = fd < 0 && fd != -ECONNREFUSED ? tracemark_shm_inherit() : NULL;

	if (gate)
		return gate;
	tracemark_shm_forget(may_unmap);
	gate = fd < 0 ? NULL : adopt_segment(fd);
	if (!gate)
		give_up_recorder();
	return gate;
}

static void leave_parents_segment(void)
{
	bool may_unmap = tracemark_buffers_forget();
	const uint32_t *gate = NULL;

	tracemark_stop();
	if (tracemark_process.recorder[0])
		gate = rejoin_recorder(may_unmap);
	else
		tracemark_shm_forget(may_unmap);
	use_transport(TRANSPORT_SHM, gate ?: tracemark_shm_offer());
}

static void after_fork_in_child(void)
{
	int saved_errno = errno;

	if (tracemark_process.transport <= TRANSPORT_NONE)
		return;
	learn_pid();
	tracemark_wiped.generation = 0; /* an old kernel or an emulator wipes nothing */
	tracemark_sites_forget();
	start_generation();
	tracemark_thread_filter = NULL;
	if (tracemark_process.transport == TRANSPORT_SHM)
		leave_parents_segment();
	errno = saved_errno;
}

/*
 * In a child that no handler has run in. This is a marker's work, and may be that of several
 * threads at once. So nothing is mapped or unmapped, and each step can be repeated.
 */
void tracemark_recover_from_fork(void)
{
	enum transport transport = load_acquire(&tracemark_process.transport);
	int saved_errno = errno;
	uint32_t tid;

	if (transport <= TRANSPORT_NONE)
		return;
	if (transport == TRANSPORT_SHM && !tracemark_process.recorder[0]) {
		/* Not for good: this may be an earlier fork handler's marker, and ours is to come. */
		use_transport(TRANSPORT_SHM, &gate_closed);
		return;
	}
	if (transport == TRANSPORT_SHM && !tracemark_shm_inherit()) {
		tracemark_stop();
		return;
	}
	learn_pid();
	tid = (uint32_t)syscall(SYS_gettid); /* after clone(), libc has the parent's */
	tracemark_buffers_forget();
	tracemark_buffers.tid = tid;
	tracemark_thread_filter = NULL;
	tracemark_costs_forked();
	/* The thread that forked still has its parent's chunk, until it comes the slow way. */
	if (tid == (uint32_t)tracemark_process.pid)
		store_relaxed(&tracemark_wiped.words_are_quick, !tracemark_process.min_duration_ns);
	else
		tracemark_sites_slow_down();
	start_generation();
	errno = saved_errno;
}

/* 101 is the earliest priority that is not reserved. */
__attribute__((constructor(101))) static void construct(void)
{
	decide_once();
	pthread_atfork(NULL, NULL, after_fork_in_child);
	tracemark_watch_for_unload();
}
