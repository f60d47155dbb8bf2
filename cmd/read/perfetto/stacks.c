// SPDX-License-Identifier: MIT
/* Source locations, call stacks and samples. */
#include "read/perfetto/perfetto.h"
#include "symbols/demangle.h"
#include "trace/stack.h"

/* The mappings that our own export makes up: for the blocks around a stack, and for no object. */
#define BLOCK_MAPPING "[block]"
#define UNKNOWN_MAPPING "[unknown]"

#define STACK_DEPTH_MAX 1024
#define GUESSED_PERIOD_NS NSEC_PER_MSEC

typedef VEC(u32) site_list;

static u32 intern_stack(struct trace *trace, site_list *sites)
{
	u32 stack = trace_intern_stack(trace, sites->items, min(sites->count, STACK_DEPTH_MAX));

	vec_release(sites);
	return stack;
}

static str_id function_name(struct trace *trace, struct text symbol)
{
	struct buf plain = { 0 };
	str_id name;

	demangle(&plain, symbol);
	name = pftrace_name(trace, buf_text(&plain));
	buf_release(&plain);
	return name;
}

static str_id object_name(struct trace *trace, struct text path)
{
	path = text_base_name(path);
	if (text_is_one_of(path, "kernel|[kernel.kallsyms]"))
		path = text_of(KERNEL_OBJECT);
	return text_is(path, UNKNOWN_MAPPING) ? 0 : pftrace_name(trace, path);
}

static u32 intern_frame(struct trace *trace, struct site site)
{
	site.function = site.function ?: site.object ?: trace_intern(trace, text_of("[unknown]"));
	return trace_intern_site(trace, site);
}

static u32 intern_line(struct trace *trace, const Pb__SourceLine *line, str_id object)
{
	return intern_frame(trace, (struct site){ function_name(trace, wire_text(line->function)),
						  pftrace_name(trace, wire_text(line->file)),
						  line->line, object });
}

void pftrace_survey_symbols(struct pftrace *file, const Pb__ModuleSymbols *module)
{
	str_id object = object_name(file->trace, wire_text(module->path));

	for (size_t i = 0; i < module->n_addresses; i++) {
		const Pb__ModuleSymbols__Address *address = module->addresses[i];
		u32 *stack =
			map_get_or_new(&file->symbols, object, address->rel_pc, sizeof(*stack));
		site_list sites = { 0 };

		for (size_t j = 0; j < address->n_lines; j++)
			vec_push(&sites, intern_line(file->trace, address->lines[j], object));
		*stack = intern_stack(file->trace, &sites);
	}
}

u32 pftrace_site(struct trace *trace, const Pb__SourceLocation *location)
{
	return trace_intern_site(trace,
				 (struct site){ pftrace_name(trace, wire_text(location->function)),
						pftrace_name(trace, wire_text(location->file)),
						location->line });
}

static str_id object_of(struct pftrace_pass *pass, const Pb__InternedData__Mapping *mapping)
{
	if (!mapping->n_path_iids)
		return 0;
	return object_name(pass->trace,
			   sequence_text(pass->sequence, IID_MAPPING_PATH,
					 mapping->path_iids[mapping->n_path_iids - 1]));
}

/* The calls at one address: more than one where a symbolizer has found inlined ones. */
static u32 calls_of(struct pftrace_pass *pass, const Pb__InternedData__Frame *frame)
{
	const struct packet_sequence *sequence = pass->sequence;
	struct trace *trace = pass->trace;
	struct site site = { .line = frame->line };
	const u32 *symbolized;
	u32 id;

	site.object = sequence_number(sequence, IID_MAPPING, frame->mapping_iid);
	if (text_is(trace_text(trace, site.object), BLOCK_MAPPING))
		return 0;
	symbolized = map_get(&pass->file->symbols, site.object, frame->rel_pc);
	if (symbolized && *symbolized)
		return *symbolized;
	site.function = function_name(trace, sequence_text(sequence, IID_FUNCTION_NAME,
							   frame->function_iid));
	site.file = pftrace_name(trace,
				 sequence_text(sequence, IID_SOURCE_PATH, frame->source_path_iid));
	id = intern_frame(trace, site);
	return trace_intern_stack(trace, &id, 1);
}

