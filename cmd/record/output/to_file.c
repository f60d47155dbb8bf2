// SPDX-License-Identifier: MIT
/* An ordinary recording: everything goes to one file as it comes. */
#include "record/output/output.h"

#include "base/alloc.h"
#include "record/output/file.h"
#include "trace/batch.h"
#include "write/tmk/tmk.h"

/* The most that SIGKILL can cost, and how far a reader of the pipe lags. */
#define FLUSH_INTERVAL_NS (500 * NSEC_PER_MSEC)

struct file_output {
	struct record_output output;
	struct output_context context;
	struct recording_file file;
	struct sink *writer;
	s64 flushed_ns;
};

#define file_output_of(pointer) container_of(pointer, struct file_output, output)

static int put(struct sink *sink, const struct event *event)
{
	return sink_put(container_of(sink, struct file_output, output.sink)->writer, event);
}

static int put_batch(struct sink *sink, struct event_batch batch)
{
	return sink_put_batch(container_of(sink, struct file_output, output.sink)->writer, batch);
}

/* An output that takes nothing should fail before the program has run. */
static int ready(struct record_output *output)
{
	return tmk_writer_flush(file_output_of(output)->writer);
}

/* Only now, so that a mistyped command does not cost the previous recording. */
static int started(struct record_output *output)
{
	struct file_output *self = file_output_of(output);

	return recording_file_publish(&self->file, self->context.session->err);
}

static int tick(struct record_output *output, s64 until_ns)
{
	struct file_output *self = file_output_of(output);

	if (until_ns - self->flushed_ns < FLUSH_INTERVAL_NS)
		return 0;
	self->flushed_ns = until_ns;
	return tmk_writer_flush(self->writer);
}

static int finish(struct record_output *output, s64 end_ns, bool program_crashed)
{
	struct file_output *self = file_output_of(output);
	int ret = tmk_writer_finish(self->writer);

	self->context.result->bytes = tmk_writer_bytes(self->writer);
	return ret;
}

static int conclude(struct record_output *output, const struct error *failure)
{
	struct file_output *self = file_output_of(output);
	struct record_result *result = self->context.result;

	if (failure) {
		recording_file_blame(&self->file, self->context.session->err);
		return 0;
	}
	result->path = self->file.path;
	return recording_file_commit(&self->file, &result->bytes, self->context.session->err);
}

static void close_output(struct record_output *output)
{
	struct file_output *self = file_output_of(output);

	if (self->writer)
		tmk_writer_close(self->writer);
	recording_file_close(&self->file);
	free(self);
}

int file_output_open(const struct output_context *context, struct record_output **out)
{
	struct file_output *self = xnew(struct file_output);
	struct session *session = context->session;
	struct export_options export = { context->options->for_gpuvis, context->options->say };
	int ret;

	self->output = (struct record_output){ .sink = { put, put_batch },
					       .ready = ready,
					       .started = started,
					       .tick = tick,
					       .finish = finish,
					       .conclude = conclude,
					       .close = close_output };
	self->context = *context;
	*out = &self->output;
	ret = recording_file_open(&self->file, context->options->output, context->owner, export,
				  session->err);
	if (ret >= 0)
		self->writer =
			tmk_writer_open(session->trace, self->file.output.file, session->err);
	return ret;
}
