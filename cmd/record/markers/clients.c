// SPDX-License-Identifier: MIT
/*
 * How markers reach a recording. A process that we launched is handed either
 * trace_marker or a segment of shared memory; a running one has its own.
 */
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/units.h"
#include "decode/marker/atrace.h"
#include "decode/marker/tracemark.h"
#include "lib/protocol/cycle_counter.h"
#include "record/markers/losses.h"
#include "record/markers/server.h"
#include "record/process/procfs.h"
#include "record/shm/min_duration.h"
#include "record/shm/segment.h"
#include "record/shm/threads.h"

#define SHM_DRAIN_INTERVAL_NS (10 * NSEC_PER_MSEC)

/* What a block costs on trace_marker, roughly, and when that is worth a word. */
#define MARKER_BLOCK_COST_NS 1200
#define DISTORTING_BLOCKS_MIN 10000
#define DISTORTING_PERCENT 10

struct client {
	struct shm_file file;
	struct shm_source source;
	struct gate gate;
	u64 losses_seen[LOSS_CAUSES];
	u64 drops_before; /* in earlier recordings */
	bool has_ended;
};

struct markers {
	struct session *session;
	struct server server;
	u64 losses_seen[LOSS_CAUSES]; /* of the processes on trace_marker */
	VEC(struct client *) clients;
	struct shm_reader reader;
	struct shm_threads threads;
	struct sink *min_duration;

	/* The filter that watches trace_marker. */
	struct sink watch, *next;
	s64 start_ns, marker_blocks;
};

static int identify(struct shm_reader *reader, const struct shm_source *source,
		    const struct shm_chunk_header *header, s64 first_ns, s32 *tid)
{
	struct markers *markers = container_of(reader, struct markers, reader);

	return shm_threads_identify(&markers->threads, source, header, first_ns, tid);
}

static struct client *add_client(struct markers *markers, struct shm_file file, pid_t pid)
{
	struct client *client = xnew(struct client);

	client->file = file;
	shm_source_init(&client->source, file.segment, pid);
	vec_push(&markers->clients, client);
	return client;
}

static void set_gate(struct client *client, struct gate gate)
{
	client->gate = gate;
	client->source.clock_offset_ns = gate.clock_offset_ns;
}

static void add_running_client(struct markers *markers, struct shm_file file,
			       const struct gate_settings *settings)
{
	struct client *client = add_client(markers, file, markers->session->pid);
	struct shm_header *header = &file.segment->header;

	shm_source_skip(&client->source);
	client->drops_before = client->source.drops_reported;
	memcpy(client->losses_seen, header->losses.by_cause, sizeof(client->losses_seen));
	set_gate(client, gate_open(header, settings, markers->session->pid));
}

static void free_client(const struct markers *markers, struct client *client)
{
	gate_close(&client->file.segment->header);
	if (markers->session->attached)
		shm_file_trim(&client->file, client->source.cursors.count);
	shm_source_release(&client->source);
	shm_file_close(&client->file);
	free(client);
}

static int attach(struct markers *markers)
{
	struct session *session = markers->session;
	struct gate_settings settings = markers->server.settings;
	shm_file_list files = { 0 };
	int ret = shm_files_attach(session->pid, &files, session->err);

	settings.is_filtered = files.count && proc_has_seccomp_filter(session->pid);
	if (settings.is_filtered && ret >= 0)
		session_say(session,
			    "process %d has a seccomp filter, and may be killed unless that allows "
			    "fstat, mmap and clock_gettime",
			    session->pid);
	vec_for_each(file, &files)
		add_running_client(markers, *file, &settings);
	vec_release(&files);
	if (ret < 0 || markers->clients.count || session->options.probes.count)
		return ret;
	error_describe(
		session->err, -ENOENT,
		"process %d has no idle markers: it lacks libtracemark, has TRACEMARK=off, or marks for another recorder",
		session->pid);
	if (!session->has_ftrace)
		return error_code(session->err);
	trace_warn(session->trace, "%s", session->err->message);
	*session->err = (struct error){ 0 };
	return 0;
}

/* The recorder filters shared memory, but short calls are too many to be sent. */
static u64 min_duration_for_shm_clients(const struct session *session)
{
	return session->options.functions ? (u64)session->options.min_duration_ns : 0;
}

/* A process that filters reads CLOCK_MONOTONIC, and its costs must fall between those readings. */
static enum shm_clock choose_clock(const struct session *session)
{
	return tick_clock_is_trusted() && !min_duration_for_shm_clients(session) ?
		       TICKS_CLOCK :
		       SHM_CLOCK_MONOTONIC;
}

