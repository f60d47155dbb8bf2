// SPDX-License-Identifier: MIT
#include "decode/decode.h"

#include <fnmatch.h>

#include "base/alloc.h"
#include "decode/decoder.h"

/* A decoder of any of the three kinds, with its state for this pass. */
struct running_decoder {
	struct decoding decoding;
	void (*release)(void *state);
	union {
		const struct record_decoder *records;
		const struct marker_dialect *dialect;
		const struct ext_decoder *exts;
	};
};

typedef VEC(struct running_decoder) instance_list;

/* How records of one type are decoded, worked out when the first of them comes. */
struct binding {
	const struct record_rule *rule;
	struct decoding *decoding;
	struct field fields[DECODER_FIELDS_MAX];
	struct binding *next; /* another rule for the same type */
};

struct decode {
	struct sink sink;
	struct decoding shared; /* what each decoder's starts as */
	bool keep_raw;
	instance_list records, dialects, exts;
	VEC(struct binding *) bindings; /* by record type; each list ends in one with no rule */
	struct arena arena;
};

static struct field find_any_field(const struct record_type *type, const char *alternatives)
{
	struct text rest = text_of(alternatives);
	struct field field = { 0 };

	while (rest.len && !field.present) {
		struct text name = text_take_until(&rest, '|');
		char *string = xmemdup(name.ptr, name.len);

		field = field_find(type, string);
		free(string);
	}
	return field;
}

/* These do not say which subsystem or driver an event is from. */
#define GENERIC_SYSTEMS SYSTEM_UNKNOWN "|gpu"

/* name ends in a NUL. */
static bool rule_matches(const struct record_rule *rule, struct text system, struct text name)
{
	return !fnmatch(rule->event, name.ptr, 0) &&
	       (rule->system == ANY_SYSTEM || text_is_one_of(system, GENERIC_SYSTEMS) ||
		text_is_one_of(system, rule->system));
}

bool decode_has_rule(const char *system, const char *name)
{
	registry_for_each(decoder, record_decoders) {
		for (const struct record_rule *rule = (*decoder)->rules; rule->event; rule++) {
			if (rule_matches(rule, text_of(system), text_of(name)))
				return true;
		}
	}
	return false;
}

static struct binding *bind_type(struct decode *stage, const struct record_type *type)
{
	struct text system = trace_text(stage->shared.trace, type->system);
	struct text name = trace_text(stage->shared.trace, type->name);
	struct binding *first = arena_new(&stage->arena, struct binding), *last = first;

	vec_for_each(decoder, &stage->records) {
		for (const struct record_rule *rule = decoder->records->rules; rule->event;
		     rule++) {
			if (!rule_matches(rule, system, name))
				continue;
			last->rule = rule;
			last->decoding = &decoder->decoding;
			for (size_t i = 0; i < DECODER_FIELDS_MAX; i++)
				last->fields[i] = find_any_field(type, rule->fields[i]);
			last->next = arena_new(&stage->arena, struct binding);
			last = last->next;
		}
	}
	return first;
}

static int decode_record(struct decode *stage, const struct event *raw)
{
	struct binding **slot = vec_at(&stage->bindings, raw->record.type->index);

	if (unlikely(!*slot))
		*slot = bind_type(stage, raw->record.type);
	for (const struct binding *bound = *slot; bound->rule; bound = bound->next) {
		int ret = bound->rule->decode(bound->decoding, raw, bound->fields,
					      bound->rule->variant);

		if (unlikely(ret < 0))
			return ret;
	}
	return 0;
}

int decode_marker(struct decoding *decoding, const struct event *raw, struct text text)
{
	struct event message;

	vec_for_each(decoder, &decoding->stage->dialects) {
		int ret = decoder->dialect->decode(&decoder->decoding, raw, text);

		if (ret)
			return min(ret, 0);
	}
	message = event_decoded(raw, EVENT_MESSAGE);
	message.text = text;
	return sink_put(decoding->next, &message);
}

void decode_forget_thread(struct decoding *decoding, s32 tid)
{
	vec_for_each(decoder, &decoding->stage->dialects)
		if (decoder->dialect->forget_thread)
			decoder->dialect->forget_thread(decoder->decoding.state, tid);
}

