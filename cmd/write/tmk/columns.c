// SPDX-License-Identifier: MIT
/* This is the recorder's hot path: an event of a known template is one lookup and a few varints. */
#include "write/tmk/columns.h"

#ifndef __clang_analyzer__
#define XXH_INLINE_ALL
#endif
#include <xxhash.h>

#define CHUNK_EVENTS (1 << 17)
#define CHUNK_BYTES (1 << 20)

#define KEY_HEAD_START offsetof(struct event, kind)
#define KEY_UNION_START offsetof(struct event, span)

_Static_assert(offsetof(struct event, stack) + sizeof(u32) - KEY_HEAD_START ==
		       KEY_HEAD_WORDS * sizeof(u64),
	       "the head of a key has no padding");
_Static_assert(CHUNK_TEMPLATES <= TMK_CHUNK_TEMPLATES_MAX && CHUNK_EVENTS <= TMK_CHUNK_EVENTS_MAX,
	       "chunks are within the format's limits");

void columns_init(struct columns *columns, struct definitions *definitions)
{
	columns->definitions = definitions;
	columns->chunk_serial = 1;
	for (int kind = 0; kind < EVENT_KIND_COUNT; kind++) {
		u8 *mask = (u8 *)columns->attribute_masks[kind];

		for (int i = 0; i < tmk_kinds[kind].attribute_count; i++) {
			const struct tmk_member *member = &tmk_kinds[kind].attributes[i];

			memset(mask + member->offset - KEY_UNION_START, 0xff, member->size);
		}
	}
}

static inline u64 word_at(const struct event *event, size_t offset)
{
	u64 word;

	memcpy(&word, (const char *)event + offset, sizeof(word));
	return word;
}

static s64 attribute_number(struct columns *columns, const struct event *event,
			    const struct tmk_member *member)
{
	const char *at = (const char *)event + member->offset;
	s32 value;

	if (member->type == TMK_MEMBER_RECORD_TYPE)
		return define_record(columns->definitions, &event->record);
	if (member->size == sizeof(u8))
		return (u8)*at;
	memcpy(&value, at, sizeof(value));
	return member->type == TMK_MEMBER_STRING ?
		       (s64)define_string(columns->definitions, (str_id)value) :
		       value;
}

/* Values that a template lacks are zero, so those at the end need not be stored. */
static inline u32 value_count(const struct event *event)
{
	const struct tmk_kind *kind = &tmk_kinds[event->kind];
	u32 count = kind->value_count;

	while (count && !word_at(event, kind->values[count - 1].offset))
		count--;
	return event->kind == EVENT_EXT ? event->ext.count : count;
}

static u32 attribute_count(const struct event *event)
{
	const struct tmk_kind *kind = &tmk_kinds[event->kind];
	u32 count = kind->attribute_count, required = count - kind->optional_attributes;

	while (count > required && !((const u8 *)event)[kind->attributes[count - 1].offset])
		count--;
	return count;
}

/* In one word, which is written and compared whole. Only a split text has numbers. */
static inline u64 sizes_of(struct text bytes, u32 numbers, u32 values)
{
	return (bytes.ptr ? (u64)bytes.len + 1 : 0) << 32 | numbers << 16 | values;
}

#define sizes_numbers(sizes) ((u16)((sizes) >> 16))
#define sizes_values(sizes) ((u16)(sizes))

static u32 template_parts(const struct event *event, struct text bytes)
{
	return (bytes.ptr ? TMK_HAS_BYTES : 0) | (attribute_count(event) ? TMK_HAS_ATTRIBUTES : 0) |
	       (value_count(event) ? TMK_HAS_VALUES : 0) | (event->name ? TMK_HAS_NAME : 0) |
	       (event->site ? TMK_HAS_SITE : 0) | (event->stack ? TMK_HAS_STACK : 0) |
	       (event->costs ? TMK_HAS_COSTS : 0);
}

