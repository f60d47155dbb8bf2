// SPDX-License-Identifier: MIT
#include "record/sample/namer.h"

#include <linux/perf_event.h>
#include <pthread.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/output.h"
#include "record/feature.h"
#include "symbols/frame_names.h"
#include "trace/stack.h"

/* Some twenty seconds of one busy thread. As much again may be being named. */
#define QUEUE_BYTES_MAX (16 << 20)
#define WRITE_BYTES (32 << 10)
#define READ_BYTES (64 << 10)

struct namer {
	pthread_t thread;

	/* The unwinding thread's. */
	struct buf added;
	size_t backlog_bytes;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct buf queue; /* each struct unnamed_stack is followed by what it points to */
	struct sampler_progress progress;
	bool has_news, is_finishing;

	/* The naming thread's. */
	struct frame_names names; /* in a trace of its own */
	struct map dsos; /* ours, by the unwinder's */
	int kallsyms_fd; /* until it has been read */
	u32 sites_sent;
	size_t notes_sent;
	struct buf out;
	int out_fd;
};

static size_t begin_message(struct namer *namer, enum sampler_message_kind kind)
{
	buf_put(&namer->out, &(struct sampler_message){ kind }, sizeof(struct sampler_message));
	return namer->out.len;
}

static void end_message(struct namer *namer, size_t start)
{
	u32 size = (u32)(namer->out.len - start);

	memcpy(namer->out.data + start - sizeof(size), &size, sizeof(size));
}

static void put_message(struct namer *namer, enum sampler_message_kind kind, const void *data,
			size_t size)
{
	size_t start = begin_message(namer, kind);

	buf_put(&namer->out, data, size);
	end_message(namer, start);
}

static void flush(struct namer *namer)
{
	if (write_all(namer->out_fd, namer->out.data, namer->out.len) < 0)
		_exit(EXIT_FAILURE); /* the recorder is gone */
	namer->out.len = 0;
}

static void put_new_sites(struct namer *namer)
{
	const struct trace *trace = namer->names.trace;

	while (namer->sites_sent < trace->sites.strings.count) {
		struct site site = trace_site(trace, ++namer->sites_sent);
		size_t start = begin_message(namer, SAMPLER_SITE);

		buf_printf(&namer->out, "%s%c%s%c%s%c", trace_string(trace, site.function), 0,
			   trace_string(trace, site.file), 0, trace_string(trace, site.object), 0);
		buf_put_varint(&namer->out, site.line);
		end_message(namer, start);
	}
}

static void put_new_warnings(struct namer *namer)
{
	const struct trace *trace = namer->names.trace;

	while (namer->notes_sent < trace->notes.count) {
		struct text text = trace_text(trace, trace->notes.items[namer->notes_sent++].text);

		put_message(namer, SAMPLER_WARNING, text.ptr, text.len);
	}
}

static void read_kallsyms(struct namer *namer)
{
	struct buf *text = &namer->names.kernel->kallsyms;
	ssize_t got;

	while ((got = read(namer->kallsyms_fd, buf_reserve(text, READ_BYTES), READ_BYTES)) > 0)
		text->len += (size_t)got;
	close(namer->kallsyms_fd);
	namer->kallsyms_fd = -1;
}

static void add_kernel_chain(struct namer *namer, struct text chain)
{
	struct cursor in = cursor_of(chain.ptr, chain.len);

	if (chain.len && namer->kallsyms_fd >= 0)
		read_kallsyms(namer);
	while (cursor_left(&in)) {
		u64 address = cursor_u64(&in);

		if (address < PERF_CONTEXT_MAX)
			frame_names_add_kernel(&namer->names, address);
	}
}

/* Each line is like "[<0>] pipe_read+0x2c/0x40". */
static void add_kernel_text(struct frame_names *names, struct text proc_stack)
{
	while (proc_stack.len) {
		struct text line = text_take_until(&proc_stack, '\n');

		text_take_until(&line, ' ');
		if (text_find(line, "+"))
			vec_push(&names->sites,
				 trace_kernel_site(names->trace, text_take_until(&line, '+')));
	}
}

static struct dso *own_dso(struct namer *namer, const struct dso *unwinders)
{
	struct dso *dso = map_get(&namer->dsos, (uintptr_t)unwinders, 0);

	if (dso || !unwinders)
		return dso;
	dso = symbolizer_add_dso(namer->names.symbolizer, dso_first_file(unwinders));
	if (dso)
		map_put(&namer->dsos, (uintptr_t)unwinders, 0, dso);
	return dso;
}

static void close_dso(struct namer *namer, const struct dso *unwinders)
{
	struct dso *dso = map_remove(&namer->dsos, (uintptr_t)unwinders, 0);

	if (dso)
		symbolizer_close_dso(namer->names.symbolizer, dso);
}

