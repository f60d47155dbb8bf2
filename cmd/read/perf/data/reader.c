// SPDX-License-Identifier: MIT
/* perf.data, as "perf record" writes it to a file or to a pipe. */
#include "base/alloc.h"
#include "read/perf/data/in_order.h"
#include "read/perf/data/stacks.h"
#include "read/perf/sender.h"

#define MISC_SWITCH_OUT_PREEMPT BIT(14)

struct perf_data {
	struct perf_file file;
	struct perf_stacks stacks;
};

struct perf_data_pass {
	struct perf_file *file;
	struct perf_stacks *stacks;
	struct perf_in_order order;
	struct perf_sender sender;
	struct map last_counts;
	struct perf_origin origin; /* of the current record, with the kernel's ids */
	u32 stack; /* of the current sample, which all events of a group share; 0 until needed */
};

static enum reader_match data_match(struct text head)
{
	return text_take_prefix(&head, "PERFILE2") || text_take_prefix(&head, "2ELIFREP") ?
		       MATCH_CERTAIN :
		       MATCH_NONE;
}

static int data_open(struct source *source)
{
	struct perf_data *data = source->state = xnew(struct perf_data);
	struct perf_file *file = &data->file;
	int ret;

	file->source = file->profile.source = source;
	file->kernel = kernel_new(source->trace);
	file->unpacked = input_inside(source->input);
	ret = perf_refuse_live(source) ?: perf_read_header(file) ?: perf_survey(file);
	if (ret < 0)
		return ret;
	input_drop_head(&file->unpacked);
	perf_profile_finish(&file->profile);
	perf_stacks_open(&data->stacks, file);
	return 0;
}

static void data_start(struct source *source)
{
	struct perf_data *data = source->state;
	struct perf_data_pass *pass = source->pass;

	pass->file = pass->order.file = &data->file;
	pass->stacks = &data->stacks;
	perf_sender_start(&pass->sender, &data->file.profile);
}

/* In a container perf has other ids for threads than the fields of tracepoints have. */
static s32 kernel_tid(const struct perf_data_pass *pass, s32 tid)
{
	const s32 *known = map_get(&pass->file->kernel_tids, (u32)tid, 0);

	return known ? *known : tid;
}

static struct perf_origin origin_of(const struct perf_data_pass *pass, s32 pid, s32 tid)
{
	return (struct perf_origin){ pass->origin.ts, kernel_tid(pass, pid), kernel_tid(pass, tid),
				     pass->origin.cpu };
}

static int take_tracepoint(struct perf_data_pass *pass, const struct perf_record *record)
{
	const struct perf_sample *sample = &record->sample;
	struct record raw = { perf_tracepoint_of(pass->file, record), (const u8 *)sample->raw.ptr,
			      (u32)sample->raw.len };
	u32 stack = 0;

	if (!raw.type) {
		perf_sender_count(&pass->sender, record->attr->type->name);
		return 0;
	}
	if ((sample->chain.len || sample->stack.len) &&
	    perf_switches_begins_wait(&pass->sender.switches, &raw))
		stack = perf_stack_of(pass->stacks, record);
	/* perf has no id for a thread that has been reaped, or is outside its namespace. */
	if (pass->file->kernel->common_pid.present)
		pass->origin.tid = (s32)field_int(&raw, pass->file->kernel->common_pid);
	return perf_send_tracepoint(&pass->sender, &pass->origin, &raw, stack);
}

static int send_sample(void *context, const struct perf_record *record, struct sampled_event *type,
		       u64 period)
{
	struct perf_data_pass *pass = context;

	pass->stack = pass->stack ?: perf_stack_of(pass->stacks, record);
	return perf_send_sample(&pass->sender, &pass->origin, type, period, pass->stack);
}

static int take_sample(struct perf_data_pass *pass, const struct perf_record *record)
{
	int ret = perf_send_thread(&pass->sender, &pass->origin, TEXT_NONE);

	if (ret)
		return ret;
	if (record->attr->is_tracepoint && record->sample.raw.len)
		return take_tracepoint(pass, record);
	pass->stack = 0;
	return perf_for_each_count(pass->file, record, &pass->last_counts, send_sample, pass);
}

static int take_comm(struct perf_data_pass *pass, u16 misc, struct cursor body)
{
	s32 pid = (s32)cursor_u32(&body), tid = (s32)cursor_u32(&body);
	struct perf_origin origin = origin_of(pass, pid, tid);
	int ret = perf_send_thread(&pass->sender, &origin, cursor_string(&body));

	if (ret || !(misc & PERF_RECORD_MISC_COMM_EXEC))
		return ret;
	perf_stacks_exec(pass->stacks, pid);
	return perf_switches_saw_running(&pass->sender.switches, &origin);
}