void decode_mark(struct sink *decode, size_t limit_bytes)
{
	vec_for_each(decoder, &container_of(decode, struct decode, sink)->dialects)
		if (decoder->dialect->mark)
			decoder->dialect->mark(&decoder->decoding, limit_bytes);
}

static struct running_decoder *find_ext_decoder(struct decode *stage, u32 kind)
{
	vec_for_each(decoder, &stage->exts)
		if (kind >= decoder->exts->first_kind && kind <= decoder->exts->last_kind)
			return decoder;
	return NULL;
}

int decode_ext(struct decoding *decoding, const struct event *ext)
{
	struct running_decoder *decoder = find_ext_decoder(decoding->stage, ext->ext.kind);

	if (!decoder)
		return sink_put(decoding->next, ext);
	return decoder->exts->decode(&decoder->decoding, ext);
}

static void note_loss(struct decode *stage, const struct event *lost)
{
	vec_for_each(decoder, &stage->records)
		if (decoder->records->note_loss)
			decoder->records->note_loss(decoder->decoding.state, lost);
}

static int decode_put(struct sink *sink, const struct event *event)
{
	struct decode *stage = container_of(sink, struct decode, sink);
	struct running_decoder *decoder;

	if (unlikely(event->kind == EVENT_LOST))
		note_loss(stage, event);
	if (!event_is_raw(event))
		return sink_put(stage->shared.next, event);
	if (stage->keep_raw) {
		int ret = sink_put(stage->shared.next, event);

		if (ret < 0)
			return ret;
	}
	if (event->kind == EVENT_RECORD)
		return decode_record(stage, event);
	decoder = find_ext_decoder(stage, event->ext.kind);
	return decoder ? decoder->exts->decode(&decoder->decoding, event) : 0;
}

static struct running_decoder *add_instance(struct decode *stage, instance_list *list,
					    size_t state_size, void (*release)(void *state))
{
	struct running_decoder *instance = vec_at(list, list->count);

	instance->decoding = stage->shared;
	instance->decoding.state = arena_alloc(&stage->arena, state_size);
	instance->release = release;
	return instance;
}

static int by_dialect_order(const void *a, const void *b)
{
	return compare(((const struct running_decoder *)a)->dialect->order,
		       ((const struct running_decoder *)b)->dialect->order);
}

static int first_ones_first(const void *a, const void *b)
{
	return compare(((const struct running_decoder *)b)->records->goes_first,
		       ((const struct running_decoder *)a)->records->goes_first);
}

static void add_decoders(struct decode *stage)
{
	struct running_decoder *added;

	registry_for_each(row, record_decoders) {
		added = add_instance(stage, &stage->records, (*row)->state_size, (*row)->release);
		added->records = *row;
	}
	registry_for_each(row, marker_dialects) {
		added = add_instance(stage, &stage->dialects, (*row)->state_size, (*row)->release);
		added->dialect = *row;
	}
	registry_for_each(row, ext_decoders) {
		added = add_instance(stage, &stage->exts, (*row)->state_size, (*row)->release);
		added->exts = *row;
	}
	vec_sort(&stage->records, first_ones_first);
	vec_sort(&stage->dialects, by_dialect_order);
}

struct sink *decode_open(struct trace *trace, bool keep_raw, struct sink *next, struct error *err)
{
	struct decode *stage = xnew(struct decode);

	stage->sink.put = decode_put;
	stage->shared = (struct decoding){ trace, next, err, NULL, stage };
	stage->keep_raw = keep_raw;
	add_decoders(stage);
	return &stage->sink;
}

static void release_instances(instance_list *list)
{
	vec_for_each(instance, list)
		if (instance->release)
			instance->release(instance->decoding.state);
	vec_release(list);
}

void decode_close(struct sink *decode)
{
	struct decode *stage;

	if (!decode)
		return;
	stage = container_of(decode, struct decode, sink);
	release_instances(&stage->records);
	release_instances(&stage->dialects);
	release_instances(&stage->exts);
	vec_release(&stage->bindings);
	arena_release(&stage->arena);
	free(stage);
}
