// SPDX-License-Identifier: MIT
/* --flight: decides when the last seconds are saved, and where. One is saved at a time. */
#include "record/output/output.h"

#include <unistd.h>

#include "base/alloc.h"
#include "base/units.h"
#include "record/flight/control.h"
#include "record/flight/snapshot_writer.h"
#include "record/output/file.h"
#include "record/process/signals.h"

/* After a trigger, time for the frame around the slow block to end. */
#define AFTERMATH_NS (100 * NSEC_PER_MSEC)

#define NO_REQUEST ((struct control_request){ .connection = -1, .file = -1 })

/* A snapshot that is wanted, or being saved. */
struct snapshot {
	char *reason; /* NULL for no snapshot */
	struct overrun fired; /* only a time, unless a block or a frame is the reason */
	s64 due_ns;
	struct control_request client;
	char *path; /* NULL if it goes to the client */
};

struct flight_output {
	struct record_output output;
	struct output_context context;
	const struct flight_options *options;
	struct flight *flight;
	struct sink *triggers; /* NULL without triggers */
	struct trigger_listener listener;

	struct snapshot wanted, saving;
	struct snapshot_writer writer;
	s64 last_save_ns;
	s64 files; /* begun under the output's name */
	s64 saved, saved_unasked, missed;
	struct error failure; /* of the last save that nobody was waiting for */

	int control_fd;
	struct control_request stopper;
	struct buf log; /* lines, each ended by a NUL, that a stopper gets to see */
};

#define flight_output_of(pointer) container_of(pointer, struct flight_output, output)

static int put(struct sink *sink, const struct event *event)
{
	struct flight_output *self = container_of(sink, struct flight_output, output.sink);
	int ret = sink_put(flight_sink(self->flight), event);

	return ret < 0 || !self->triggers ? ret : sink_put(self->triggers, event);
}

static void set_reason(struct snapshot *snapshot, char *reason, const struct overrun *overrun)
{
	snapshot->reason = reason;
	snapshot->fired =
		overrun ? *overrun : (struct overrun){ .end_ns = monotonic_ns(), .tid = NO_TID };
}

/*
 * For what the program causes, which could be every frame. Waiting half a window
 * after the last snapshot loses nothing: the moment is still in the next.
 * So does leaving it to a snapshot that is already waiting. Takes over reason.
 * overrun is NULL unless a trigger fired.
 */
static void want_unasked(struct flight_output *self, char *reason, const struct overrun *overrun)
{
	s64 window_ns = self->options->window_ns, delay_ns = overrun ? AFTERMATH_NS : 0;
	s64 due_ns = max(monotonic_ns() + min(delay_ns, window_ns / 4),
			 self->last_save_ns + window_ns / 2);

	if (self->wanted.reason) {
		free(reason);
	} else if (self->saved_unasked >= self->options->max_snapshots) {
		self->missed++;
		free(reason);
	} else {
		self->saved_unasked++;
		set_reason(&self->wanted, reason, overrun);
		self->wanted.due_ns = due_ns;
	}
}

static void want_now(struct flight_output *self, const char *reason)
{
	if (!self->wanted.reason)
		set_reason(&self->wanted, xstrdup(reason), NULL);
	self->wanted.due_ns = monotonic_ns();
}

static void on_trigger(struct trigger_listener *listener, const struct overrun *overrun)
{
	want_unasked(container_of(listener, struct flight_output, listener),
		     xasprintf("%.*s took %s", TEXT_ARGS(overrun->name),
			       format_duration(overrun->duration_ns).text),
		     overrun);
}

static void take_program_request(struct flight_output *self)
{
	if (self->context.session->snapshot_wanted)
		want_unasked(self, xstrdup("the program asked"), NULL);
	self->context.session->snapshot_wanted = false;
}

static void take_client_request(struct flight_output *self)
{
	struct control_request request;

	/* Others wait in the socket's queue. */
	if (self->control_fd < 0 || self->wanted.client.connection >= 0 ||
	    self->output.wants_stop ||
	    !control_accept(self->control_fd, self->context.owner->uid, &request))
		return;
	if (request.verb == CONTROL_STOP) {
		self->stopper = request;
		self->output.wants_stop = true;
	} else {
		want_now(self, "on request");
		self->wanted.client = request;
	}
}