static int take_fork_or_exit(struct perf_data_pass *pass, u32 type, struct cursor body)
{
	s32 pid = (s32)cursor_u32(&body), parent_pid = (s32)cursor_u32(&body);
	s32 tid = (s32)cursor_u32(&body), parent_tid = (s32)cursor_u32(&body);
	struct perf_origin origin = origin_of(pass, pid, tid);

	if (type == PERF_RECORD_EXIT) {
		perf_stacks_exit(pass->stacks, pid, tid);
		return perf_switches_saw_exit(&pass->sender.switches, &origin);
	}
	/* For a process that was there before it began, perf lists the mappings itself. */
	perf_stacks_fork(pass->stacks, pid, tid, origin.ts ? parent_pid : pid);
	return perf_send_birth(&pass->sender, &origin, kernel_tid(pass, parent_tid));
}

static int take_switch(struct perf_data_pass *pass, const struct perf_record *record)
{
	struct perf_switch change = { record->misc & PERF_RECORD_MISC_SWITCH_OUT,
				      record->misc & MISC_SWITCH_OUT_PREEMPT,
				      record->type == PERF_RECORD_SWITCH_CPU_WIDE };
	struct cursor body = record->body;

	cursor_take(&body, sizeof(u32)); /* the other thread's process */
	change.other_tid = kernel_tid(pass, (s32)cursor_u32(&body));
	return perf_send_thread(&pass->sender, &pass->origin, TEXT_NONE) ?:
		       perf_send_switch(&pass->sender, &pass->origin, &change);
}

static int take_loss(struct perf_data_pass *pass, struct cursor body)
{
	const struct perf_id *id = map_get(&pass->file->ids, cursor_u64(&body), 0);

	if (id && pass->origin.cpu < 0)
		pass->origin.cpu = id->cpu;
	return perf_send_loss(&pass->sender, &pass->origin, cursor_u64(&body));
}

static int take_record(struct perf_data_pass *pass, const struct perf_record *record)
{
	pass->origin = record->origin;
	pass->origin = origin_of(pass, record->origin.pid, record->origin.tid);
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return take_sample(pass, record);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (!(record->misc & PERF_RECORD_MISC_MMAP_DATA))
			perf_stacks_map(pass->stacks, perf_mmap_of(record));
		return 0;
	case PERF_RECORD_COMM:
		return take_comm(pass, record->misc, record->body);
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		return take_fork_or_exit(pass, record->type, record->body);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return take_switch(pass, record);
	case PERF_RECORD_LOST:
		return take_loss(pass, record->body);
	default:
		return 0;
	}
}

static int finish(struct perf_data_pass *pass)
{
	const struct perf_origin end = { pass->origin.ts, NO_TID, NO_TID, NO_CPU };

	return perf_send_loss(&pass->sender, &end, pass->file->unreported_losses) ?:
		       perf_sender_finish(&pass->sender);
}

static int data_step(struct source *source)
{
	struct perf_data_pass *pass = source->pass;

	for (int i = 0; i < STEP_RECORDS; i++) {
		const struct perf_record *record;
		int ret = perf_in_order_next(&pass->order, &record);

		if (ret <= 0)
			return ret ?: finish(pass);
		ret = take_record(pass, record);
		if (ret < 0)
			return ret;
	}
	return 1;
}

static void data_stop(struct source *source)
{
	struct perf_data_pass *pass = source->pass;

	perf_in_order_release(&pass->order);
	perf_sender_release(&pass->sender);
	perf_stacks_end_pass(pass->stacks);
	map_release(&pass->last_counts, free);
}

static void data_close(struct source *source)
{
	struct perf_data *data = source->state;
	struct perf_file *file = &data->file;

	perf_stacks_close(&data->stacks);
	perf_profile_release(&file->profile);
	vec_for_each(attr, &file->attrs)
		free(*attr);
	vec_release(&file->attrs);
	vec_release(&file->runs);
	map_release(&file->ids, free);
	map_release(&file->build_ids, free);
	map_release(&file->kernel_tids, free);
	buf_release(&file->recorded_kernel.more_symbols);
	input_close(&file->unpacked);
	free(data);
}

static const struct reader perf_data_reader = {
	.name = "perf-data",
	.match = data_match,
	.open = data_open,
	.pass_size = sizeof(struct perf_data_pass),
	.start = data_start,
	.step = data_step,
	.stop = data_stop,
	.close = data_close,
};
REGISTER(readers, perf_data_reader);
