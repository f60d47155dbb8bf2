/* SPDX-License-Identifier: MIT */
/*
 * An optional part of a recording, such as shared memory, cache costs or
 * symbols. record/session.c lists them, in the order in which they run.
 */
#ifndef RECORD_FEATURE_H
#define RECORD_FEATURE_H

#include <sys/types.h>

#include "base/error.h"
#include "record/probe/spec.h"
#include "record/sample/counter.h"
#include "trace/trace.h"

/* The options of "tracemark record" that features read. */
struct feature_options {
	bool fast; /* also set when there is no ftrace, and with -p */
	s64 min_duration_ns;
	const char *cache; /* NULL, "auto", "hw" or "sim" */
	const char *perf_events;
	bool functions;
	s64 function_depth; /* 0 for no limit */
	const char *function_filter;
	bool allocs, locks, frames;
	bool stacks; /* for allocations */
	s64 sample_hz; /* 0 for the default */
	s64 sample_period; /* of counters; 0 for each one's default */
	bool no_sample;
	struct probe_options probes;
};

struct sample_loss {
	s64 count;
	bool may_be_more; /* a ring was full, or the sampler was throttled or has failed */
};

/* A feature's events in time order, which are merged with the kernel's and so with all others. */
struct ordered_source {
	s64 (*next_ns)(struct ordered_source *source); /* S64_MAX if this round has no more */
	int (*send_next)(struct ordered_source *source);
	struct sink *sink; /* where it sends them */
};

/* For calls and returns, which can be too many to pass through the filters. */
struct call_namer {
	/* Makes a begin or an end of such an extension record. False if it is to be left out. */
	bool (*name)(struct call_namer *namer, struct event *event);
};

/* The recording, as features see it. */
struct session {
	struct trace *trace; /* times are CLOCK_MONOTONIC */
	struct feature_options options;
	struct error *err;
	struct sink *sink; /* takes events in any order; time order makes a faster file */
	struct call_namer *call_namer; /* from the first drain on */
	uid_t uid; /* of the user who runs the program */
	gid_t gid;
	pid_t pid; /* the program: set from the start with -p, else once it is launched */
	char *const *command; /* NULL unless we launch it */
	bool attached;
	bool has_ftrace;
	int marker_fd; /* the recording's trace_marker, O_CLOEXEC; -1 without ftrace */
	const char *directory; /* temporary; of all users, only the program's and root can enter */
	bool snapshot_wanted; /* set it when the program asks for one */
	s64 drain_interval_ns; /* lower it to be drained more often */
	s64 lag_ns; /* how far before the end of the round events may still come */
	sampled_counter_list sampled_counters; /* filled by one prepare(), for a later follow() */
	struct sample_loss lost_samples;
};

/* Every callback is optional; state is state_size zeroed bytes. */
struct record_feature {
	size_t state_size;
	bool (*wanted)(const struct session *session);

	/* Before the launch or the attach. */
	int (*prepare)(struct session *session, void *state);

	/* Returns a sink through which raw events, undecoded, and frame marks pass on to next. */
	struct sink *(*filter)(struct session *session, void *state, struct sink *next);

	/* Once session->pid is known. A program that we launch waits for this before its exec. */
	void (*follow)(struct session *session, void *state);

	/* Sends what it has that is stamped up to until_ns, which is S64_MAX the last time. */
	int (*drain)(struct session *session, void *state, s64 until_ns);

	/* After the last drain, while the sink is still open. */
	int (*finish)(struct session *session, void *state);
	void (*release)(struct session *session, void *state);
};

extern const struct record_feature cost_feature, dumps_feature, hooks_feature, markers_feature,
	symbols_feature, sample_feature, presents_feature, probe_feature;

/* For prepare(): these shape the program's launch. */
void session_setenv(struct session *session, const char *name, const char *value);
/* Adds to a list with colons, such as PATH. One that is not set starts as if_unset. */
void session_append_env(struct session *session, const char *name, const char *value,
			const char *if_unset);
void session_preload(struct session *session, const char *path);
void session_wrap(struct session *session, const char *const *argv); /* runs it under argv */
bool session_is_wrapped(struct session *session);

/* For prepare(), of one feature at most. It sets source->sink. */
void session_merge(struct session *session, struct ordered_source *source);

/* For drain(): sends the kernel's records up to until_ns now. session->sink does so by itself. */
int session_catch_up(struct session *session, s64 until_ns);

/* Every drain() is called at once whenever fd is readable. */
void session_watch(struct session *session, int fd);
void session_unwatch(struct session *session, int fd);

/* Runs check in a child process as the program's user; returns its result, 0 or -errno. */
int session_as_user(struct session *session, int (*check)(void *context), void *context);

/* For good, in a child that the feature has forked and will wait for. It fits as a callback. */
int session_become_user(void *session);

/* Likewise, and takes the environment that a launched program gets. */
int session_become_program(struct session *session);

/* Tells the user something at once. */
void session_say(struct session *session, const char *format, ...) printf_like(2, 3);

#endif
