// SPDX-License-Identifier: MIT
/*
 * A chunk of events. Each template is turned into a struct event once, and every event
 * of that template is the same struct with another time and other values.
 */
#include "read/tmk/tmk.h"

#include "trace/split_text.h"

#define VALUES_MAX 256

struct numbered_text {
	struct split_text split; /* with the numbers of the template's last event */
	char whole[];
};

struct tmk_template {
	struct event event;
	const struct tmk_kind *kind; /* NULL if its events are skipped */
	u32 value_count;
	u32 cost_mask; /* of the file's columns */
	u64 *values; /* those of its last event, then the costs; NULL if there are none */
	struct numbered_text *text; /* NULL unless it has numbers */
	struct costs *costs;
};

/* Most numbers have one byte or two, and which cannot be predicted, so no branch asks. */
static inline u64 take_varint(struct cursor *cursor)
{
	const u8 *at = cursor->at;
	u32 has_second;

	if (unlikely(cursor_left(cursor) < 2 || (at[0] & at[1] & 0x80)))
		return cursor_varint(cursor);
	has_second = at[0] >> 7;
	cursor->at += 1 + has_second;
	return (at[0] & 0x7f) | (at[1] & -has_second) << 7;
}

static void store_member(struct event *event, const struct tmk_member *member, s64 value)
{
	char *to = (char *)event + member->offset;

	if (member->size == sizeof(u8))
		*to = (char)value;
	else if (member->size == sizeof(s32))
		memcpy(to, &(s32){ (s32)value }, sizeof(s32));
	else
		memcpy(to, &value, sizeof(value));
}

static void set_attribute(const struct tmk_names *names, struct tmk_template *tmpl,
			  const struct tmk_member *member, s64 value, struct cursor *in)
{
	switch (member->type) {
	case TMK_MEMBER_RECORD_TYPE:
		if (value > 0 && (u64)value <= names->types.count)
			tmpl->event.record.type = names->types.items[value - 1];
		return;
	case TMK_MEMBER_STRING:
		value = tmk_lookup(&names->strings, (u64)value, in);
		break;
	case TMK_MEMBER_CHOICE:
		if ((u64)value > member->last_choice) {
			tmpl->kind = NULL;
			return;
		}
		break;
	default:
		break;
	}
	store_member(&tmpl->event, member, value);
}

static void read_attributes(const struct tmk_names *names, struct tmk_template *tmpl,
			    struct cursor *in)
{
	u64 count = take_varint(in);

	for (u64 i = 0; i < count && !in->overrun; i++) {
		s64 value = unzigzag(take_varint(in));

		if (tmpl->kind && i < tmpl->kind->attribute_count)
			set_attribute(names, tmpl, &tmpl->kind->attributes[i], value, in);
	}
}

static void set_kind(struct tmk_template *tmpl, u64 number)
{
	for (int kind = 0; number && kind < EVENT_KIND_COUNT; kind++) {
		if (tmk_kinds[kind].number == number) {
			tmpl->kind = &tmk_kinds[kind];
			tmpl->event.kind = (u8)kind;
			return;
		}
	}
}

static void make_room_for_values(struct tmk_events *events, struct tmk_template *tmpl)
{
	size_t count = tmpl->value_count + (u32)__builtin_popcount(tmpl->cost_mask);

	if (count)
		tmpl->values = arena_alloc(&events->arena, count * sizeof(u64));
}

static void read_number_count(struct tmk_events *events, struct tmk_template *tmpl,
			      struct cursor *in)
{
	struct text part = cursor_text(in, take_varint(in));
	struct split_text split = { tmpl->event.text, part.len ? (u8)part.ptr[0] : 0 };

	in->overrun |= split.count > SPLIT_NUMBERS_MAX || !split.pattern.ptr ||
		       split_text_bytes(&split) > SPLIT_TEXT_BYTES_MAX;
	if (in->overrun || !split.count)
		return;
	tmpl->text = arena_alloc(&events->arena, sizeof(*tmpl->text) + split_text_bytes(&split));
	tmpl->text->split = split;
}

/* A part that a later version adds is a length and as many bytes. */
static void skip_unknown_parts(u64 parts, struct cursor *in)
{
	for (parts /= 2 * TMK_HAS_NUMBERS; parts; parts &= parts - 1)
		cursor_take(in, take_varint(in));
}

