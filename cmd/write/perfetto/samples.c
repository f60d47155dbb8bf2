// SPDX-License-Identifier: MIT
/* Samples as Perfetto's perf samples, and the interned call stacks that they and waits refer to. */
#include "analyze/call_tree.h"
#include "analyze/stack_functions.h"
#include "base/alloc.h"
#include "write/perfetto/perfetto.h"
#include "write/perfetto/proto.h"

#define BLOCK_MAPPING "[block]"
#define UNKNOWN_MAPPING "[unknown]"

struct perfetto_samples {
	struct observer observer;
	struct trace *trace;
	FILE *out;
	s64 shift_ns;
	struct buf packet;
	struct map callstacks; /* the iid, by block and stack */
	struct map defined; /* by interned_data_field and iid */
	VEC(s64) sampled_ns; /* by CPU */
};

/* Opens the entry, in the packet's interned data, unless it has been written. Returns 0 if so. */
static size_t open_entry(struct perfetto_samples *writer, enum interned_data_field table, u64 iid)
{
	size_t entry;

	if (map_put(&writer->defined, table, iid, writer))
		return 0;
	entry = proto_open(&writer->packet, table);
	proto_uint(&writer->packet, INTERNED_IID, iid);
	return entry;
}

static void define_string(struct perfetto_samples *writer, enum interned_data_field table,
			  str_id id)
{
	size_t entry = open_entry(writer, table, id);

	if (!entry)
		return;
	proto_string(&writer->packet, INTERNED_TEXT, trace_text(writer->trace, id));
	proto_close(&writer->packet, entry);
}

static void define_mapping(struct perfetto_samples *writer, str_id object)
{
	size_t entry;

	define_string(writer, INTERNED_MAPPING_PATHS, object);
	entry = open_entry(writer, INTERNED_MAPPINGS, object);
	if (!entry)
		return;
	proto_uint(&writer->packet, MAPPING_PATH, object);
	proto_close(&writer->packet, entry);
}

/* A capture has no addresses, so the frame's id stands in as one that no other frame has. */
static void define_frame(struct perfetto_samples *writer, u32 function)
{
	struct site site = trace_site(writer->trace, function);
	str_id object = site.object ?: trace_intern(writer->trace, text_of(UNKNOWN_MAPPING));
	struct buf *out = &writer->packet;
	size_t entry;

	define_mapping(writer, object);
	define_string(writer, INTERNED_FUNCTION_NAMES, site.function);
	if (site.file)
		define_string(writer, INTERNED_SOURCE_PATHS, site.file);
	entry = open_entry(writer, INTERNED_FRAMES, function);
	if (!entry)
		return;
	proto_uint(out, STACK_FRAME_FUNCTION_NAME, site.function);
	proto_uint(out, STACK_FRAME_MAPPING, object);
	proto_uint(out, STACK_FRAME_REL_PC, function);
	if (site.file)
		proto_uint(out, STACK_FRAME_SOURCE_PATH, site.file);
	proto_close(out, entry);
}

static u32 block_frame(struct trace *trace, str_id name)
{
	struct site site = { .function = name ?: trace_intern(trace, text_of("[unnamed]")) };

	site.object = trace_intern(trace, text_of(BLOCK_MAPPING));
	return trace_intern_site(trace, site);
}

/* The path of the call tree, root first: the open blocks, and then the functions inside them. */
static void list_frames(struct trace *trace, u32 stack, bool is_wait, const struct span *block,
			name_list *frames)
{
	struct stack functions = stack_to_show(trace, stack, is_wait, block);

	frames->count = 0;
	if (block)
		path_names(block->path, frames);
	else if (trace_has_spans(trace))
		vec_push(frames, trace_intern(trace, text_of(NO_BLOCK_NAME)));
	vec_for_each(frame, frames)
		*frame = block_frame(trace, *frame);
	while (functions.depth--)
		vec_push(frames, site_function(trace, functions.sites[functions.depth]));
}

static void define_callstack(struct perfetto_samples *writer, u64 iid, const name_list *frames)
{
	struct buf *out = &writer->packet;
	size_t packet = packet_open(out), data, entry;

	proto_uint(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
	data = proto_open(out, PACKET_INTERNED_DATA);
	vec_for_each(frame, frames)
		define_frame(writer, *frame);
	entry = proto_open(out, INTERNED_CALLSTACKS);
	proto_uint(out, INTERNED_IID, iid);
	vec_for_each(frame, frames)
		proto_uint(out, CALLSTACK_FRAME, *frame);
	proto_close(out, entry);
	proto_close(out, data);
	proto_close(out, packet);
	packets_flush(out, writer->out);
}

u64 perfetto_callstack(struct perfetto_samples *writer, u32 stack, bool is_wait,
		       const struct span *block)
{
	u64 *iid = map_get_or_new(&writer->callstacks, block_place(block), 2ULL * stack + is_wait,
				  sizeof(*iid));
	name_list frames = { 0 };

	if (*iid)
		return *iid;
	*iid = writer->callstacks.count;
	list_frames(writer->trace, stack, is_wait, block, &frames);
	define_callstack(writer, *iid, &frames);
	vec_release(&frames);
	return *iid;
}

/* Perfetto wants a CPU for each sample, and the value of that CPU's sampling clock. */
static void on_sample(struct observer *self, const struct sample *sample)
{
	struct perfetto_samples *writer = container_of(self, struct perfetto_samples, observer);
	u64 callstack = perfetto_callstack(writer, sample->stack, false, sample->span);
	s32 cpu = sample->thread->cpu < PERFETTO_CPUS ? max(sample->thread->cpu, 0) : 0;
	s64 *sampled_ns = vec_at(&writer->sampled_ns, (size_t)cpu);
	bool in_kernel = stack_kernel_depth(writer->trace, stack_of(writer->trace, sample->stack));
	struct buf *out = &writer->packet;
	size_t packet = packet_open(out), fields;

	*sampled_ns = add_saturating(*sampled_ns, sample->period_ns);
	proto_int(out, PACKET_TIMESTAMP, sample->ts + writer->shift_ns);
	proto_uint(out, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
	fields = proto_open(out, PACKET_PERF_SAMPLE);
	proto_int(out, PERF_CPU, cpu);
	proto_int(out, PERF_PID, task_process_id(sample->thread->task));
	proto_int(out, PERF_TID, sample->thread->tid);
	proto_uint(out, PERF_CALLSTACK, callstack);
	proto_uint(out, PERF_CPU_MODE, in_kernel ? CPU_MODE_KERNEL : CPU_MODE_USER);
	proto_int(out, PERF_TIMEBASE_COUNT, *sampled_ns);
	proto_close(out, fields);
	proto_close(out, packet);
	packets_flush(out, writer->out);
}

struct perfetto_samples *perfetto_samples_open(struct model *model, s64 shift_ns, FILE *out)
{
	struct perfetto_samples *writer = xnew(struct perfetto_samples);

	writer->trace = model_trace(model);
	writer->out = out;
	writer->shift_ns = shift_ns;
	writer->observer.sample = on_sample;
	model_observe(model, &writer->observer);
	return writer;
}

void perfetto_samples_close(struct perfetto_samples *writer)
{
	map_release(&writer->callstacks, free);
	map_release(&writer->defined, NULL);
	vec_release(&writer->sampled_ns);
	buf_release(&writer->packet);
	free(writer);
}
