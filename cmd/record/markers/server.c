// SPDX-License-Identifier: MIT
#include "record/markers/server.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/units.h"
#include "base/vec.h"
#include "lib/protocol/clock.h"
#include "lib/protocol/fd_passing.h"
#include "record/shm/segment.h"

#define STATUS_RENEWAL_MS 1000
#define STATUS_LIFETIME_NS (5 * NSEC_PER_SEC)

/* With this much unread news of losses, more would say nothing new. */
#define LOSSES_QUEUED_MAX 1024

/* More than the datagrams that a socket holds, at the usual net.unix.max_dgram_qlen. */
#define DATAGRAMS_AT_END_MAX 1024

/* The child's side. */
struct service {
	const struct server *server;
	const struct session *session;
	int recorder_fd, marker_fd, status_fd;
	VEC(struct server_news) queue; /* for a recorder that is not reading */
	size_t sent, losses_queued;
};

/* A reader of the recorder's output waits for every copy of it to be closed. */
static void close_other_files(const struct service *service)
{
	const struct server *server = service->server;
	int kept[] = {
		service->recorder_fd,	    service->marker_fd,	     service->status_fd,
		server->marker_listener.fd, server->shm_listener.fd, server->loss_listener.fd
	};

	descriptors_keep_only(kept, ARRAY_SIZE(kept));
}

static void send_news(struct service *service)
{
	for (; service->sent < service->queue.count; service->sent++) {
		const struct server_news *news = &service->queue.items[service->sent];

		if (send_with_fd(service->recorder_fd, news, sizeof(*news), news->fd) < 0)
			return;
		if (news->fd >= 0)
			close(news->fd);
	}
	service->queue.count = service->sent = service->losses_queued = 0;
}

static void report_loss(struct service *service, pid_t pid, int error)
{
	if (service->losses_queued++ < LOSSES_QUEUED_MAX)
		vec_push(&service->queue,
			 (struct server_news){ SERVER_COULD_NOT_JOIN, pid, error, .fd = -1 });
}

static bool take_loss_report(struct service *service)
{
	pid_t pid;

	if (!loss_listener_receive(&service->server->loss_listener, &pid))
		return false;
	report_loss(service, pid, 0);
	return true;
}

/* A client that has hung up has ended, or has given up and says so itself. */
static void answer(struct service *service, const struct connection *connection,
		   const struct handshake *handshake, int fd)
{
	int ret = send_with_fd(connection->fd, handshake, sizeof(*handshake), fd);

	if (ret < 0 && ret != -EPIPE && ret != -ECONNRESET)
		report_loss(service, connection->pid, -ret);
}

static void hand_out_trace_marker(struct service *service, const struct connection *connection)
{
	const struct handshake handshake = { HANDSHAKE_TRACE_MARKER, true,
					     (u64)service->session->options.min_duration_ns };

	answer(service, connection, &handshake, service->marker_fd);
	answer(service, connection, &handshake, service->status_fd);
}

/* The recorder is told first, so that it has the segment by the time that there are markers. */
static void hand_out_segment(struct service *service, const struct connection *connection)
{
	const struct handshake handshake = { HANDSHAKE_SHM, false,
					     service->server->shm_min_duration_ns };
	struct server_news news = { SERVER_JOINED, connection->pid };
	struct shm_file file;
	struct error err;
	int lent_fd;

	if (shm_file_create(&file, &err) < 0) {
		report_loss(service, connection->pid, -err.code);
		return;
	}
	file.segment->header.recorder_pid = (u32)getpid();
	lent_fd = shm_file_lend(&file);
	if (lent_fd >= 0)
		file.segment->header.sharing_pid = (u32)connection->pid;
	else
		lent_fd = dup(file.fd);
	if (lent_fd < 0) {
		report_loss(service, connection->pid, errno);
		shm_file_close(&file);
		return;
	}
	news.gate = gate_open(&file.segment->header, &service->server->settings, connection->pid);
	news.fd = file.fd;
	file.fd = -1;
	shm_file_close(&file);
	vec_push(&service->queue, news);
	send_news(service);
	answer(service, connection, &handshake, lent_fd);
	close(lent_fd);
}

static void accept_one(struct service *service, const struct listener *listener,
		       void (*hand_out)(struct service *service,
					const struct connection *connection))
{
	struct connection connection;

	if (!listener_accept(listener, service->session, &connection))
		return;
	hand_out(service, &connection);
	close(connection.fd);
}

static void set_expiry(const struct server *server, u64 ns)
{
	__atomic_store_n(&server->status->expires_ns, ns, __ATOMIC_RELAXED);
}