static void put_template(struct columns *columns, struct chunk_template *tmpl,
			 const struct event *event, struct text bytes)
{
	const struct tmk_kind *kind = &tmk_kinds[event->kind];
	struct definitions *definitions = columns->definitions;
	struct buf *out = &columns->bytes[TMK_TEMPLATES];
	u32 attributes = attribute_count(event), numbers = sizes_numbers(tmpl->key.sizes);

	buf_put_varint(out, kind->number);
	buf_put_varint(out, event->flags);
	buf_put_varint(out, define_buffer(definitions, event->buffer));
	buf_put_varint(out, zigzag(event->cpu));
	buf_put_varint(out, zigzag(event->tid));
	buf_put_varint(out, template_parts(event, bytes) | (numbers ? TMK_HAS_NUMBERS : 0));
	if (bytes.ptr) {
		buf_put_varint(out, bytes.len);
		tmpl->bytes_at = (u32)out->len;
		buf_put_text(out, bytes);
	}
	if (attributes)
		buf_put_varint(out, attributes);
	for (u32 i = 0; i < attributes; i++)
		buf_put_varint(out, zigzag(attribute_number(columns, event, &kind->attributes[i])));
	if (value_count(event))
		buf_put_varint(out, value_count(event));
	if (event->name)
		buf_put_varint(out, define_string(definitions, event->name));
	if (event->site)
		buf_put_varint(out, define_site(definitions, event->site));
	if (event->stack)
		buf_put_varint(out, define_stack(definitions, event->stack));
	if (event->costs)
		buf_put_varint(out, event->costs->known);
	if (numbers) {
		buf_put(out, (u8[]){ 1, (u8)numbers }, 2);
		define_numbers_warning(definitions);
	}
}

static struct chunk_template *add_template(struct columns *columns, const struct template_key *key,
					   const struct event *event, struct text bytes)
{
	struct chunk_template *tmpl = &columns->templates[columns->template_count++];
	u32 values = value_count(event) + (u32)__builtin_popcountll(key->cost_mask) +
		     sizes_numbers(key->sizes);

	*tmpl = (struct chunk_template){ *key, .number = (u16)columns->template_count,
					 .successor = tmpl };
	tmpl->values_at = (u32)columns->last_values.count;
	for (; values; values--)
		vec_push(&columns->last_values, 0);
	put_template(columns, tmpl, event, bytes);
	return tmpl;
}

/* The kernel leaves old bytes after a marker's text, which would make equal markers differ. */
static struct text record_bytes(const struct record *record)
{
	struct field marker = record->type->marker;
	struct text bytes = { (const char *)record->data, record->size };

	if (marker.present && !marker.size) {
		size_t used = marker.offset + field_text(record, marker).len + 1;

		bytes.len = min(bytes.len, used);
	}
	return bytes;
}

static inline struct template_key key_of(const struct columns *columns, const struct event *event,
					 struct text bytes, u32 numbers)
{
	const u64 *masks = columns->attribute_masks[event->kind];
	struct template_key key;

#pragma GCC unroll 3
	for (size_t i = 0; i < KEY_HEAD_WORDS; i++)
		key.head[i] = word_at(event, KEY_HEAD_START + i * sizeof(u64));
#pragma GCC unroll 3
	for (size_t i = 0; i < KEY_UNION_WORDS; i++)
		key.attributes[i] = word_at(event, KEY_UNION_START + i * sizeof(u64)) & masks[i];
	key.sizes = sizes_of(bytes, numbers, value_count(event));
	key.cost_mask = event->costs ? (u64)event->costs->known : 0;
	return key;
}

static inline size_t key_hash(struct template_key key, struct text bytes)
{
	static const u64 odd[] = { 0x9e3779b185ebca87, 0xc2b2ae3d27d4eb4f, 0x165667b19e3779f9,
				   0x85ebca77c2b2ae63, 0x27d4eb2f165667c5 };
	u64 hash = key.head[0] * odd[0] + key.head[1] * odd[1] + key.head[2] * odd[2] +
		   key.attributes[0] * odd[3] +
		   (key.attributes[1] + key.attributes[2] + key.cost_mask) * odd[4];

	if (bytes.len)
		hash += XXH3_64bits(bytes.ptr, bytes.len);
	return (size_t)((hash ^ hash >> 32) * odd[0] >> 32);
}

/* For a template that has so many. */
static inline bool has_bytes(const struct columns *columns, const struct chunk_template *tmpl,
			     struct text bytes)
{
	return !bytes.len ||
	       !memcmp(columns->bytes[TMK_TEMPLATES].data + tmpl->bytes_at, bytes.ptr, bytes.len);
}

static inline bool template_matches(const struct columns *columns,
				    const struct chunk_template *tmpl, struct template_key key,
				    struct text bytes)
{
	const struct template_key *known = &tmpl->key;