static void read_parts(struct tmk_events *events, struct tmk_template *tmpl, struct cursor *in)
{
	const struct tmk_names *names = events->names;
	struct event *event = &tmpl->event;
	u64 parts = take_varint(in);

	if (parts & TMK_HAS_BYTES)
		event->text = cursor_text(in, take_varint(in));
	if (parts & TMK_HAS_ATTRIBUTES)
		read_attributes(names, tmpl, in);
	if (likely(parts < TMK_HAS_VALUES))
		return;

	if (parts & TMK_HAS_VALUES) {
		u64 count = take_varint(in);

		in->overrun |= count > VALUES_MAX;
		tmpl->value_count = (u32)min(count, VALUES_MAX);
	}
	if (parts & TMK_HAS_NAME)
		event->name = tmk_take_id(&names->strings, in);
	if (parts & TMK_HAS_SITE)
		event->site = tmk_take_id(&names->sites, in);
	if (parts & TMK_HAS_STACK)
		event->stack = tmk_take_id(&names->stacks, in);
	if (parts & TMK_HAS_COSTS) {
		tmpl->cost_mask = (u32)take_varint(in);
		event->costs = tmpl->costs = arena_new(&events->arena, struct costs);
	}
	if (parts & TMK_HAS_NUMBERS)
		read_number_count(events, tmpl, in);
	skip_unknown_parts(parts, in);
	make_room_for_values(events, tmpl);
}

/* Returns whether the event has what its kind cannot do without. */
static bool complete_event(struct tmk_template *tmpl)
{
	struct event *event = &tmpl->event;

	switch (event->kind) {
	case EVENT_RECORD:
		event->record.data = (const u8 *)event->text.ptr;
		event->record.size = (u32)event->text.len;
		event->text = TEXT_NONE;
		return event->record.type && event->record.data && !tmpl->text;
	case EVENT_EXT:
		event->ext.words = tmpl->values;
		event->ext.count = tmpl->value_count;
		return tmpl->value_count <= EXT_WORDS_MAX;
	case EVENT_COSTS:
	case EVENT_COST_SAMPLE:
	case EVENT_PROFILE_SELF:
	case EVENT_PROFILE_CALL:
	case EVENT_PROFILE_LINE:
		return event->costs;
	default:
		return true;
	}
}

static struct tmk_template *read_template(struct tmk_events *events, struct cursor *in)
{
	struct tmk_template *tmpl;
	struct event *event;
	s64 cpu;

	if (events->templates.count == TMK_CHUNK_TEMPLATES_MAX)
		return NULL;
	vec_push(&events->templates, (struct tmk_template){ 0 });
	tmpl = &vec_last(&events->templates);
	event = &tmpl->event;

	set_kind(tmpl, take_varint(in));
	event->flags = (u8)(take_varint(in) & ~EVENT_DECODED);
	event->buffer = (u16)tmk_lookup(&events->names->buffers, take_varint(in), in);
	cpu = unzigzag(take_varint(in));
	event->cpu = (s32)cpu;
	event->tid = (s32)unzigzag(take_varint(in));
	read_parts(events, tmpl, in);

	if (in->overrun || cpu < NO_CPU || cpu >= LIMIT_CPUS ||
	    (tmpl->kind && !complete_event(tmpl)))
		return NULL;
	return tmpl;
}

static inline u64 take_value(u64 *last, struct cursor *in)
{
	return *last += (u64)unzigzag(take_varint(in));
}

static void read_costs(const struct tmk_names *names, struct tmk_template *tmpl, struct cursor *in)
{
	u64 *last = tmpl->values + tmpl->value_count;

	for (u32 left = tmpl->cost_mask; left; left &= left - 1) {
		int column = names->cost_columns[__builtin_ctz(left)] - 1;
		u64 value = take_value(last++, in);

		if (column >= 0) {
			tmpl->costs->known |= BIT(column);
			tmpl->costs->value[column] = value;
		}
	}
}

static inline void read_values(const struct tmk_names *names, struct tmk_template *tmpl,
			       struct cursor *in)
{
	const struct tmk_kind *kind = tmpl->kind;

