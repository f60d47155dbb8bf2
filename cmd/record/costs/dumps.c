// SPDX-License-Identifier: MIT
/*
 * Turns callgrind's dumps into costs by line, and removes them.
 *
 * The library hands one over at each edge of a block, and names it in the marker that has its
 * totals. Its lines go out just before that marker, so they fall in the same block. Callgrind
 * writes one more when a process exits, with whatever is left: all of a program without markers.
 */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"
#include "decode/marker/tracemark.h"
#include "lib/protocol/ext_costs.h"
#include "read/callgrind/reader.h"
#include "record/costs/callgrind.h"
#include "record/costs/profile_sum.h"
#include "record/process/procfs.h"

#define SWEEP_INTERVAL_NS NSEC_PER_SEC

/* A dump's marker is lost if it has not come after this many sweeps, which a stall does not hurry. */
#define SWEEPS_TO_WAIT 5

struct dumps {
	struct sink sink;
	struct sink *next;
	struct session *session;
	DIR *directory;
	struct line_names names;
	struct profile_sum exits;
	bool saw_edge;
	size_t exits_without_handler; /* see lib/preload/cache.c */
	s64 next_sweep_ns;
	time_t swept_at[SWEEPS_TO_WAIT];
	size_t sweeps;
};

static void warn_of_missing_lines(const struct dumps *dumps, const char *cause)
{
	trace_warn(dumps->session->trace, "some costs by line are missing: %s", cause);
}

/* Returns whether the dump could be read. */
static bool consume(struct dumps *dumps, const char *name, struct profile_sum *sum)
{
	struct input input = { .name = "a dump of callgrind's" };
	int directory = dirfd(dumps->directory);
	struct error err = { 0 };
	bool is_read;

	input.fd = simulator_open_file(dumps->session, directory, name, &input.size);
	unlinkat(directory, name, 0);
	if (input.fd < 0) {
		warn_of_missing_lines(dumps, "a dump of callgrind's could not be opened");
		return false;
	}
	is_read = input.size && callgrind_read(&input, sum->trace, &sum->sink, &err) >= 0;
	if (!input.size)
		warn_of_missing_lines(dumps, "a process was killed before callgrind wrote them");
	else if (!is_read)
		warn_of_missing_lines(dumps, err.message);
	close(input.fd);
	return is_read;
}

static int send_line(struct dumps *dumps, const struct event *ext, const struct profile_entry *line)
{
	struct event sample = event_decoded(ext, EVENT_COST_SAMPLE);

	sample.flags &= ~EVENT_DECODED;
	sample.stack = trace_intern_stack(dumps->session->trace, &line->site, 1);
	sample.costs = &line->costs;
	return sink_put(dumps->next, &sample);
}

static int send_edge_lines(struct dumps *dumps, const struct event *ext)
{
	char name[NAME_MAX];
	struct profile_sum sum;
	int ret = 0;

	snprintf(name, sizeof(name), DUMP_PREFIX "%llu.%llu",
		 ext->ext.words[TRACEMARK_SIMULATED_PID],
		 ext->ext.words[TRACEMARK_SIMULATED_DUMP_ID]);
	profile_sum_init(&sum, &dumps->names);
	consume(dumps, name, &sum);
	profile_sum_fold_markers(&sum);
	vec_for_each(entry, &sum.entries)
		if (ret >= 0 && (*entry)->kind == EVENT_PROFILE_LINE && (*entry)->costs.known)
			ret = send_line(dumps, ext, *entry);
	profile_sum_release(&sum);
	return ret;
}

static int take_ext(struct dumps *dumps, const struct event *ext)
{
	if (ext->ext.kind != TRACEMARK_EXT_SIMULATED)
		return 0;
	dumps->saw_edge = true;
	if (ext->ext.count < TRACEMARK_SIMULATED_WORDS)
		trace_note(
			dumps->session->trace,
			"blocks have no costs by line in a program that was linked with libtracemark 0.1.0; link it again");
	else if (!ext->ext.words[TRACEMARK_SIMULATED_DUMP_ID])
		warn_of_missing_lines(dumps, "the recorder fell behind");
	else
		return send_edge_lines(dumps, ext);
	return 0;
}

static int take_marker(struct dumps *dumps, const struct event *raw)
{
	struct text text = field_text(&raw->record, raw->record.type->marker);
	struct marker_ext parsed;

	text_take_suffix(&text, "\n");
	return marker_parse_ext(dumps->session->trace, raw, text, &parsed) ?
		       take_ext(dumps, &parsed.event) :
		       0;
}

static int dumps_put(struct sink *sink, const struct event *event)
{
	struct dumps *dumps = container_of(sink, struct dumps, sink);
	int ret = 0;

	if (event->kind == EVENT_EXT)
		ret = take_ext(dumps, event);
	else if (event->kind == EVENT_RECORD && event->record.type->marker.present)
		ret = take_marker(dumps, event);
	return ret < 0 ? ret : sink_put(dumps->next, event);
}