	return known->head[0] == key.head[0] && known->head[1] == key.head[1] &&
	       known->head[2] == key.head[2] && known->attributes[0] == key.attributes[0] &&
	       known->attributes[1] == key.attributes[1] &&
	       known->attributes[2] == key.attributes[2] && known->sizes == key.sizes &&
	       known->cost_mask == key.cost_mask && has_bytes(columns, tmpl, bytes);
}

static inline __attribute__((always_inline)) struct chunk_template *find_template(
	struct columns *columns, const struct event *event, u32 numbers)
{
	struct text bytes =
		event->kind == EVENT_RECORD ? record_bytes(&event->record) : event->text;
	struct template_key key = key_of(columns, event, bytes, numbers);

	for (size_t i = key_hash(key, bytes);; i++) {
		u16 *slot = &columns->slots[i % ARRAY_SIZE(columns->slots)];
		u16 number = *slot;

		if (unlikely(!number)) {
			*slot = (u16)(columns->template_count + 1);
			return add_template(columns, &key, event, bytes);
		}
		if (likely(template_matches(columns, &columns->templates[number - 1], key, bytes)))
			return &columns->templates[number - 1];
	}
}

static inline void put_time(struct columns *columns, s64 ts)
{
	u64 change = (u64)ts - (u64)columns->last_ns;

	columns->last_ns = ts;
	buf_put_varint(&columns->bytes[TMK_TIMES], zigzag((s64)change));
}

static inline void put_value(struct columns *columns, enum tmk_column column, size_t at, u64 value)
{
	u64 *last = &columns->last_values.items[at];
	u64 change = value - *last;

	*last = value;
	buf_put_varint(&columns->bytes[column], zigzag((s64)change));
}

static bool has_own_time(const struct event *event)
{
	return event_has_time(event) ||
	       (event->kind == EVENT_TASK && task_evidence_has_time(event->task.evidence));
}

static inline bool is_full(const struct columns *columns)
{
	return columns->event_count == CHUNK_EVENTS || columns->template_count == CHUNK_TEMPLATES ||
	       columns->bytes[TMK_TEMPLATES].len + columns->bytes[TMK_VALUES].len +
			       columns->bytes[TMK_NUMBERS].len +
			       columns->definitions->pending.len >=
		       CHUNK_BYTES;
}

static out_of_line bool add_any(struct columns *columns, const struct event *event)
{
	const struct tmk_member *members = tmk_kinds[event->kind].values;
	u32 known = columns->template_count;
	struct chunk_template *tmpl = find_template(columns, event, 0);
	size_t at = tmpl->values_at;

	buf_put_varint(&columns->bytes[TMK_CHOICES], tmpl->number > known ? 0 : tmpl->number);
	if (columns->last_template)
		columns->last_template->successor = tmpl;
	columns->last_template = tmpl;
	put_time(columns, has_own_time(event) ? event->ts : columns->last_ns);

	for (u32 i = 0, count = sizes_values(tmpl->key.sizes); i < count; i++)
		put_value(columns, TMK_VALUES, at++,
			  event->kind == EVENT_EXT ? event->ext.words[i] :
						     word_at(event, members[i].offset));
	if (event->costs)
		costs_for_each(column, event->costs)
			put_value(columns, TMK_VALUES, at++, event->costs->value[column]);

	columns->event_count++;
	return is_full(columns);
}

/* Whether event is a block's plain begin or end, with just this template. */
static inline bool is_plain_edge(const struct event *event, const struct chunk_template *tmpl)
{
	const struct template_key *key = &tmpl->key;
	u64 differs = key->sizes | key->cost_mask | key->attributes[0] | key->attributes[1] |
		      key->attributes[2];

	if (event->kind != EVENT_BEGIN && event->kind != EVENT_END)
		return false;
#pragma GCC unroll 3
	for (size_t i = 0; i < KEY_HEAD_WORDS; i++)
		differs |= key->head[i] ^ word_at(event, KEY_HEAD_START + i * sizeof(u64));
	return !(differs | event->span.id | (u32)event->span.scope | event->span.track |
		 (uintptr_t)event->text.ptr | (uintptr_t)event->costs);
}

/* When a thread was seen matters only if its id may be another's too. */
static out_of_line bool add_task(struct columns *columns, const struct event *event)
{
	const struct trace *trace = columns->definitions->trace;
	struct event task = *event;

	if (trace->summary.complete && !trace_reuses_id(trace, event->tid))
		task.task.evidence = TASK_UNTIMED;
	return add_any(columns, &task);
}

