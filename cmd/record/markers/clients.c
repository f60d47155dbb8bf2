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
#include "record/markers/handshake.h"
#include "record/process/procfs.h"
#include "record/shm/min_duration.h"
#include "record/shm/segment.h"
#include "record/shm/threads.h"

#define SHM_DRAIN_INTERVAL_NS (10 * NSEC_PER_MSEC)
#define CONNECTIONS_PER_DRAIN 256

/* What a block costs on trace_marker, roughly, and when that is worth a word. */
#define MARKER_BLOCK_COST_NS 1200
#define DISTORTING_BLOCKS_MIN 10000
#define DISTORTING_PERCENT 10

struct client {
	struct shm_file file; /* its descriptor is kept only if we attached, for the lock */
	struct shm_source source;
	u32 recording;
	bool has_ended;
};

struct markers {
	struct session *session;
	struct listener marker_listener, shm_listener;
	VEC(struct client *) clients;
	enum shm_clock clock;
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

static void set_gate(struct client *client, u32 value)
{
	__atomic_store_n(&client->file.segment->header.gate, value, __ATOMIC_RELEASE);
}

static struct client *add_client(struct markers *markers, struct shm_file file, pid_t pid)
{
	struct shm_header *header = &file.segment->header;
	struct client *client = xnew(struct client);

	client->file = file;
	shm_source_init(&client->source, file.segment, pid);
	client->recording = header->recordings + 1 ?: 1;
	header->recordings = client->recording;
	header->clock = markers->clock;
	header->heartbeat_ns = (u64)monotonic_ns();
	memcpy(header->marker_socket, markers->marker_listener.path, sizeof(header->marker_socket));
	set_gate(client, client->recording);
	vec_push(&markers->clients, client);
	return client;
}

static void free_client(struct client *client)
{
	set_gate(client, 0);
	if (client->file.fd >= 0)
		shm_file_trim(&client->file, client->source.cursors.count);
	shm_source_release(&client->source);
	shm_file_close(&client->file);
	free(client);
}

static int attach(struct markers *markers)
{
	struct session *session = markers->session;
	shm_file_list files = { 0 };
	int ret = shm_files_attach(session->pid, &files, session->err);

	vec_for_each(file, &files)
		add_client(markers, *file, session->pid);
	vec_release(&files);
	if (ret < 0 || markers->clients.count)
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

static int prepare(struct session *session, void *state)
{
	struct markers *markers = state;
	int ret = 0;

	markers->session = session;
	markers->start_ns = monotonic_ns();
	markers->clock = choose_clock(session);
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

	if (session->has_ftrace)
		ret = listener_open(&markers->marker_listener, session, "marker");
	if (ret < 0 || session->attached)
		return ret ?: attach(markers);
	if (session->options.fast)
		ret = listener_open(&markers->shm_listener, session, "shm");
	session_setenv(session, HANDSHAKE_VARIABLE,
		       session->options.fast ? markers->shm_listener.path :
					       markers->marker_listener.path);
	return ret;
}

/* The client runs on without markers if there is no memory for it, and so does the recording. */
static void hand_out_segment(struct markers *markers, const struct connection *connection)
{
	const struct handshake handshake = { .kind = HANDSHAKE_SHM,
					     .min_duration_ns = min_duration_for_shm_clients(
						     markers->session) };
	struct shm_file file;
	struct error err;

	if (shm_file_create(&file, &err) < 0) {
		trace_warn(markers->session->trace, "%s", err.message);
		listener_answer(connection, &handshake, -1);
		return;
	}
	add_client(markers, (struct shm_file){ file.segment, -1 }, connection->pid);
	listener_answer(connection, &handshake, file.fd);
	close(file.fd);
}

static void answer_listeners(struct markers *markers)
{
	const struct session *session = markers->session;
	const struct handshake handshake = { .kind = HANDSHAKE_TRACE_MARKER,
					     .min_duration_ns =
						     (u64)session->options.min_duration_ns };
	struct connection connection;

	for (int i = 0; i < CONNECTIONS_PER_DRAIN &&
			listener_accept(&markers->marker_listener, session, &connection);
	     i++)
		listener_answer(&connection, &handshake, session->marker_fd);
	for (int i = 0; i < CONNECTIONS_PER_DRAIN &&
			listener_accept(&markers->shm_listener, session, &connection);
	     i++)
		hand_out_segment(markers, &connection);
}

/* A process closes its own gate when its segment is full and it takes us for dead. */
static void show_signs_of_life(struct markers *markers, struct client *client)
{
	struct shm_header *header = &client->file.segment->header;

	__atomic_store_n(&header->heartbeat_ns, (u64)monotonic_ns(), __ATOMIC_RELAXED);
	if (__atomic_load_n(&header->gate, __ATOMIC_RELAXED) == client->recording)
		return;
	trace_warn(
		markers->session->trace,
		"process %d stopped marking while the recorder was held up, so more markers are lost than were counted",
		client->source.pid);
	set_gate(client, client->recording);
}

static void scan_client(struct markers *markers, struct client *client, bool is_last)
{
	pid_t pid = client->source.pid;

	client->has_ended = is_last || (pid && kill(pid, 0) < 0 && errno == ESRCH);
	show_signs_of_life(markers, client);
	if (is_last)
		set_gate(client, 0);
	shm_source_scan(&client->source);
}

static void warn_of_refusal(struct markers *markers, const struct client *client)
{
	u32 refusal = client->file.segment->header.refusal;

	if (refusal)
		trace_warn(
			markers->session->trace,
			"process %d could not use shared memory, so its markers may be missing: %s",
			client->source.pid,
			refusal == EPROTO ?
				"it has another version of libtracemark" :
				"it has too little address space (ulimit -v) or locked memory");
}

static int retire_clients(struct markers *markers, bool is_last)
{
	size_t kept = 0;
	int ret = 0;

	vec_for_each(slot, &markers->clients) {
		struct client *client = *slot;

		shm_source_recycle(&client->source);
		if (!client->has_ended || (client->source.has_unread && !is_last)) {
			markers->clients.items[kept++] = client;
			continue;
		}
		warn_of_refusal(markers, client);
		ret = ret ?: shm_reader_send_drops(&markers->reader, &client->source);
		free_client(client);
	}
	markers->clients.count = kept;
	return ret;
}

static int drain(struct session *session, void *state, s64 until_ns)
{
	struct markers *markers = state;
	struct shm_reader *reader = &markers->reader;
	bool is_last = until_ns == S64_MAX;
	int ret;

	answer_listeners(markers);
	vec_for_each(client, &markers->clients)
		scan_client(markers, *client, is_last);
	tick_clock_add(&reader->clock, tick_clock_read());
	vec_for_each(client, &markers->clients)
		shm_reader_queue(reader, &(*client)->source, until_ns);
	ret = shm_reader_send(reader, until_ns);
	session->snapshot_wanted |= reader->snapshot_wanted;
	reader->snapshot_wanted = false;
	ret = ret ?: retire_clients(markers, is_last);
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

	listener_close(&markers->marker_listener, session);
	listener_close(&markers->shm_listener, session);
	vec_for_each(client, &markers->clients)
		free_client(*client);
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