/* Returns false once the recorder has hung up. */
static bool serve(struct service *service)
{
	const struct server *server = service->server;
	struct pollfd fds[] = {
		{ service->recorder_fd, service->queue.count ? POLLIN | POLLOUT : POLLIN },
		{ server->marker_listener.fd, POLLIN },
		{ server->shm_listener.fd, POLLIN },
		{ server->loss_listener.fd, POLLIN },
	};

	set_expiry(server, clock_ns(CLOCK_REALTIME) + STATUS_LIFETIME_NS);
	poll(fds, ARRAY_SIZE(fds), STATUS_RENEWAL_MS);
	if (fds[1].revents)
		accept_one(service, &server->marker_listener, hand_out_trace_marker);
	if (fds[2].revents)
		accept_one(service, &server->shm_listener, hand_out_segment);
	if (fds[3].revents)
		take_loss_report(service);
	send_news(service);
	return !(fds[0].revents & ~POLLOUT);
}

/* A process knows its descriptor again more cheaply if that is open for reading too. */
static int reopen_trace_marker(int marker_fd)
{
	char path[sizeof("/proc/self/fd/-2147483648")];
	int fd;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", marker_fd);
	fd = open(path, O_RDWR | O_CLOEXEC);
	return fd < 0 ? marker_fd : fd;
}

static __attribute__((noreturn)) void server_main(struct service *service)
{
	sigset_t all;

	/* Neither Ctrl-C nor Ctrl-Z is for us. We end when the recorder hangs up. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "tracemark-join");
	service->marker_fd = reopen_trace_marker(service->session->marker_fd);
	close_other_files(service);
	descriptors_raise_limit(); /* each segment keeps one */
	fcntl(service->recorder_fd, F_SETFL, O_NONBLOCK);
	while (serve(service))
		;
	set_expiry(service->server, 0);
	for (int i = 0; i < DATAGRAMS_AT_END_MAX && take_loss_report(service); i++)
		;
	fcntl(service->recorder_fd, F_SETFL, 0);
	send_news(service);
	_exit(0);
}

/* Returns its file, sealed so that no process can shrink it under the others; or -1. */
static int make_status(struct server *server)
{
	int fd = memfd_create(SHM_NAME "-status", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	void *memory = MAP_FAILED;

	if (fd < 0)
		return -1;
	if (ftruncate(fd, sizeof(*server->status)) == 0 &&
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
		memory = mmap(NULL, sizeof(*server->status), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			      0);
	if (memory == MAP_FAILED) {
		close(fd);
		return -1;
	}
	server->status = memory;
	return fd;
}

static int fork_server(struct server *server, struct service *service)
{
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	service->recorder_fd = ends[1];
	pid = fork();
	if (!pid)
		server_main(service);
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return -1;
	}
	server->pid = pid;
	server->fd = ends[0];
	return 0;
}

int server_start(struct server *server, struct session *session)
{
	struct service service = { server, session, .status_fd = -1 };
	int ret = loss_listener_open(&server->loss_listener, session->err);

	if (!*server->marker_listener.path)
		server->marker_listener.fd = -1;
	if (!*server->shm_listener.path)
		server->shm_listener.fd = -1;
	if (!ret &&
	    ((service.status_fd = make_status(server)) < 0 || fork_server(server, &service) < 0))
		ret = error_errno(session->err, "cannot start the process that answers programs");
	if (service.status_fd >= 0)
		close(service.status_fd);
	if (server->loss_listener.fd >= 0)
		close(server->loss_listener.fd);
	listener_close(&server->marker_listener);
	listener_close(&server->shm_listener);
	return ret;
}

static void reap(struct server *server)
{
	int status = 0;

	TEMP_FAILURE_RETRY(waitpid(server->pid, &status, 0));
	server->has_ended = true;
	server->was_killed = status != 0;
}

bool server_take_news(struct server *server, struct server_news *news)
{
	ssize_t size;
	int fd;

	if (!server->pid || server->has_ended)
		return false;
	/* Not sooner, or the program would inherit the limit. */
	if (!server->has_raised_limit)
		descriptors_raise_limit(); /* each segment keeps one */
	server->has_raised_limit = true;
	while ((size = receive_with_fd(server->fd, news, sizeof(*news), &fd)) == -EAGAIN) {
		if (!server->is_stopping)
			return false;
		poll(&(struct pollfd){ server->fd, POLLIN }, 1, -1);
	}
	news->fd = fd;
	if (size == -EMFILE) {
		news->kind = SERVER_COULD_NOT_JOIN;
		news->error = EMFILE;
	} else if (size != sizeof(*news)) {
		if (size)
			kill(server->pid, SIGKILL);
		reap(server);
	}
	return !server->has_ended;
}

void server_stop(struct server *server)
{
	if (!server->pid)
		return;
	server->is_stopping = true;
	shutdown(server->fd, SHUT_WR);
	kill(server->pid, SIGCONT);
}

void server_close(struct server *server)
{
	listener_close(&server->marker_listener);
	listener_close(&server->shm_listener);
	if (server->pid)
		close(server->fd);
	if (server->pid && !server->has_ended) {
		kill(server->pid, SIGKILL);
		reap(server);
	}
	if (server->status) {
		set_expiry(server, 0);
		munmap(server->status, sizeof(*server->status));
	}
}