static int start_server(struct server *server, struct session *session)
{
	bool hands_out_segments = session->options.fast && !session->attached;
	int ret = 0;

	if (session->has_ftrace)
		ret = listener_open(&server->marker_listener, session, "marker");
	if (!ret && hands_out_segments)
		ret = listener_open(&server->shm_listener, session, "shm");
	server->settings.clock = choose_clock(session);
	memcpy(server->settings.marker_socket, server->marker_listener.path, SHM_SOCKET_BYTES);
	server->shm_min_duration_ns = min_duration_for_shm_clients(session);
	if (ret < 0 || !(session->has_ftrace || hands_out_segments))
		return ret;
	ret = server_start(server, session);
	if (!ret)
		session_watch(session, server->fd);
	return ret;
}

static int prepare(struct session *session, void *state)
{
	struct markers *markers = state;
	struct server *server = &markers->server;
	int ret;

	markers->session = session;
	markers->start_ns = monotonic_ns();
	if (session->options.min_duration_ns)
		markers->min_duration =
			min_duration_open(session->options.min_duration_ns, session->sink);
	markers->reader.trace = session->trace;
	markers->reader.sink = markers->min_duration ?: session->sink;
	markers->reader.identify = identify;
	tick_clock_add(&markers->reader.clock, tick_clock_read());
	shm_threads_init(&markers->threads, session);
	if (session->options.fast)
		session->drain_interval_ns = min(session->drain_interval_ns, SHM_DRAIN_INTERVAL_NS);

	ret = start_server(server, session);
	if (ret < 0 || session->attached)
		return ret ?: attach(markers);
	session_setenv(session, HANDSHAKE_VARIABLE,
		       session->options.fast ? server->shm_listener.path :
					       server->marker_listener.path);
	session_setenv(session, LOSS_SOCKET_VARIABLE, server->loss_listener.variable);
	return 0;
}

static int take_news(struct markers *markers, const struct server_news *news)
{
	struct shm_file file;
	struct error err;
	int error = news->error;

	if (news->kind == SERVER_JOINED) {
		error = -shm_file_map(&file, news->fd, &err);
		if (!error) {
			set_gate(add_client(markers, file, news->pid), news->gate);
			return 0;
		}
	}
	if (error)
		return losses_send_uncounted(&markers->reader,
					     "the recorder could not take on process %d: %s",
					     news->pid, strerror(error));
	return losses_send_uncounted(
		&markers->reader,
		"process %d could not join the recording, as when it starts as another user or in a chroot",
		news->pid);
}

static int hear_server(struct markers *markers, bool is_last)
{
	struct server *server = &markers->server;
	struct server_news news;
	int ret = 0;

	if (!server->pid || server->has_ended)
		return 0;
	if (is_last)
		server_stop(server);
	while (ret >= 0 && server_take_news(server, &news))
		ret = take_news(markers, &news);
	if (ret < 0 || !server->was_killed)
		return ret;
	session_unwatch(markers->session, server->fd);
	return losses_send_uncounted(
		&markers->reader,
		"the recorder's helper was killed, so no more processes could join");
}

/* A child may still use the segment of a process that has ended. */
static bool is_done_with(const struct markers *markers, const struct client *client)
{
	pid_t pid = client->source.pid;
	bool has_exited = pid && kill(pid, 0) < 0 && errno == ESRCH;

	if (markers->session->attached)
		return has_exited;
	return (has_exited ||
		__atomic_load_n(&client->file.segment->header.unloaded, __ATOMIC_ACQUIRE)) &&
	       !shm_file_is_lent(&client->file);
}

/* A process closes its own gate when its segment is full and it takes us for dead. */
static int scan_client(struct markers *markers, struct client *client, bool is_last)
{
	struct shm_header *header = &client->file.segment->header;
	bool was_open = gate_keep_open(header, &client->gate);

	client->has_ended = is_last || is_done_with(markers, client);
	if (is_last)
		gate_close(header);
	shm_source_close_orphans(&client->source);
	shm_source_scan(&client->source);
	return was_open ? 0 :
			  losses_send_uncounted(
				  &markers->reader,
				  "process %d stopped marking while the recorder was held up",
				  client->source.pid);
}

