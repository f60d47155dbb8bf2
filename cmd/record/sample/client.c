// SPDX-License-Identifier: MIT
#include "record/sample/client.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PIPE_BYTES (1 << 20)
/* A backlog is taken in parts, so that the kernel's buffers and the markers do not wait for it. */
#define READ_BYTES (256 << 10)

/* Longer than the sampler waits for the process that reads symbols. */
#define STUCK_MS 40000

static int await_start(struct sampler_client *client)
{
	struct sampler_start start;

	if (TEMP_FAILURE_RETRY(recv(client->socket_fd, &start, sizeof(start), 0)) != sizeof(start))
		return -EPIPE;
	client->sees_kernel = start.sees_kernel;
	client->sampled_costs = start.sampled_costs;
	return start.error;
}

static int fork_sampler(struct sampler_client *client, struct sampler_job job)
{
	int sockets[2], ends[2], ret;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
		return -errno;
	client->socket_fd = sockets[0];
	job.socket_fd = sockets[1];
	if (pipe2(ends, O_CLOEXEC) < 0) {
		ret = -errno;
		close(job.socket_fd);
		return ret;
	}
	client->pipe_fd = ends[0];
	job.pipe_fd = ends[1];
	fcntl(client->pipe_fd, F_SETPIPE_SZ, PIPE_BYTES);

	client->pid = fork();
	if (!client->pid)
		sampler_main(job);
	ret = client->pid < 0 ? -errno : 0;
	close(job.socket_fd);
	close(job.pipe_fd);
	return ret;
}

int sampler_client_start(struct sampler_client *client, struct session *session,
			 struct sample_target target)
{
	struct wait_gap *gap =
		mmap(NULL, sizeof(*gap), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (gap == MAP_FAILED)
		return -errno;
	*client = (struct sampler_client){ session->trace, .socket_fd = -1, .pipe_fd = -1,
					   .gap = gap };
	return fork_sampler(client, (struct sampler_job){ session, target, .gap = gap }) ?:
		       await_start(client);
}

void sampler_client_read(struct sampler_client *client, bool wait)
{
	struct pollfd readable = { client->pipe_fd, POLLIN };
	struct buf *input = &client->input;
	ssize_t got;

	if (client->consumed) {
		input->len -= client->consumed;
		memmove(input->data, input->data + client->consumed, input->len);
		client->consumed = 0;
	}
	if (client->has_ended || input->len >= READ_BYTES)
		return;
	if (TEMP_FAILURE_RETRY(poll(&readable, 1, wait ? STUCK_MS : 0)) <= 0) {
		client->has_ended = wait;
		return;
	}
	got = read(client->pipe_fd, buf_reserve(input, READ_BYTES), READ_BYTES);
	input->len += (size_t)max(got, 0);
	client->has_ended = got <= 0;
}

static str_id take_string(struct sampler_client *client, struct cursor *in)
{
	struct text text = cursor_string(in);

	return text.len ? trace_intern(client->trace, text) : 0;
}

static void take_site(struct sampler_client *client, struct cursor in)
{
	struct site site = { 0 };

	site.function = take_string(client, &in);
	site.file = take_string(client, &in);
	site.object = take_string(client, &in);
	site.line = (u32)cursor_varint(&in);
	vec_push(&client->sites, trace_intern_site(client->trace, site));
}

static struct stack take_frames(struct sampler_client *client, struct cursor in)
{
	client->frames.count = 0;
	while (cursor_left(&in)) {
		u32 index = cursor_u32(&in) - 1;

		if (index < client->sites.count)
			vec_push(&client->frames, client->sites.items[index]);
	}
	return (struct stack){ client->frames.items, client->frames.count };
}

static bool take_struct(struct cursor *in, void *out, size_t size)
{
	const u8 *bytes = cursor_take(in, size);

	if (bytes)
		memcpy(out, bytes, size);
	return bytes;
}

/* False unless a whole message is there. */
static bool peek_message(struct sampler_client *client, struct sampler_message *message,
			 struct cursor *body)
{
	struct text input = buf_text(&client->input);
	struct cursor in = cursor_of(input.ptr + client->consumed, input.len - client->consumed);

	if (!take_struct(&in, message, sizeof(*message)))
		return false;
	client->has_ended |= message->size > SAMPLER_MESSAGE_BYTES_MAX;
	*body = cursor_of(in.at, min(message->size, cursor_left(&in)));
	return cursor_left(body) == message->size;
}

bool sampler_client_next(struct sampler_client *client, s64 until_ns, struct stack_origin *origin,
			 struct stack *stack)
{
	struct sampler_message message;
	struct cursor body;

	while (peek_message(client, &message, &body)) {
		bool is_stack = message.kind == SAMPLER_STACK &&
				take_struct(&body, origin, sizeof(*origin));

		if (is_stack && origin->ts > until_ns)
			return false;
		client->consumed += sizeof(message) + message.size;
		if (is_stack) {
			*stack = take_frames(client, body);
			return true;
		}
		if (message.kind == SAMPLER_SITE)
			take_site(client, body);
		else if (message.kind == SAMPLER_WARNING)
			trace_warn(client->trace, "%.*s", (int)message.size, (const char *)body.at);
		else if (message.kind == SAMPLER_PROGRESS)
			take_struct(&body, &client->progress, sizeof(client->progress));
	}
	return false;
}

bool sampler_client_send(struct sampler_client *client, const struct blocked_thread *thread,
			 size_t size)
{
	return send(client->socket_fd, thread, size, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

void sampler_client_stop(struct sampler_client *client)
{
	shutdown(client->socket_fd, SHUT_WR);
}

void sampler_client_release(struct sampler_client *client)
{
	if (!client->gap)
		return;
	if (client->pid > 0) {
		kill(client->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(client->pid, NULL, 0));
	}
	if (client->socket_fd >= 0)
		close(client->socket_fd);
	if (client->pipe_fd >= 0)
		close(client->pipe_fd);
	munmap(client->gap, sizeof(*client->gap));
	buf_release(&client->input);
	vec_release(&client->sites);
	vec_release(&client->frames);
	*client = (struct sampler_client){ 0 };
}