	for (u32 i = 0; i < tmpl->value_count; i++) {
		u64 value = take_value(&tmpl->values[i], in);

		if (!kind || i >= kind->value_count)
			continue;
		memcpy((char *)&tmpl->event + kind->values[i].offset, &value, sizeof(value));
		if (kind->values[i].type == TMK_MEMBER_TIME && !time_within_limit((s64)value))
			in->overrun = true;
	}
	if (tmpl->cost_mask)
		read_costs(names, tmpl, in);
}

/* False if they fall short. */
static out_of_line bool read_numbers(struct tmk_template *tmpl, struct cursor *in)
{
	struct split_text *split = &tmpl->text->split;

	for (u32 i = 0; i < split->count; i++)
		take_value((u64 *)&split->numbers[i], in);
	tmpl->event.text = split_text_join(split, tmpl->text->whole);
	return !in->overrun;
}

/* Returns the number of events. Columns that a later version adds are skipped. */
static u64 split_columns(struct cursor *in, struct cursor columns[TMK_COLUMN_COUNT])
{
	u64 count = cursor_varint(in), column_count = cursor_varint(in);
	u64 sizes[TMK_COLUMN_COUNT] = { 0 };

	for (u64 i = 0; i < column_count && !in->overrun; i++) {
		u64 size = cursor_varint(in);

		if (i < TMK_COLUMN_COUNT)
			sizes[i] = size;
	}
	for (int i = 0; i < TMK_COLUMN_COUNT; i++) {
		struct text bytes = cursor_text(in, sizes[i]);

		columns[i] = cursor_of(bytes.ptr, bytes.len);
	}
	in->overrun |= count > TMK_CHUNK_EVENTS_MAX;
	return in->overrun ? 0 : count;
}

/* A chunk's templates outgrow the fastest cache, so the next is fetched while this one is used. */
static inline void prefetch_next_template(const struct tmk_events *events, struct cursor choices)
{
	u64 choice = take_varint(&choices);

	if (likely(choice - 1 < events->templates.count)) {
		const struct tmk_template *tmpl = &events->templates.items[choice - 1];

		__builtin_prefetch(&tmpl->event);
		__builtin_prefetch(&tmpl->event.record);
		__builtin_prefetch(&tmpl->values);
	}
}

/* NULL if the chunk is malformed. */
static inline struct tmk_template *next_event(struct tmk_events *events)
{
	struct cursor *columns = events->columns;
	u64 choice = take_varint(&columns[TMK_CHOICES]);
	struct tmk_template *tmpl;
	s64 now_ns;

	if (unlikely(choice > events->templates.count))
		return NULL;
	tmpl = choice ? &events->templates.items[choice - 1] :
			read_template(events, &columns[TMK_TEMPLATES]);
	if (unlikely(!tmpl))
		return NULL;
	prefetch_next_template(events, columns[TMK_CHOICES]);

	now_ns = (s64)((u64)events->now_ns + (u64)unzigzag(take_varint(&columns[TMK_TIMES])));
	tmpl->event.ts = events->now_ns = now_ns;
	if (tmpl->values)
		read_values(events->names, tmpl, &columns[TMK_VALUES]);
	if (unlikely(tmpl->text) && !read_numbers(tmpl, &columns[TMK_NUMBERS]))
		return NULL;
	if (unlikely(columns[TMK_CHOICES].overrun | columns[TMK_TIMES].overrun |
		     columns[TMK_VALUES].overrun | !time_within_limit(now_ns)))
		return NULL;
	return tmpl;
}

void tmk_events_load(struct tmk_events *events, struct text chunk)
{
	struct cursor in = cursor_of(chunk.ptr, chunk.len);

	events->left = split_columns(&in, events->columns);
	events->malformed = in.overrun;
	events->now_ns = 0;
	events->templates.count = 0;
	arena_release(&events->arena);
}

int tmk_events_send(struct tmk_events *events, u64 most, struct sink *sink)
{
	u64 count = min(most, events->left);
	int ret = 0;

	for (events->left -= count; count && ret >= 0; count--) {
		const struct tmk_template *tmpl = next_event(events);

		if (unlikely(!tmpl)) {
			events->malformed = true;
			events->left = 0;
			break;
		}
		if (likely(tmpl->kind))
			ret = sink_put(sink, &tmpl->event);
		else
			events->skipped = true;
	}
	return ret;
}

void tmk_events_release(struct tmk_events *events)
{
	vec_release(&events->templates);
	arena_release(&events->arena);
}
