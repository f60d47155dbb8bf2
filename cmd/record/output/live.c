// SPDX-License-Identifier: MIT
/* --live: the blocks table, redrawn while the recording goes on. */
#include "record/output/output.h"

#include "base/alloc.h"
#include "decode/decode.h"
#include "order/reorder_window.h"
#include "order/summary.h"
#include "report/live.h"

/* Spans that are written at their end nest properly if they are shorter than this. */
#define ORDERING_WINDOW_NS (250 * NSEC_PER_MSEC)

/* store.sink -> decode -> decoded -> window -> model */
struct live_store {
	struct store store;
	struct sink decoded;
	struct sink *decode, *window;
	struct trace *trace;
	struct model *model;
	struct live *live;
};

#define live_store_of(pointer) container_of(pointer, struct live_store, store)

static int put(struct sink *sink, const struct event *event)
{
	return sink_put(container_of(sink, struct live_store, store.sink)->decode, event);
}

static int put_decoded(struct sink *sink, const struct event *event)
{
	struct live_store *self = container_of(sink, struct live_store, decoded);

	summary_add_decoded(self->trace, event);
	return sink_put(self->window, event);
}

static int tick(struct store *store, s64 until_ns)
{
	struct live_store *self = live_store_of(store);
	int ret = window_flush(self->window, until_ns - ORDERING_WINDOW_NS);

	return ret < 0 ? ret : live_tick(self->live);
}

static int finish(struct store *store, s64 end_ns, bool program_crashed)
{
	struct live_store *self = live_store_of(store);
	int ret = window_flush(self->window, S64_MAX);

	ret = ret < 0 ? ret : model_finish(self->model);
	return ret < 0 ? ret : live_finish(self->live);
}

static void close_store(struct store *store)
{
	struct live_store *self = live_store_of(store);

	live_close(self->live);
	decode_close(self->decode);
	window_close(self->window);
	model_free(self->model);
	free(self);
}

int live_store_open(const struct store_context *context, struct store **out)
{
	struct live_store *self = xnew(struct live_store);
	struct error *err = context->session->err;

	self->store = (struct store){
		.sink.put = put, .tick = tick, .finish = finish, .close = close_store
	};
	self->decoded.put = put_decoded;
	self->trace = context->session->trace;
	self->model = model_new(self->trace, NULL, err);
	self->window = window_open(ORDERING_WINDOW_NS, model_sink(self->model));
	self->decode = decode_open(self->trace, false, &self->decoded, err);
	*out = &self->store;
	return live_open(self->model, NULL, context->options->live, &self->live, err);
}
