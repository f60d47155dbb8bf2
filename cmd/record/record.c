// SPDX-License-Identifier: MIT
#include "record/record.h"

#include <signal.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "record/origin.h"
#include "record/process/procfs.h"
#include "record/process/runtime_dir.h"
#include "record/process/signals.h"
#include "record/session.h"

/* An event is stamped before it can be read, so a round stops short of the present. */
#define SETTLING_NS (5 * NSEC_PER_MSEC)

/* How long a program gets to act on a signal. */
#define EXIT_TIMEOUT_NS (2 * NSEC_PER_SEC)

struct recorder {
	const struct record_options *options;
	struct record_result *result;
	struct error *err;
	struct trace *trace;
	struct user owner, runner; /* of the output; of the program */
	struct scratch_dir directory;
	struct ftrace *ftrace;
	struct program program;
	struct session_state state;

	s64 start_ns;
	s64 deadline_ns; /* when the program is next urged to end, or given up on */
	int stop_signal; /* the one that was sent to us */
	bool terminated; /* we have sent SIGTERM of our own accord */
	size_t notes_seen; /* of the trace's */
};

/* Calls one of the optional callbacks of each output, up to the first that fails. */
#define call_outputs(recorder, callback, ...)                                          \
	({                                                                             \
		int outcome = 0;                                                       \
		vec_for_each(output, &(recorder)->state.outputs)                       \
			if (outcome >= 0 && (*output)->callback)                       \
				outcome = (*output)->callback(*output, ##__VA_ARGS__); \
		min(outcome, 0);                                                       \
	})

static int find_users(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;

	user_invoking(&recorder->owner);
	if (options->pid)
		return user_of_process(&recorder->runner, options->pid, recorder->err);
	if (options->user)
		return user_named(&recorder->runner, options->user, recorder->err);
	user_invoking(&recorder->runner);
	return 0;
}

static void describe_recording(struct recorder *recorder)
{
	s64 min_duration_ns = recorder->options->features.min_duration_ns;
	struct buf text = { 0 };
	struct utsname system;

	trace_set_meta(recorder->trace, META_CLOCK, text_of("mono"));
	for (char *const *word = recorder->options->command; word && *word; word++)
		buf_printf(&text, "%s%s", text.len ? " " : "", *word);
	if (text.len)
		trace_set_meta(recorder->trace, META_COMMAND, buf_text(&text));
	text.len = 0;
	uname(&system);
	buf_printf(&text, "%s %s %s", system.sysname, system.release, system.machine);
	trace_set_meta(recorder->trace, META_UNAME, buf_text(&text));
	buf_release(&text);
	if (min_duration_ns)
		trace_warn(
			recorder->trace,
			"blocks shorter than %s are missing (--min-duration): counts, totals and percentiles cover only the longer ones, and self time includes the shorter",
			format_duration(min_duration_ns).text);
	recorder->notes_seen = recorder->trace->notes.count; /* it is for the file's readers */
}

/* Whether markers alone would still be what the user asked for. */
static bool can_do_without_ftrace(const struct record_options *options)
{
	return (options->command || options->pid) && !options->features.probes.count &&
	       !ftrace_is_asked_for(&options->ftrace);
}

static int open_ftrace(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	struct session *session = &recorder->state.session;
	struct error *err = recorder->err;
	int ret = ftrace_open(&options->ftrace, recorder->trace, &recorder->ftrace, err);

	if (ret < 0) {
		if (!can_do_without_ftrace(options))
			return ret;
		session_say(session, "%s", err->message);
		session_say(session, "recording markers only, as with --fast: "
				     "scheduler data is missing, and so are GPU jobs");
		if (*err->hint)
			session_say(session, "to have them: %s", err->hint);
		*err = (struct error){ 0 };
		session->options.fast = true;
		return 0;
	}
	if (recorder->ftrace->stale_removed)
		session_say(session, "removed what an earlier recording had left in ftrace");
	session->has_ftrace = true;
	session->marker_fd = recorder->ftrace->marker_fd;
	recorder->state.buffers = recorder->ftrace->buffers;
	recorder->state.clock_ahead_ns = recorder->ftrace->clock_ahead_ns;
	return 0;
}

static int add_output(struct recorder *recorder,
		      int (*open_output)(const struct output_context *context,
					 struct record_output **out))
{
	const struct output_context context = { recorder->options, recorder->result,
						&recorder->state.session, &recorder->owner };
	struct record_output *output;
	int ret = open_output(&context, &output);

	vec_push(&recorder->state.outputs, output);
	return ret;
}

static int open_outputs(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	int ret = options->live ? add_output(recorder, live_output_open) : 0;

	if (ret < 0)
		return ret;
	return add_output(recorder,
			  options->flight.window_ns ? flight_output_open : file_output_open);
}

static int recorder_open(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	struct session *session = &recorder->state.session;
	int ret = find_users(recorder);

	if (ret < 0)
		return ret;
	recorder->state = (struct session_state){ .user = &recorder->runner,
						  .program = &recorder->program,
						  .result = recorder->result,
						  .say = options->say };
	*session = (struct session){ .trace = recorder->trace,
				     .options = options->features,
				     .err = recorder->err,
				     .uid = recorder->runner.uid,
				     .gid = recorder->runner.gid,
				     .pid = options->pid,
				     .command = options->command,
				     .attached = options->pid,
				     .marker_fd = -1 };
	session->options.fast |= session->attached;
	recorder->program.keep_off_stdout = !strcmp(options->output, "-");
	describe_recording(recorder);
	record_origin(recorder->trace, options, &recorder->runner);

	ret = open_outputs(recorder);
	ret = ret ?: open_ftrace(recorder);
	ret = ret ?: scratch_dir_create(&recorder->directory, &recorder->runner, recorder->err);
	session->directory = recorder->directory.path;
	return ret;
}

static void say_new_warnings(struct recorder *recorder)
{
	const struct trace *trace = recorder->trace;

	while (recorder->notes_seen < trace->notes.count) {
		const struct note *note = &trace->notes.items[recorder->notes_seen++];

		if (note->is_warning)
			session_say(&recorder->state.session, "%s",
				    trace_string(trace, note->text));
	}
}

/* While tracing is on. */
static int send_sleepers(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;

	if (!options->pid || !recorder->ftrace || !proc_has_kernel_pids())
		return 0;
	return proc_send_sleepers(recorder->state.session.sink, options->pid);
}

static int recorder_start(struct recorder *recorder)
{
	const struct record_options *options = recorder->options;
	struct session *session = &recorder->state.session;
	int ret = recorder->ftrace ? ftrace_start(recorder->ftrace, recorder->err) : 0;

	ret = ret ?: session_open(&recorder->state);
	/* With tracing on already, no thread can slip between this list and task_newtask. */
	if (!ret && recorder->ftrace && proc_has_kernel_pids())
		ret = proc_send_tasks(recorder->trace, session->sink);
	ret = ret ?: send_sleepers(recorder);
	ret = ret ?: call_outputs(recorder, ready);
	if (!ret && options->command) {
		ret = program_launch(&recorder->program, options->command, &recorder->runner,
				     recorder->ftrace, recorder->err);
		session->pid = recorder->program.pid;
	}
	recorder->start_ns = monotonic_ns();
	recorder->deadline_ns = options->duration_ns ?
					add_saturating(recorder->start_ns, options->duration_ns) :
					S64_MAX;
	ret = ret ?: call_outputs(recorder, started);
	say_new_warnings(recorder);
	if (!ret && options->started)
		options->started();
	return ret;
}

static bool stop_is_wanted(const struct recorder *recorder)
{
	vec_for_each(output, &recorder->state.outputs) {
		if ((*output)->wants_stop)
			return true;
	}
	return false;
}

/*
 * A program is recorded to its end. If we must stop first, it gets the signal
 * that we got, then SIGTERM, and after that it is left to run.
 */
static bool is_over(struct recorder *recorder, s64 now_ns)
{
	struct program *program = &recorder->program;
	bool from_terminal;
	int number = signals_take_stop(&from_terminal);

	if (stop_is_wanted(recorder) && !recorder->terminated)
		recorder->deadline_ns = now_ns;
	if (!program->pid)
		return number || now_ns >= recorder->deadline_ns ||
		       (recorder->options->pid && !proc_is_alive(recorder->options->pid));

	program_check(program);
	if (program->ended)
		return true;
	if (number && !from_terminal)
		kill(program->pid, number);
	if (number && !recorder->stop_signal) {
		recorder->stop_signal = number;
		recorder->deadline_ns = now_ns + EXIT_TIMEOUT_NS;
	} else if (now_ns >= recorder->deadline_ns) {
		if (recorder->terminated)
			return true;
		kill(program->pid, SIGTERM);
		recorder->terminated = true;
		recorder->deadline_ns = now_ns + EXIT_TIMEOUT_NS;
	}
	return false;
}

static bool program_crashed(const struct recorder *recorder)
{
	return recorder->program.ended && WIFSIGNALED(recorder->program.wait_status) &&
	       !recorder->stop_signal && !recorder->terminated;
}

static int recorder_run(struct recorder *recorder)
{
	s64 now_ns;
	int ret = 0;

	while (now_ns = monotonic_ns(), !is_over(recorder, now_ns)) {
		ret = session_drain(&recorder->state, now_ns - SETTLING_NS);
		ret = ret < 0 ? ret : call_outputs(recorder, tick, now_ns - SETTLING_NS);
		if (ret < 0)
			return ret;
		/* A SIGCHLD during the round would not end the wait. */
		program_check(&recorder->program);
		if (!recorder->program.ended)
			session_wait(&recorder->state, now_ns);
	}
	recorder->result->duration_ns = now_ns - recorder->start_ns;
	ret = send_sleepers(recorder);
	if (!ret && recorder->ftrace)
		ret = ftrace_stop(recorder->ftrace, recorder->err);
	ret = ret ?: session_finish(&recorder->state);
	return ret < 0 ? ret : call_outputs(recorder, finish, now_ns, program_crashed(recorder));
}

/* Undoes all that needs root. */
static void recorder_tidy(struct recorder *recorder)
{
	struct program *program = &recorder->program;
	struct session *session = &recorder->state.session;
	struct error err;

	session_release(&recorder->state);
	/* After a failure, the program would hold on to the instance. */
	if (program->pid && !recorder->terminated)
		program_terminate(program, EXIT_TIMEOUT_NS);
	if (program->pid && !program->ended)
		session_say(session, "%s (process %d) is still running",
			    recorder->options->command[0], program->pid);
	scratch_dir_remove(&recorder->directory);
	if (ftrace_close(recorder->ftrace, &err) < 0)
		session_say(session, "%s", err.message);
	say_new_warnings(recorder);
}

static int exit_status(const struct recorder *recorder, int ret)
{
	const struct program *program = &recorder->program;

	if (program->not_executed)
		return ret == -ENOENT ? RECORD_NOT_FOUND : RECORD_CANNOT_EXECUTE;
	if (ret < 0)
		return RECORD_FAILED;
	if (!program->pid)
		return 0;
	if (recorder->stop_signal && (recorder->terminated || !program->ended))
		return STATUS_SIGNALLED + recorder->stop_signal;
	/* It ended because the time was up, which is what was asked. */
	if (recorder->terminated)
		return 0;
	return program_status(program);
}

int record_run(const struct record_options *options, struct record_result *result,
	       struct error *err)
{
	struct recorder recorder = { options, result, err, trace_new() };
	int ret;

	*result = (struct record_result){ 0 };
	monotonic_offset_ns = proc_monotonic_offset_ns(0);
	signals_catch();
	ret = recorder_open(&recorder) ?: recorder_start(&recorder) ?: recorder_run(&recorder);
	recorder_tidy(&recorder);
	/* A conversion may still take long. After a failure, a write may still be stuck. */
	if (ret >= 0)
		signals_allow_stop();
	ret = user_become(&recorder.owner, err) ?: ret;
	ret = call_outputs(&recorder, conclude, ret < 0 ? err : NULL) ?: ret;
	result->status = exit_status(&recorder, ret);

	vec_for_each(output, &recorder.state.outputs)
		(*output)->close(*output);
	vec_release(&recorder.state.outputs);
	program_release(&recorder.program);
	user_release(&recorder.owner);
	user_release(&recorder.runner);
	trace_free(recorder.trace);
	return ret;
}

void record_result_release(struct record_result *result)
{
	vec_release(&result->losses);
	free(result->last_snapshot);
}