static int retire_clients(struct markers *markers, bool is_last)
{
	struct shm_reader *reader = &markers->reader;
	size_t kept = 0;
	int ret = 0;

	vec_for_each(slot, &markers->clients) {
		struct client *client = *slot;

		shm_source_recycle(&client->source);
		ret = ret   ?:
			      losses_send_counted(reader, &client->file.segment->header.losses,
						  client->losses_seen, client->source.pid);
		if (!client->has_ended || (client->source.has_unread && !is_last)) {
			markers->clients.items[kept++] = client;
			continue;
		}
		ret = ret ?: losses_send_last(reader, &client->source, client->drops_before);
		free_client(markers, client);
	}
	markers->clients.count = kept;
	return ret;
}

static int drain(struct session *session, void *state, s64 until_ns)
{
	struct markers *markers = state;
	struct shm_reader *reader = &markers->reader;
	bool is_last = until_ns == S64_MAX;
	int ret = hear_server(markers, is_last);

	vec_for_each(client, &markers->clients)
		ret = ret ?: scan_client(markers, *client, is_last);
	if (ret < 0)
		return ret;
	/* The program has filtered its calls itself, and they must not look like blocks to ours. */
	reader->call_namer = markers->min_duration ? NULL : session->call_namer;
	tick_clock_add(&reader->clock, tick_clock_read());
	vec_for_each(client, &markers->clients)
		shm_reader_queue(reader, &(*client)->source, until_ns);
	ret = shm_reader_send(reader, until_ns);
	session->snapshot_wanted |= reader->snapshot_wanted;
	reader->snapshot_wanted = false;
	ret = ret ?: retire_clients(markers, is_last);
	if (!ret && markers->server.status)
		ret = losses_send_counted(reader, &markers->server.status->losses,
					  markers->losses_seen, 0);
	if (!ret && is_last && markers->min_duration)
		ret = min_duration_flush(markers->min_duration);
	return ret;
}

static void watch_marker(struct markers *markers, s32 tid, struct text text)
{
	s32 pid;
	u64 tid_key;

	if (text.len && text.ptr[0] == 'E') {
		markers->marker_blocks +=
			atrace_take_header(&text, &pid) && text_take_prefix(&text, MARKER_TAG);
	} else if (marker_take_instant(&text)) {
		if (text_take_prefix(&text, MARKER_SNAPSHOT))
			markers->session->snapshot_wanted = true;
		else if (text_take_prefix(&text, MARKER_THREAD "|") &&
			 text_take_u64(&text, &tid_key) && tid_key)
			shm_threads_add_tid_key(&markers->threads, tid_key, tid);
	}
}

static int watch_put(struct sink *sink, const struct event *event)
{
	struct markers *markers = container_of(sink, struct markers, watch);

	if (event->kind == EVENT_RECORD && event->record.type->marker.present)
		watch_marker(markers, event->tid,
			     field_text(&event->record, event->record.type->marker));
	return sink_put(markers->next, event);
}

static struct sink *filter(struct session *session, void *state, struct sink *next)
{
	struct markers *markers = state;

	markers->watch.put = watch_put;
	markers->next = next;
	return session->has_ftrace ? &markers->watch : next;
}

/* Its CPU time if it has ended, since time asleep or waiting for a CPU dilutes nothing. */
static s64 program_busy_ns(const struct markers *markers)
{
	s64 elapsed_ns = monotonic_ns() - markers->start_ns;
	struct rusage usage;
	struct timeval busy;

	if (proc_is_alive(markers->session->pid) || getrusage(RUSAGE_CHILDREN, &usage) < 0)
		return elapsed_ns;
	timeradd(&usage.ru_utime, &usage.ru_stime, &busy);
	return busy.tv_sec * NSEC_PER_SEC + busy.tv_usec * NSEC_PER_USEC;
}

static int finish(struct session *session, void *state)
{
	const struct markers *markers = state;
	s64 cost_ns = markers->marker_blocks * MARKER_BLOCK_COST_NS;

	if (!session->options.fast && markers->marker_blocks >= DISTORTING_BLOCKS_MIN &&
	    cost_ns * 100 > program_busy_ns(markers) * DISTORTING_PERCENT)
		session_say(
			session,
			"writing %s blocks to trace_marker took the program about %s; --fast would distort it far less",
			format_count(markers->marker_blocks).text, format_duration(cost_ns).text);
	return 0;
}

static void release(struct session *session, void *state)
{
	struct markers *markers = state;

	server_close(&markers->server);
	vec_for_each(client, &markers->clients)
		free_client(markers, *client);
	vec_release(&markers->clients);
	shm_reader_release(&markers->reader);
	shm_threads_release(&markers->threads);
	min_duration_close(markers->min_duration);
}

const struct record_feature markers_feature = {
	.state_size = sizeof(struct markers),
	.prepare = prepare,
	.filter = filter,
	.drain = drain,
	.finish = finish,
	.release = release,
};