/* trace.tmk, trace-2.tmk, trace-3.tmk, ... */
static char *numbered_path(const char *path, s64 number)
{
	const char *name = basename(path), *dot = strrchr(name, '.');

	if (number == 1)
		return xstrdup(path);
	if (!dot || dot == name)
		dot = strchr(name, '\0');
	return xasprintf("%.*s-%lld%s", (int)(dot - path), path, number, dot);
}

static void tell(struct flight_output *self, char *message)
{
	session_say(self->context.session, "%s", message);
	if (self->control_fd >= 0)
		buf_put(&self->log, message, strlen(message) + 1);
	free(message);
}

static void report_saved(struct flight_output *self, const struct flight_extent *extent)
{
	const struct snapshot *snapshot = &self->saving;
	char *message = xasprintf(
		"saved %s (%s): %s events of the last %s, %s%s", snapshot->path ?: "a snapshot",
		snapshot->reason, format_count((s64)extent->events).text,
		format_duration(extent->duration_ns).text, format_bytes((s64)extent->bytes).text,
		extent->short_of_memory ? "; --flight-memory had room for no more" : "");

	self->saved++;
	if (snapshot->path) {
		free(self->context.result->last_snapshot);
		self->context.result->last_snapshot = xstrdup(snapshot->path);
	}
	if (snapshot->client.connection < 0) {
		tell(self, message);
	} else {
		control_say(&snapshot->client, message);
		free(message);
	}
}

/* A snapshot that fails does not end the recording: there may be room for the next. */
static void end_save(struct flight_output *self, const struct error *failure)
{
	if (self->saving.client.connection >= 0) {
		control_answer(&self->saving.client, failure);
	} else if (failure) {
		tell(self, xstrdup(failure->message));
		self->failure = *failure;
	}
	free(self->saving.reason);
	free(self->saving.path);
	self->saving = (struct snapshot){ .client = NO_REQUEST };
}

static void collect_save(struct flight_output *self, bool wait)
{
	struct flight_extent extent;
	struct error err = { 0 };
	int ret =
		self->writer.pid ? snapshot_writer_collect(&self->writer, wait, &extent, &err) : 0;

	if (ret > 0)
		report_saved(self, &extent);
	if (ret)
		end_save(self, ret < 0 ? &err : NULL);
}

static void begin_save(struct flight_output *self, s64 end_ns)
{
	struct snapshot *snapshot = &self->saving;
	struct error err = { 0 };

	*snapshot = self->wanted;
	self->wanted = (struct snapshot){ .client = NO_REQUEST };
	self->last_save_ns = end_ns;
	trace_set_trigger(self->context.session->trace,
			  (struct trace_trigger){ snapshot->reason,
						  min(snapshot->fired.end_ns, end_ns),
						  snapshot->fired.tid, snapshot->fired.name });
	if (snapshot->client.file < 0)
		snapshot->path = numbered_path(self->context.options->output, ++self->files);
	if (snapshot_writer_start(&self->writer,
				  &(struct save_job){ self->flight, self->context.session->err,
						      self->context.owner, end_ns, snapshot->path,
						      snapshot->client.file,
						      self->context.options->for_gpuvis },
				  &err) < 0)
		end_save(self, &err);
}

static int tick(struct record_output *output, s64 until_ns)
{
	struct flight_output *self = flight_output_of(output);
	/* A snapshot waits for its stacks, but not until its moment has left the window. */
	s64 lag_ns = min(self->context.session->lag_ns, self->options->window_ns / 4);

	flight_advance(self->flight, until_ns);
	collect_save(self, false);
	take_program_request(self);
	take_client_request(self);
	if (signals_take_snapshot())
		want_now(self, "SIGUSR1");
	if (self->wanted.reason && self->wanted.due_ns <= until_ns - lag_ns && !self->writer.pid)
		begin_save(self, until_ns);
	return 0;
}