bool columns_add(struct columns *columns, const struct event *event)
{
	struct chunk_template *guess =
		columns->last_template ? columns->last_template->successor : NULL;

	if (!guess || !is_plain_edge(event, guess))
		return event->kind == EVENT_TASK ? add_task(columns, event) :
						   add_any(columns, event);
	columns->last_template = guess;
	buf_put_varint(&columns->bytes[TMK_CHOICES], guess->number);
	put_time(columns, event->ts);
	return ++columns->event_count == CHUNK_EVENTS;
}

/* A repeated event's memo is a chunk's serial, whether it last had a text, and that template. */
#define MEMO_NUMBER_BITS 16

static inline u64 memo_tag(const struct columns *columns, bool has_text)
{
	return columns->chunk_serial << 1 | has_text;
}

/* NULL unless it has the same pattern as last time. */
static inline struct chunk_template *remembered_template(struct columns *columns, u64 memo,
							 const struct split_text *text)
{
	struct chunk_template *tmpl;

	if (memo >> MEMO_NUMBER_BITS != memo_tag(columns, true))
		return NULL;
	tmpl = &columns->templates[(u16)memo - 1];
	if (tmpl->key.sizes != sizes_of(text->pattern, text->count, 0) ||
	    !has_bytes(columns, tmpl, text->pattern))
		return NULL;
	return tmpl;
}

static out_of_line struct chunk_template *find_and_remember(
	struct columns *columns, const struct event_occurrence *occurrence)
{
	const struct split_text *text = occurrence->text;
	struct repeated_event *repeated = occurrence->of;
	struct chunk_template *tmpl;

	repeated->event.text = text ? text->pattern : TEXT_NONE;
	tmpl = find_template(columns, &repeated->event, text ? text->count : 0);
	repeated->memo = memo_tag(columns, text) << MEMO_NUMBER_BITS | tmpl->number;
	return tmpl;
}

/* Adds its template if that is new, and its numbers. Returns its choice. */
static out_of_line u32 add_details(struct columns *columns,
				   const struct event_occurrence *occurrence)
{
	const struct split_text *text = occurrence->text;
	u32 known = columns->template_count;
	struct chunk_template *tmpl =
		text ? remembered_template(columns, occurrence->of->memo, text) : NULL;

	if (!tmpl)
		tmpl = find_and_remember(columns, occurrence);
	for (u32 i = 0; text && i < text->count; i++)
		put_value(columns, TMK_NUMBERS, tmpl->values_at + i, (u64)text->numbers[i]);
	return tmpl->number > known ? 0 : tmpl->number;
}

bool columns_add_batch(struct columns *columns, struct event_batch *batch)
{
	struct buf *choices = &columns->bytes[TMK_CHOICES], *times = &columns->bytes[TMK_TIMES];
	size_t count = min(batch->count, CHUNK_EVENTS - columns->event_count);
	char *choice_at = buf_reserve(choices, count * VARINT_BYTES_MAX);
	char *time_at = buf_reserve(times, count * VARINT_BYTES_MAX);
	const struct event_occurrence *items = batch->items;
	u64 plain_tag = memo_tag(columns, false), last_ns = (u64)columns->last_ns;

	for (size_t i = 0; i < count; i++) {
		u64 memo = items[i].of->memo, ns = (u64)items[i].ts;
		u32 choice = (u16)memo;

		if (unlikely(memo >> MEMO_NUMBER_BITS != plain_tag || items[i].text)) {
			choice = add_details(columns, &items[i]);
			if (is_full(columns))
				count = i + 1;
		}
		choice_at = store_varint(choice_at, choice);
		time_at = store_varint(time_at, zigzag((s64)(ns - last_ns)));
		last_ns = ns;
	}
	choices->len = (size_t)(choice_at - choices->data);
	times->len = (size_t)(time_at - times->data);
	columns->last_ns = (s64)last_ns;
	columns->event_count += (u32)batch_take(batch, count).count;
	return is_full(columns);
}

void columns_clear(struct columns *columns)
{
	columns->chunk_serial++;
	for (int i = 0; i < TMK_COLUMN_COUNT; i++)
		columns->bytes[i].len = 0;
	columns->event_count = columns->template_count = 0;
	columns->last_ns = 0;
	columns->last_template = NULL;
	columns->last_values.count = 0;
	memset(columns->slots, 0, sizeof(columns->slots));
}

void columns_release(struct columns *columns)
{
	for (int i = 0; i < TMK_COLUMN_COUNT; i++)
		buf_release(&columns->bytes[i]);
	vec_release(&columns->last_values);
}
