// SPDX-License-Identifier: MIT
/* What a GPU's driver reports itself: render stages, which become GPU zones, and counters. */
#include <math.h>

#include "read/perfetto/perfetto.h"

/* What pass->gpu_names holds a number for. Older drivers give these once, and not as iids. */
enum gpu_table { QUEUE_NAMES, STAGE_NAMES, COUNTER_NAMES, CONTEXT_PIDS };

static void define(struct pftrace_pass *pass, enum gpu_table table, u64 id, u32 number)
{
	*(u32 *)map_get_or_new(&pass->gpu_names, table, id, sizeof(number)) = number;
}

static u32 look_up(const struct pftrace_pass *pass, enum gpu_table table, u64 id)
{
	const u32 *number = map_get(&pass->gpu_names, table, id);

	return number ? *number : 0;
}

static str_id numbered(struct pftrace_pass *pass, const char *prefix, u64 number)
{
	pass->text.len = 0;
	buf_printf(&pass->text, "%s %llu", prefix, number);
	return trace_intern(pass->trace, buf_text(&pass->text));
}

void pftrace_define_gpu_contexts(struct pftrace_pass *pass, const Pb__InternedData *data)
{
	for (size_t i = 0; i < data->n_graphics_contexts; i++)
		sequence_define_number(pass->sequence, IID_GPU_CONTEXT,
				       data->graphics_contexts[i]->iid,
				       (u32)data->graphics_contexts[i]->pid);
}

static void take_specifications(struct pftrace_pass *pass,
				const Pb__GpuRenderStageEvent__Specifications *given)
{
	for (size_t i = 0; i < given->n_queues; i++)
		define(pass, QUEUE_NAMES, i,
		       pftrace_name(pass->trace, wire_text(given->queues[i]->name)));
	for (size_t i = 0; i < given->n_stages; i++)
		define(pass, STAGE_NAMES, i,
		       pftrace_name(pass->trace, wire_text(given->stages[i]->name)));
	if (given->context)
		define(pass, CONTEXT_PIDS, given->context->id, (u32)given->context->pid);
}

static str_id name_of(struct pftrace_pass *pass, u64 iid, enum gpu_table table, u32 index)
{
	str_id name =
		iid ? pftrace_name(pass->trace, sequence_text(pass->sequence, IID_GPU_NAME, iid)) :
		      look_up(pass, table, index);

	return name  ?:
		       numbered(pass, table == QUEUE_NAMES ? "GPU queue" : "GPU stage",
				iid ?: index);
}

int pftrace_gpu_render_stage_event(struct pftrace_pass *pass)
{
	const Pb__GpuRenderStageEvent *stage = pass->packet->gpu_render_stage_event;
	struct event zone = pftrace_event(pass, EVENT_SPAN, NO_TID);
	s32 pid;

	if (stage->specifications)
		take_specifications(pass, stage->specifications);
	if (!stage->has_event_id && !stage->has_duration_ns)
		return 0;
	if (pass->ts == TIME_UNKNOWN)
		return pftrace_skip(pass, PROBLEM_NO_TIME);
	pid = (s32)(sequence_number(pass->sequence, IID_GPU_CONTEXT, stage->context) ?:
			    look_up(pass, CONTEXT_PIDS, stage->context));
	zone.tid = pid > 0 ? pid : NO_TID;
	zone.flags |= EVENT_ON_GPU;
	zone.name = pftrace_name(pass->trace, wire_text(stage->name)) ?:
			    name_of(pass, stage->stage_iid, STAGE_NAMES, stage->stage_index);
	zone.span.track = name_of(pass, stage->queue_iid, QUEUE_NAMES, stage->queue_index);
	zone.span.duration_ns = (s64)stage->duration_ns;
	return pftrace_place_thread(pass, (struct task_ids){ pid, pid }) ?:
									   pftrace_send(pass, &zone);
}

static int put_value(struct pftrace_pass *pass, u32 gpu, const Pb__GpuCounterEvent__Value *value)
{
	struct event counter = pftrace_event(pass, EVENT_COUNTER, NO_TID);
	str_id name = look_up(pass, COUNTER_NAMES, value->id);

	if (pass->ts == TIME_UNKNOWN ||
	    !(value->has_real ? isfinite(value->real) : value->has_integer))
		return pftrace_skip(pass, PROBLEM_MALFORMED);
	pass->text.len = 0;
	buf_printf(&pass->text, "GPU %u ", gpu);
	if (name)
		buf_put_text(&pass->text, trace_text(pass->trace, name));
	else
		buf_printf(&pass->text, "counter %u", value->id);
	counter.name = trace_intern(pass->trace, buf_text(&pass->text));
	counter.counter.value = value->integer;
	counter.counter.real = value->real;
	counter.counter.is_real = value->has_real;
	return pftrace_send(pass, &counter);
}

int pftrace_gpu_counter_event(struct pftrace_pass *pass)
{
	const Pb__GpuCounterEvent *event = pass->packet->gpu_counter_event;
	int ret = 0;

	for (size_t i = 0; event->specs && i < event->specs->n_specs; i++)
		define(pass, COUNTER_NAMES, event->specs->specs[i]->id,
		       pftrace_name(pass->trace, wire_text(event->specs->specs[i]->name)));
	for (size_t i = 0; i < event->n_values && !ret; i++)
		ret = put_value(pass, event->gpu, event->values[i]);
	return ret;
}