static void explain_quiet_triggers(struct flight_output *self)
{
	const struct trigger *unseen = self->triggers ? triggers_unseen(self->triggers) : NULL;

	if (unseen)
		tell(self,
		     xasprintf("no block named \"%.*s\" ever ended, so its trigger could not fire",
			       TEXT_ARGS(unseen->name)));
	if (self->missed)
		tell(self,
		     xasprintf("%s more snapshots were wanted; --max-snapshots allows %lld",
			       format_count(self->missed).text, self->options->max_snapshots));
	if (!self->saved && !self->failure.code)
		tell(self, xstrdup("no trigger fired, so nothing was saved"));
}

static int finish(struct record_output *output, s64 end_ns, bool program_crashed)
{
	struct flight_output *self = flight_output_of(output);

	collect_save(self, true);
	take_program_request(self);
	if (signals_take_snapshot())
		want_now(self, "SIGUSR1");
	if (program_crashed)
		want_now(self, "the program was killed");
	if (!self->saved && !self->triggers)
		want_now(self, "at the end");
	if (self->wanted.reason) {
		begin_save(self, end_ns);
		collect_save(self, true);
	}
	explain_quiet_triggers(self);
	if (self->failure.code)
		return error_set(self->context.session->err, self->failure.code,
				 "a snapshot could not be saved");
	return 0;
}

/* The recorder's own summary has nowhere to go, so the stopper gets the gist. */
static void answer_stopper(struct flight_output *self, const struct error *failure)
{
	const struct record_result *result = self->context.result;
	struct error losses = { 0 };
	s64 count = 0;

	for (struct text lines = buf_text(&self->log); lines.len;)
		control_say(&self->stopper, text_take_until(&lines, '\0').ptr);
	vec_for_each(loss, &result->losses)
		count = add_saturating(count, loss->count);
	if (result->losses.count) {
		error_describe(&losses, -EOVERFLOW, "lost %s events while recording",
			       count ? format_count(count).text : "some");
		if (self->context.options->strict && !failure)
			failure = &losses;
		else
			control_say(&self->stopper, losses.message);
	}
	control_answer(&self->stopper, failure);
}

/* Only now may "stop" return: whoever ran it expects ftrace to be as it was. */
static int conclude(struct record_output *output, const struct error *failure)
{
	struct flight_output *self = flight_output_of(output);

	if (self->control_fd >= 0)
		close(self->control_fd);
	self->control_fd = -1;
	if (self->stopper.connection >= 0)
		answer_stopper(self, failure);
	return 0;
}

static void close_output(struct record_output *output)
{
	struct flight_output *self = flight_output_of(output);

	collect_save(self, true);
	free(self->wanted.reason);
	buf_release(&self->log);
	triggers_close(self->triggers);
	flight_close(self->flight);
	free(self);
}

/* Better now than when the slow frame has come and gone. */
static int check_output(const struct output_context *context)
{
	struct recording_file file;
	int ret = recording_file_open(&file, context->options->output, context->owner,
				      (struct export_options){ 0 }, context->session->err);

	recording_file_close(&file);
	return ret;
}

int flight_output_open(const struct output_context *context, struct record_output **out)
{
	const struct flight_options *options = &context->options->flight;
	struct flight_output *self = xnew(struct flight_output);
	struct trace *trace = context->session->trace;
	struct error *err = context->session->err;

	*self = (struct flight_output){
		.output = { .sink.put = put,
			    .tick = tick,
			    .finish = finish,
			    .conclude = conclude,
			    .close = close_output },
		.context = *context,
		.options = options,
		.flight = flight_open(trace, options->window_ns, options->memory_bytes, err),
		.listener.fired = on_trigger,
		.wanted.client = NO_REQUEST,
		.saving.client = NO_REQUEST,
		.last_save_ns = S64_MIN,
		.control_fd = -1,
		.stopper = NO_REQUEST,
	};
	*out = &self->output;
	if (options->trigger_count) {
		self->triggers = triggers_open(trace, options->triggers, options->trigger_count,
					       &self->listener, err);
		flight_add_root(self->flight, triggers_root(self->triggers));
	}
	if (check_output(context) < 0)
		return error_code(err);
	if (!options->name)
		return 0;
	self->control_fd = control_listen(context->owner->uid, options->name, err);
	return min(self->control_fd, 0);
}