static u32 stack_of_frames(struct pftrace_pass *pass, const Pb__InternedData__Callstack *callstack)
{
	site_list sites = { 0 };

	for (size_t i = callstack->n_frame_iids; i && sites.count < STACK_DEPTH_MAX; i--) {
		struct stack calls =
			stack_of(pass->trace, sequence_number(pass->sequence, IID_FRAME,
							      callstack->frame_iids[i - 1]));

		for (size_t j = 0; j < calls.depth; j++)
			vec_push(&sites, calls.sites[j]);
	}
	return intern_stack(pass->trace, &sites);
}

void pftrace_define_stacks(struct pftrace_pass *pass, const Pb__InternedData *data)
{
	struct packet_sequence *sequence = pass->sequence;

	for (size_t i = 0; i < data->n_source_locations; i++)
		sequence_define_number(sequence, IID_SOURCE_LOCATION,
				       data->source_locations[i]->iid,
				       pftrace_site(pass->trace, data->source_locations[i]));
	for (size_t i = 0; i < data->n_mappings; i++)
		sequence_define_number(sequence, IID_MAPPING, data->mappings[i]->iid,
				       object_of(pass, data->mappings[i]));
	for (size_t i = 0; i < data->n_frames; i++)
		sequence_define_number(sequence, IID_FRAME, data->frames[i]->iid,
				       calls_of(pass, data->frames[i]));
	for (size_t i = 0; i < data->n_callstacks; i++)
		sequence_define_number(sequence, IID_CALLSTACK, data->callstacks[i]->iid,
				       stack_of_frames(pass, data->callstacks[i]));
}

u32 pftrace_stack(struct pftrace_pass *pass, const Pb__TrackEvent *event)
{
	site_list sites = { 0 };

	if (event->has_callstack_iid)
		return sequence_number(pass->sequence, IID_CALLSTACK, event->callstack_iid);
	if (!event->callstack)
		return 0;
	for (size_t i = event->callstack->n_frames; i; i--)
		vec_push(&sites, intern_line(pass->trace, event->callstack->frames[i - 1], 0));
	return intern_stack(pass->trace, &sites);
}

/* Where the rate is not given, a sample has the reading of its CPU's sampling clock. */
static s64 period_of(struct pftrace_pass *pass, const Pb__PerfSample *sample)
{
	u64 *last, period;

	if (pass->sequence->defaults.sample_period_ns)
		return pass->sequence->defaults.sample_period_ns;
	last = map_get_or_new(&pass->sample_counts, pass->packet->sequence_id, sample->cpu,
			      sizeof(*last));
	period = sample->timebase_count - *last;
	*last = sample->timebase_count;
	if (period && period <= NSEC_PER_SEC)
		return (s64)period;
	pass->problems[PROBLEM_NO_SAMPLE_RATE]++;
	return GUESSED_PERIOD_NS;
}

int pftrace_perf_sample(struct pftrace_pass *pass)
{
	const Pb__PerfSample *sample = pass->packet->perf_sample;
	struct task_ids ids = { (s32)sample->tid, (s32)sample->pid };
	struct event event = pftrace_event(pass, EVENT_SAMPLE, ids.tid);

	pass->problems[PROBLEM_LOST_SAMPLE] += sample->records_lost;
	if (ids.tid <= 0)
		return 0;
	if (pass->sequence->defaults.samples_are_untimed)
		return pftrace_skip(pass, PROBLEM_UNTIMED_SAMPLE);
	event.sample.period_ns = period_of(pass, sample);
	event.stack = sequence_number(pass->sequence, IID_CALLSTACK, sample->callstack_iid);
	if (!event.stack)
		return pftrace_skip(pass, PROBLEM_NO_CALLSTACK);
	if (sample->has_cpu && sample->cpu < LIMIT_CPUS)
		event.cpu = (s32)sample->cpu;
	return pftrace_place_thread(pass, ids) ?: pftrace_send(pass, &event);
}