static void put_stack(struct namer *namer, const struct unnamed_stack *stack)
{
	struct frame_names *names = &namer->names;
	size_t start;

	names->sites.count = 0;
	add_kernel_chain(namer, stack->kernel_chain);
	add_kernel_text(names, stack->kernel_text);
	for (size_t i = 0; i < stack->depth; i++) {
		struct unwound_frame frame = stack->frames[i];

		frame.at.dso = own_dso(namer, frame.at.dso);
		frame_names_add_user(names, stack->origin.pid, stack->origin.ts, &frame);
	}
	frame_names_end(names);

	put_new_sites(namer);
	start = begin_message(namer, SAMPLER_STACK);
	buf_put(&namer->out, &stack->origin, sizeof(stack->origin));
	buf_put(&namer->out, names->sites.items, names->sites.count * sizeof(u32));
	end_message(namer, start);
}

static size_t padding_after(size_t size)
{
	return -size % _Alignof(struct unnamed_stack);
}

static void put_stacks(struct namer *namer, const struct buf *batch)
{
	struct cursor in = cursor_of(batch->data, batch->len);

	while (cursor_left(&in)) {
		struct unnamed_stack stack;

		memcpy(&stack, cursor_take(&in, sizeof(stack)), sizeof(stack));
		stack.frames = (const void *)cursor_take(&in, stack.depth * sizeof(*stack.frames));
		stack.kernel_chain = cursor_text(&in, stack.kernel_chain.len);
		stack.kernel_text = cursor_text(&in, stack.kernel_text.len);
		cursor_take(&in, padding_after(stack.kernel_text.len));
		if (stack.closed)
			close_dso(namer, stack.closed);
		else
			put_stack(namer, &stack);
		if (namer->out.len >= WRITE_BYTES)
			flush(namer);
	}
}

/* False once there will be no more. */
static bool take_batch(struct namer *namer, struct buf *batch, struct sampler_progress *progress)
{
	bool has_news;

	pthread_mutex_lock(&namer->lock);
	while (!namer->has_news && !namer->is_finishing)
		pthread_cond_wait(&namer->changed, &namer->lock);
	has_news = namer->has_news;
	*batch = namer->queue;
	*progress = namer->progress;
	namer->queue = (struct buf){ 0 };
	namer->has_news = false;
	pthread_mutex_unlock(&namer->lock);
	return has_news;
}

static void release_names(struct namer *namer)
{
	frame_names_release(&namer->names);
	symbolizer_free(namer->names.symbolizer);
	trace_free(namer->names.trace);
	map_release(&namer->dsos, NULL);
}

static void *run(void *context)
{
	struct namer *namer = context;
	struct sampler_progress progress;
	struct buf batch;

	while (take_batch(namer, &batch, &progress)) {
		put_stacks(namer, &batch);
		buf_release(&batch);
		put_new_warnings(namer);
		put_message(namer, SAMPLER_PROGRESS, &progress, sizeof(progress));
		flush(namer);
	}
	release_names(namer);
	return NULL;
}

struct namer *namer_start(struct session *session, int kallsyms_fd, int out_fd)
{
	struct symbolizer_options options = { session_become_user, session, .forks_early = true };
	struct namer *namer = xnew(struct namer);
	struct trace *trace = trace_new();

	pthread_mutex_init(&namer->lock, NULL);
	pthread_cond_init(&namer->changed, NULL);
	namer->names =
		(struct frame_names){ trace, symbolizer_new(trace, options), kernel_new(trace) };
	namer->kallsyms_fd = kallsyms_fd;
	namer->out_fd = out_fd;
	if (pthread_create(&namer->thread, NULL, run, namer) == 0)
		return namer;
	release_names(namer);
	free(namer);
	return NULL;
}

bool namer_add(struct namer *namer, const struct unnamed_stack *stack)
{
	struct buf *added = &namer->added;

	if (namer->backlog_bytes + added->len > QUEUE_BYTES_MAX)
		return false;
	buf_put(added, stack, sizeof(*stack));
	buf_put(added, stack->frames, stack->depth * sizeof(*stack->frames));
	buf_put_text(added, stack->kernel_chain);
	buf_put_text(added, stack->kernel_text);
	buf_put_le(added, 0, padding_after(stack->kernel_text.len));
	return true;
}

void namer_close_dso(struct namer *namer, const struct dso *dso)
{
	const struct unnamed_stack notice = { .closed = dso };

	buf_put(&namer->added, &notice, sizeof(notice));
}

void namer_submit(struct namer *namer, struct sampler_progress progress)
{
	pthread_mutex_lock(&namer->lock);
	buf_put_text(&namer->queue, buf_text(&namer->added));
	namer->backlog_bytes = namer->queue.len;
	namer->progress = progress;
	namer->has_news = true;
	pthread_mutex_unlock(&namer->lock);
	pthread_cond_signal(&namer->changed);
	namer->added.len = 0;
}

void namer_finish(struct namer *namer)
{
	pthread_mutex_lock(&namer->lock);
	namer->is_finishing = true;
	pthread_mutex_unlock(&namer->lock);
	pthread_cond_signal(&namer->changed);
	pthread_join(namer->thread, NULL);
}
