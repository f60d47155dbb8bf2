// SPDX-License-Identifier: MIT
#include "record/probe/follower.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/descriptors.h"
#include "record/probe/removal.h"

#define IDLE_MS 100
#define RETRY_US 1000

/* The program waits for us at each fork and signal. */
#define TRACER_NICE (-10)

struct follower_job {
	struct tracer *tracer;
	int socket_fd;
};

/* Whoever reads the recorder's output or messages must not have to wait for us. */
static void close_unneeded(const struct follower_job *job)
{
	int null_fd = open("/dev/null", O_RDWR);
	VEC(int) kept = { 0 };

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		dup2(null_fd, fd);
		vec_push(&kept, fd);
	}
	vec_push(&kept, job->socket_fd);
	vec_for_each(uprobe, job->tracer->events.uprobes) {
		vec_push(&kept, uprobe->file_fd);
		vec_push(&kept, uprobe->program_fd);
	}
	descriptors_keep_only(kept.items, kept.count);
	vec_release(&kept);
}

static void *trace(void *context)
{
	struct follower_job *job = context;

	setpriority(PRIO_PROCESS, 0, TRACER_NICE);
	tracer_attach(job->tracer);
	send(job->socket_fd, "", 1, MSG_NOSIGNAL);
	tracer_run(job->tracer);
	return NULL;
}

/* It may miss a signal that comes just before it waits. */
static void stop_tracer(struct tracer *tracer, pthread_t thread)
{
	__atomic_store_n(&tracer->is_stopping, true, __ATOMIC_RELEASE);
	while (pthread_tryjoin_np(thread, NULL) == EBUSY) {
		pthread_kill(thread, SIGALRM);
		usleep(RETRY_US);
	}
}

static __attribute__((noreturn)) void follower_main(struct follower_job job)
{
	struct uprobe_events *events = &job.tracer->events;
	struct pollfd hang_up = { job.socket_fd, POLLIN };
	pthread_t thread;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setpgid(0, 0); /* out of reach of a SIGKILL or SIGSTOP to the recorder's job */
	alloc_failed = abort;
	prctl(PR_SET_NAME, "tracemark-probe");
	close_unneeded(&job);
	descriptors_raise_limit();
	sem_init(&events->turn, 0, 1);
	if (pthread_create(&thread, NULL, trace, &job) != 0)
		_exit(EXIT_FAILURE);
	while (poll(&hang_up, 1, uprobe_events_close_retired(events) ? 0 : IDLE_MS) <= 0)
		;
	/* First, or the program would wait for us at its next signal. */
	stop_tracer(job.tracer, thread);
	uprobes_remove(events);
	/* The recorder does not wait while the retired events are closed. */
	shutdown(job.socket_fd, SHUT_WR);
	_exit(EXIT_SUCCESS);
}

static bool await(const struct probe_follower *follower)
{
	char byte;

	return TEMP_FAILURE_RETRY(recv(follower->socket_fd, &byte, 1, 0)) == 1;
}

int follower_start(struct probe_follower *follower, struct tracer *tracer)
{
	void *status = mmap(NULL, sizeof(*tracer->status), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int ends[2], ret;

	if (status == MAP_FAILED)
		return -errno;
	*follower = (struct probe_follower){ .socket_fd = -1, .status = status };
	tracer->status = status;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -errno;
	follower->socket_fd = ends[0];
	follower->pid = fork();
	if (!follower->pid)
		follower_main((struct follower_job){ tracer, ends[1] });
	ret = follower->pid < 0 ? -errno : 0;
	close(ends[1]);
	return ret ?: await(follower) ? follower->status->first_error : -EPIPE;
}

bool follower_has_failed(const struct probe_follower *follower)
{
	return poll(&(struct pollfd){ follower->socket_fd, POLLIN }, 1, 0) > 0;
}

void follower_stop(struct probe_follower *follower)
{
	if (!follower->status)
		return;
	if (follower->socket_fd >= 0) {
		shutdown(follower->socket_fd, SHUT_WR);
		await(follower);
		close(follower->socket_fd);
	}
	if (follower->pid > 0)
		waitpid(follower->pid, NULL, WNOHANG);
	munmap(follower->status, sizeof(*follower->status));
	*follower = (struct probe_follower){ 0 };
}
