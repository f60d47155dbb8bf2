// SPDX-License-Identifier: MIT
/* --live: the blocks table, redrawn while the recording goes on. */
#include "record/output/output.h"

#include "base/alloc.h"
#include "decode/decode.h"
#include "order/reorder_window.h"
#include "order/summary.h"
#include "report/live.h"

/* output.sink -> decode -> decoded -> window -> model */
struct live_output {
	struct record_output output;
	struct sink decoded;
	struct sink *decode, *window;
	struct trace *trace;
	struct model *model;
	struct live *live;
};

#define live_output_of(pointer) container_of(pointer, struct live_output, output)

static int put(struct sink *sink, const struct event *event)
{
	return sink_put(container_of(sink, struct live_output, output.sink)->decode, event);
}

static int put_decoded(struct sink *sink, const struct event *event)
{
	struct live_output *self = container_of(sink, struct live_output, decoded);

	summary_add_decoded(self->trace, event);
	return sink_put(self->window, event);
}

static int tick(struct record_output *output, s64 until_ns)
{
	struct live_output *self = live_output_of(output);
	int ret = window_advance(self->window, until_ns);

	return ret < 0 ? ret : live_tick(self->live);
}

static int finish(struct record_output *output, s64 end_ns, bool program_crashed)
{
	struct live_output *self = live_output_of(output);
	int ret = window_flush(self->window);

	ret = ret < 0 ? ret : model_finish(self->model);
	return ret < 0 ? ret : live_finish(self->live);
}

static void close_output(struct record_output *output)
{
	struct live_output *self = live_output_of(output);

	live_close(self->live);
	decode_close(self->decode);
	window_close(self->window);
	model_free(self->model);
	free(self);
}

int live_output_open(const struct output_context *context, struct record_output **out)
{
	struct live_output *self = xnew(struct live_output);
	struct error *err = context->session->err;

	self->output = (struct record_output){
		.sink.put = put, .tick = tick, .finish = finish, .close = close_output
	};
	self->decoded.put = put_decoded;
	self->trace = context->session->trace;
	self->model = model_new(self->trace, NULL, err);
	self->window = window_open(model_sink(self->model));
	self->decode = decode_open(self->trace, false, &self->decoded, err);
	*out = &self->output;
	return live_open(self->model, NULL, context->options->live, &self->live, err);
}
