// SPDX-License-Identifier: MIT
#include "read/perfetto/sequence.h"

#include "base/alloc.h"

/* The counters by which samples may be taken that stand for running time. */
enum sample_counter { COUNTER_UNSET = 0, CPU_CLOCK = 1, TASK_CLOCK = 3, CPU_CYCLES = 10 };

/* Texts stay out of the trace's table until they are used as names: a writer may have no end of them. */
struct iid_entry {
	u32 number; /* or the length of the text */
	char text[];
};

void sequence_clear(struct packet_sequence *sequence)
{
	map_release(&sequence->interned, free);
	map_release(&sequence->counter_totals, free);
	vec_release(&sequence->defaults.counters);
	vec_release(&sequence->defaults.double_counters);
	sequence->defaults = (struct sequence_defaults){ 0 };
	sequence->has_time_us = false;
}

void sequence_free(void *value)
{
	struct packet_sequence *sequence = value;

	sequence_clear(sequence);
	map_release(&sequence->clocks, free);
	free(sequence);
}

static void copy_uuids(uuid_list *to, const uint64_t *uuids, size_t count)
{
	to->count = 0;
	for (size_t i = 0; i < count; i++)
		vec_push(to, uuids[i]);
}

static void set_timebase(struct sequence_defaults *to, const Pb__PacketDefaults__Timebase *base)
{
	bool is_counter = !base->has_tracepoint && !base->has_raw_event;
	bool is_clock = is_counter && (base->counter == COUNTER_UNSET ||
				       base->counter == CPU_CLOCK || base->counter == TASK_CLOCK);

	if (base->frequency && (is_clock || base->counter == CPU_CYCLES))
		to->sample_period_ns = (s64)(NSEC_PER_SEC / base->frequency);
	else if (is_clock)
		to->sample_period_ns = (s64)min(base->period, (u64)LIMIT_TIME_NS);
	else
		to->samples_are_untimed = true;
}

void sequence_set_defaults(struct packet_sequence *sequence, const Pb__PacketDefaults *defaults)
{
	static const Pb__PacketDefaults__ForTrackEvents none;
	const Pb__PacketDefaults__ForTrackEvents *events = defaults->track_events ?: &none;
	struct sequence_defaults *to = &sequence->defaults;

	*to = (struct sequence_defaults){ defaults->timestamp_clock_id, events->track_uuid,
					  to->counters, to->double_counters };
	copy_uuids(&to->counters, events->extra_counter_uuids, events->n_extra_counter_uuids);
	copy_uuids(&to->double_counters, events->extra_double_counter_uuids,
		   events->n_extra_double_counter_uuids);
	if (defaults->samples && defaults->samples->timebase)
		set_timebase(to, defaults->samples->timebase);
}

static void define(struct packet_sequence *sequence, enum iid_table table, u64 iid, u32 number,
		   struct text text)
{
	struct iid_entry *entry = xmalloc(sizeof(*entry) + text.len);

	entry->number = number;
	memcpy(entry->text, text.ptr, text.len);
	free(map_put(&sequence->interned, table, iid, entry));
}

static void define_table(struct packet_sequence *sequence, enum iid_table table,
			 Pb__InternedData__String *const *strings, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct text text = wire_text(strings[i]->text);

		define(sequence, table, strings[i]->iid, (u32)text.len, text);
	}
}

#define DEFINE_TABLE(table, member) define_table(sequence, table, data->member, data->n_##member)

void sequence_define_texts(struct packet_sequence *sequence, const Pb__InternedData *data)
{
	DEFINE_TABLE(IID_CATEGORY, categories);
	DEFINE_TABLE(IID_EVENT_NAME, event_names);
	DEFINE_TABLE(IID_ANNOTATION_NAME, annotation_names);
	DEFINE_TABLE(IID_ANNOTATION_STRING, annotation_strings);
	DEFINE_TABLE(IID_LOG_BODY, log_bodies);
	DEFINE_TABLE(IID_FUNCTION_NAME, function_names);
	DEFINE_TABLE(IID_MAPPING_PATH, mapping_paths);
	DEFINE_TABLE(IID_SOURCE_PATH, source_paths);
	DEFINE_TABLE(IID_KERNEL_SYMBOL, kernel_symbols);
	DEFINE_TABLE(IID_GPU_NAME, gpu_names);
}

void sequence_define_number(struct packet_sequence *sequence, enum iid_table table, u64 iid,
			    u32 number)
{
	define(sequence, table, iid, number, text_of(""));
}

struct text sequence_text(const struct packet_sequence *sequence, enum iid_table table, u64 iid)
{
	const struct iid_entry *entry = map_get(&sequence->interned, table, iid);

	return entry ? (struct text){ entry->text, entry->number } : TEXT_NONE;
}

u32 sequence_number(const struct packet_sequence *sequence, enum iid_table table, u64 iid)
{
	const struct iid_entry *entry = map_get(&sequence->interned, table, iid);

	return entry ? entry->number : 0;
}