static void remove_if_older(struct dumps *dumps, const char *name, time_t limit)
{
	int directory = dirfd(dumps->directory);
	struct stat status;

	/* Handing it over changed its ctime. */
	if (!fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) && status.st_ctime < limit)
		unlinkat(directory, name, 0);
}

static void take_exit(struct dumps *dumps, const char *name)
{
	struct code_seen *seen = &dumps->exits.seen;

	*seen = (struct code_seen){ 0 };
	if (!consume(dumps, name, &dumps->exits))
		return;
	dumps->exits_without_handler += !seen->fork_handler;
	/* A vfork runs no handler, and only an exec that failed is in a dump. */
	if (seen->vfork && seen->exec)
		trace_warn(
			dumps->session->trace,
			"a command could not be started: if that was in the child of a vfork or posix_spawn, its parent's costs until then count twice, outside any block");
}

/* Takes the dumps of the processes that have exited, and removes those whose markers were lost. */
static void sweep(struct dumps *dumps)
{
	time_t *long_ago = &dumps->swept_at[dumps->sweeps++ % SWEEPS_TO_WAIT];
	const struct dirent *entry;

	rewinddir(dumps->directory);
	while ((entry = readdir(dumps->directory))) {
		struct text name = text_of(entry->d_name);
		s32 pid;

		if (!text_take_prefix(&name, DUMP_PREFIX) || !text_take_id(&name, &pid))
			continue;
		if (name.len)
			remove_if_older(dumps, entry->d_name, *long_ago);
		else if (!proc_is_alive(pid))
			take_exit(dumps, entry->d_name);
	}
	*long_ago = time(NULL);
}

static int dumps_drain(struct session *session, void *state, s64 until_ns)
{
	struct dumps *dumps = state;

	if (until_ns >= dumps->next_sweep_ns) {
		sweep(dumps);
		dumps->next_sweep_ns = monotonic_ns() + SWEEP_INTERVAL_NS;
	}
	return 0;
}

/* Each process has a log from its start, but the child of a fork has no dump until it writes one. */
static bool is_any_running(struct dumps *dumps)
{
	const struct dirent *entry;

	rewinddir(dumps->directory);
	while ((entry = readdir(dumps->directory))) {
		struct text name = text_of(entry->d_name);
		s32 pid;

		if (text_take_prefix(&name, LOG_PREFIX) && text_take_id(&name, &pid) &&
		    proc_is_alive(pid))
			return true;
	}
	return false;
}

static void take_last_exits(struct dumps *dumps)
{
	if (is_any_running(dumps))
		warn_of_missing_lines(dumps,
				      "a process was still running when the recording ended");
	sweep(dumps);
	if (!dumps->saw_edge && dumps->exits_without_handler > 1)
		trace_warn(
			dumps->session->trace,
			"some processes ran without libtracemark-cache.so, as static and 32-bit programs do: if one of them forked, its costs until then count twice");
}

/* With no blocks to hold the costs, the recording is a profile, with functions and calls too. */
static int dumps_finish(struct session *session, void *state)
{
	struct dumps *dumps = state;
	int ret = 0;

	take_last_exits(dumps);
	profile_sum_fold_markers(&dumps->exits);
	vec_for_each(entry, &dumps->exits.entries) {
		struct event event = profile_entry_event(*entry);

		if (ret >= 0 && event.costs->known &&
		    (event.kind == EVENT_PROFILE_LINE || !dumps->saw_edge))
			ret = sink_put(session->sink, &event);
	}
	return ret;
}

static int dumps_prepare(struct session *session, void *state)
{
	struct dumps *dumps = state;

	dumps->session = session;
	line_names_init(&dumps->names, session);
	profile_sum_init(&dumps->exits, &dumps->names);
	dumps->directory = opendir(session->directory);
	if (!dumps->directory)
		return error_errno(session->err, "cannot open %s", session->directory);
	session_setenv(session, TRACEMARK_DUMPS_VARIABLE, "1");
	return 0;
}

static struct sink *dumps_filter(struct session *session, void *state, struct sink *next)
{
	struct dumps *dumps = state;

	dumps->sink.put = dumps_put;
	dumps->next = next;
	return &dumps->sink;
}

static void dumps_release(struct session *session, void *state)
{
	struct dumps *dumps = state;

	if (dumps->directory)
		closedir(dumps->directory);
	profile_sum_release(&dumps->exits);
	line_names_release(&dumps->names);
}

static bool dumps_wanted(const struct session *session)
{
	return trace_meta(session->trace, META_SIMULATED_CACHES);
}

const struct record_feature dumps_feature = {
	.state_size = sizeof(struct dumps),
	.wanted = dumps_wanted,
	.prepare = dumps_prepare,
	.filter = dumps_filter,
	.drain = dumps_drain,
	.finish = dumps_finish,
	.release = dumps_release,
};
