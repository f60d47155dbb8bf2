// SPDX-License-Identifier: MIT
/*
 * The markers that libtracemark writes: atrace, with more after the tag "tm:".
 * Plain atrace is left to its own dialect, unless a site was declared for it.
 */
#include "decode/marker/tracemark.h"

#include <ctype.h>

#include "decode/marker/atrace.h"
#include "decode/marker/edge_cache.h"

#define RECENT_NAMES 256

/* What a declared site costs, with its name. However little memory there is, so many are kept. */
#define SITE_BYTES 512
#define SITES_KEPT_MIN 2048

/* A span's own times are believed if its marker was stamped about when it ended. */
#define STAMP_DELAY_MAX_NS NSEC_PER_SEC
#define STAMP_ROUNDING_NS NSEC_PER_USEC

/* A name as it was last seen, so that most markers need no lookup in the trace. */
struct recent_name {
	struct text text; /* the trace's copy, which had nothing to unescape */
	str_id name;
	s32 pid;
	u32 site; /* in that process */
};

struct dialect_state {
	struct pid_claims claims;
	bool has_sites;
	struct map sites; /* a u32 by claimed pid and name */
	struct map
		idle_sites; /* the same; they go unless they are used before sites is full again */
	struct recent_name recent[RECENT_NAMES];
	struct edge_cache edges;
	bool has_edges;
};

/* A marker, past its letter and its pid. */
struct marker {
	struct decoding *decoding;
	const struct event *raw;
	s32 pid;
	struct text fields;
	struct text whole;
	bool was_padded;
};

static int hex_digit(char c)
{
	return isdigit((u8)c) ? c - '0' : tolower((u8)c) - 'a' + 10;
}

/* The result lies in the field itself or in room, which has MARKER_BYTES_MAX bytes. */
static struct text unescape(struct text field, char *room)
{
	size_t length = 0;

	if (!field.len || !memchr(field.ptr, '\\', field.len))
		return field.len ? field : text_of("");
	for (size_t i = 0; i < field.len; i++) {
		const char *at = field.ptr + i;

		if (field.len - i >= 4 && at[0] == '\\' && at[1] == 'x' && isxdigit((u8)at[2]) &&
		    isxdigit((u8)at[3])) {
			room[length++] = (char)(hex_digit(at[2]) * 16 + hex_digit(at[3]));
			i += 3;
		} else {
			room[length++] = *at;
		}
	}
	return (struct text){ room, length };
}

static str_id intern_escaped(struct trace *trace, struct text field)
{
	char room[MARKER_BYTES_MAX];

	return trace_intern_transient(trace, unescape(field, room));
}

static u32 declared_site(struct dialect_state *state, s32 pid, str_id name)
{
	u32 *site = map_remove(&state->idle_sites, (u32)pid, name);

	if (site)
		map_put(&state->sites, (u32)pid, name, site);
	else
		site = map_get(&state->sites, (u32)pid, name);
	return site ? *site : 0;
}

static struct recent_name *recent_slot(struct dialect_state *state, struct text field)
{
	const u8 *bytes = (const u8 *)field.ptr;
	size_t hash = 0;

	if (field.len)
		hash = field.len * 29 + bytes[0] * 7 + bytes[field.len / 2] * 3 +
		       bytes[field.len - 1];
	return &state->recent[hash % RECENT_NAMES];
}

static void look_up_name(const struct marker *marker, struct text field, struct recent_name *recent)
{
	struct trace *trace = marker->decoding->trace;

	recent->name = intern_escaped(trace, field);
	recent->text = trace_text(trace, recent->name);
	if (recent->text.len != field.len)
		recent->text = TEXT_NONE;
	recent->pid = marker->pid;
	recent->site = declared_site(marker->decoding->state, marker->pid, recent->name);
}

/* Valid until the next call. */
static inline const struct recent_name *find_name(const struct marker *marker, struct text field)
{
	struct recent_name *recent = recent_slot(marker->decoding->state, field);

	if (unlikely(!recent->text.ptr || recent->pid != marker->pid ||
		     !text_equal(recent->text, field)))
		look_up_name(marker, field, recent);
	return recent;
}

static inline void set_name(const struct marker *marker, struct text field, struct event *event)
{
	const struct recent_name *found = find_name(marker, field);

	event->name = found->name;
	event->site = found->site;
}

static inline int claim_pid(const struct marker *marker)
{
	struct dialect_state *state = marker->decoding->state;

	return atrace_claim_pid(marker->decoding, &state->claims, marker->raw, marker->pid);
}

static inline int send(const struct marker *marker, const struct event *event)
{
	return claim_pid(marker) ?: sink_put(marker->decoding->next, event) ?: MARKER_TAKEN;
}

/* For a begin or an end that has nothing but a name and a site. */
static int send_edge(const struct marker *marker, enum event_kind kind, str_id name, u32 site)
{
	struct dialect_state *state = marker->decoding->state;
	struct event event = event_decoded(marker->raw, kind);

	if (edge_key_fits(marker->whole)) {
		struct edge_key key = edge_key_of(marker->whole);

		*edge_cache_slot(&state->edges, key) =
			(struct cached_edge){ key, (u8)kind, marker->pid, name, site };
		state->has_edges = true;
	}
	event.name = name;
	event.site = site;
	return send(marker, &event);
}

static void forget_edges(struct dialect_state *state)
{
	if (state->has_edges)
		memset(&state->edges, 0, sizeof(state->edges));
	state->has_edges = false;
}

static bool take_number(struct text *fields, u64 *value)
{
	struct text field = text_take_until(fields, '|');

	return text_take_u64(&field, value) && !field.len;
}

static bool take_word(struct text *words, char separator, u64 *word)
{
	static const char alphabet[] = MARKER_DIGITS;
	struct text digits = text_take_until(words, separator);

	*word = 0;
	for (size_t i = 0; i < digits.len; i++) {
		const char *digit = memchr(alphabet, digits.ptr[i], sizeof(alphabet) - 1);

		if (!digit || *word >> (64 - MARKER_DIGIT_BITS))
			return false;
		*word = *word << MARKER_DIGIT_BITS | (u64)(digit - alphabet);
	}
	return digits.len;
}

/* "line|name|function|file". Returns false if it is malformed; the name is left escaped. */
static bool take_site(struct trace *trace, struct text *fields, bool is_wait, struct text *name,
		      u32 *site_id)
{
	struct text function, file;
	struct site site = { .is_wait = is_wait };
	u64 line;

	if (!take_number(fields, &line) || line > UINT32_MAX)
		return false;
	*name = text_take_until(fields, '|');
	function = text_take_until(fields, '|');
	file = text_take_until(fields, '|');
	site.line = (u32)line;
	site.function = function.len ? intern_escaped(trace, function) : 0;
	site.file = file.len ? intern_escaped(trace, file) : 0;
	*site_id = site.function || site.file || is_wait ?
			   trace_intern_transient_site(trace, site) :
			   0;
	return true;
}

static int decode_site(struct marker *marker, bool is_wait)
{
	struct dialect_state *state = marker->decoding->state;
	struct trace *trace = marker->decoding->trace;
	struct text name;
	str_id name_id;
	u32 site;

	if (!take_site(trace, &marker->fields, is_wait, &name, &site))
		return 0;
	name_id = intern_escaped(trace, name);
	if (declared_site(state, marker->pid, name_id) || site)
		*(u32 *)map_get_or_new(&state->sites, (u32)marker->pid, name_id, sizeof(site)) =
			site;
	state->has_sites = true;
	recent_slot(state, name)->text = TEXT_NONE;
	forget_edges(state);
	return MARKER_TAKEN;
}

/* "text|tm:name" */
static int decode_tagged_begin(struct marker *marker)
{
	struct text text = text_take_until(&marker->fields, '|');
	struct event event = event_decoded(marker->raw, EVENT_BEGIN);
	char room[MARKER_BYTES_MAX];

	if (!text_take_prefix(&marker->fields, MARKER_TAG))
		return 0;
	set_name(marker, marker->fields, &event);
	if (!text_equal(text, marker->fields))
		event.text = unescape(text, room);
	return send(marker, &event);
}

static int decode_begin(struct marker *marker)
{
	struct dialect_state *state = marker->decoding->state;
	const struct recent_name *recent = recent_slot(state, marker->fields);

	if (unlikely(!recent->site || recent->pid != marker->pid || !recent->text.ptr ||
		     !text_equal(recent->text, marker->fields))) {
		if (memchr(marker->fields.ptr, '|', marker->fields.len))
			return decode_tagged_begin(marker);
		if (!state->has_sites || memchr(marker->fields.ptr, '\\', marker->fields.len))
			return 0;
		recent = find_name(marker, marker->fields);
		if (!recent->site && marker->was_padded)
			return 0;
	}
	return send_edge(marker, EVENT_BEGIN, recent->name, recent->site);
}

static int decode_end(struct marker *marker)
{
	if (!text_take_prefix(&marker->fields, MARKER_TAG))
		return 0;
	return send_edge(marker, EVENT_END, find_name(marker, marker->fields)->name, 0);
}

/* Two PID namespaces may each have a process that gives this pid; the kernel tells them apart. */
static s32 process_of(const struct marker *marker)
{
	const struct task *task =
		trace_find_task(marker->decoding->trace, marker->raw->tid, marker->raw->ts);

	return task && task->pid && task->pid_rank >= RANK_KERNEL ? task->pid : marker->pid;
}

/* "name|id" or "tm:name|id" */
static int decode_async(struct marker *marker, enum event_kind kind)
{
	const struct dialect_state *state = marker->decoding->state;
	bool tagged = text_take_prefix(&marker->fields, MARKER_TAG);
	struct event event;
	struct text name;
	s64 id;

	if (!tagged && (!state->has_sites || memchr(marker->fields.ptr, '\\', marker->fields.len)))
		return 0;
	name = text_take_until(&marker->fields, '|');
	if (!text_take_s64(&marker->fields, &id) || marker->fields.len)
		return 0;
	event = event_decoded(marker->raw, kind);
	set_name(marker, name, &event);
	if (!tagged && !event.site)
		return 0;
	event.span.id = (u64)id;
	event.span.scope = process_of(marker);
	return send(marker, &event);
}

static int decode_fiber(struct marker *marker)
{
	struct event event = event_decoded(marker->raw, EVENT_FIBER);
	s64 id;

	if (!text_take_s64(&marker->fields, &id) || marker->fields.len)
		return 0;
	event.span.id = (u64)id;
	event.span.scope = process_of(marker);
	return send(marker, &event);
}

/* "tm:name|value" */
static int decode_counter(struct marker *marker)
{
	struct event event;
	struct text name;

	if (!text_take_prefix(&marker->fields, MARKER_TAG))
		return 0;
	event = event_decoded(marker->raw, EVENT_COUNTER);
	name = text_take_until(&marker->fields, '|');
	if (!atrace_parse_counter_value(marker->fields, &event))
		return 0;
	event.name = find_name(marker, name)->name;
	return send(marker, &event);
}

/* "start|duration|name" and perhaps "|text", for a whole span or a begin */
static int decode_late(struct marker *marker, enum event_kind kind)
{
	struct event event = event_decoded(marker->raw, kind);
	char room[MARKER_BYTES_MAX];
	u64 start_ns, duration_ns;
	s64 delay_ns;

	if (!take_word(&marker->fields, '|', &start_ns) || start_ns > LIMIT_TIME_NS ||
	    !take_number(&marker->fields, &duration_ns) || duration_ns > LIMIT_TIME_NS)
		return 0;
	delay_ns = add_saturating(event.ts, -(s64)(start_ns + duration_ns));
	if (delay_ns >= -STAMP_ROUNDING_NS && delay_ns <= STAMP_DELAY_MAX_NS)
		event.ts = (s64)start_ns;
	else
		event.ts = add_saturating(event.ts, -(s64)duration_ns);
	event.flags |= EVENT_BACKDATED;
	if (kind == EVENT_SPAN) {
		event.flags |= EVENT_WRITTEN_AT_END;
		event.span.duration_ns = (s64)duration_ns;
	}
	set_name(marker, text_take_until(&marker->fields, '|'), &event);
	if (marker->fields.len)
		event.text = unescape(marker->fields, room);
	return send(marker, &event);
}

/* "name" and perhaps "|text", for an edge that was not seen. An end need not give a name. */
static int decode_inferred(struct marker *marker, enum event_kind kind)
{
	struct event event = event_decoded(marker->raw, kind);
	struct text name = text_take_until(&marker->fields, '|');
	char room[MARKER_BYTES_MAX];

	event.flags |= EVENT_INFERRED;
	if (kind == EVENT_BEGIN) {
		set_name(marker, name, &event);
		event.text = marker->fields.len ? unescape(marker->fields, room) : TEXT_NONE;
	} else if (name.len) {
		event.name = find_name(marker, name)->name;
	}
	return send(marker, &event);
}

/* "kind|words", then perhaps "|site", then perhaps "|text" */
static bool parse_ext(struct trace *trace, const struct event *raw, struct text fields,
		      struct marker_ext *out)
{
	struct event *event = &out->event;
	struct text words, name;
	u64 kind;

	*event = event_decoded(raw, EVENT_EXT);
	if (!take_number(&fields, &kind) || kind > UINT8_MAX)
		return false;
	event->ext.kind = (u32)kind;
	event->ext.words = out->words;
	for (words = text_take_until(&fields, '|'); words.len; event->ext.count++)
		if (event->ext.count == EXT_WORDS_MAX ||
		    !take_word(&words, ',', &out->words[event->ext.count]))
			return false;
	if (!fields.len)
		return true;
	if (!take_site(trace, &fields, false, &name, &event->site))
		return false;
	event->name = name.len ? intern_escaped(trace, name) : 0;
	if (fields.len)
		event->text = unescape(fields, out->text);
	return true;
}

static int decode_ext_marker(struct marker *marker)
{
	struct marker_ext ext;

	if (!parse_ext(marker->decoding->trace, marker->raw, marker->fields, &ext))
		return 0;
	return claim_pid(marker) ?: decode_ext(marker->decoding, &ext.event) ?: MARKER_TAKEN;
}

static int send_message(struct marker *marker, struct text field)
{
	struct event event = event_decoded(marker->raw, EVENT_MESSAGE);
	char room[MARKER_BYTES_MAX];

	event.text = unescape(field, room);
	return send(marker, &event);
}

static int send_frame(struct marker *marker, struct text set)
{
	struct event event = event_decoded(marker->raw, EVENT_FRAME);

	if (set.len)
		event.name = find_name(marker, set)->name;
	return send(marker, &event);
}

/* A verb that a later version adds is left to become a message. */
static int decode_instant(struct marker *marker)
{
	struct text *fields = &marker->fields;

	if (!text_take_prefix(fields, MARKER_TAG))
		return 0;
	if (text_take_prefix(fields, MARKER_EXT "|"))
		return decode_ext_marker(marker);
	if (text_take_prefix(fields, MARKER_SPAN "|"))
		return decode_late(marker, EVENT_SPAN);
	if (text_take_prefix(fields, MARKER_FIBER "|"))
		return decode_fiber(marker);
	if (text_is(*fields, MARKER_FRAME))
		return send_frame(marker, TEXT_NONE);
	if (text_take_prefix(fields, MARKER_FRAME "|"))
		return send_frame(marker, *fields);
	if (text_take_prefix(fields, MARKER_SITE "|"))
		return decode_site(marker, false);
	if (text_take_prefix(fields, MARKER_WAIT "|"))
		return decode_site(marker, true);
	if (text_take_prefix(fields, MARKER_BEGIN "|"))
		return decode_late(marker, EVENT_BEGIN);
	if (text_take_prefix(fields, MARKER_OPEN "|"))
		return decode_inferred(marker, EVENT_BEGIN);
	if (text_take_prefix(fields, MARKER_CLOSE "|"))
		return decode_inferred(marker, EVENT_END);
	if (text_take_prefix(fields, MARKER_MESSAGE " "))
		return send_message(marker, *fields);
	if (text_is(*fields, MARKER_MESSAGE))
		return send_message(marker, TEXT_NONE);
	return text_is(*fields, MARKER_SNAPSHOT) || text_take_prefix(fields, MARKER_THREAD "|");
}

static out_of_line int parse_marker(struct decoding *decoding, const struct event *raw,
				    struct text text)
{
	struct marker marker = { decoding, raw, 0, text, text };

	if (text.len > MARKER_BYTES_MAX || !atrace_take_header(&marker.fields, &marker.pid))
		return 0;
	/* Our fields never end in a blank, so an editor or a terminal has added it. */
	while (unlikely(marker.fields.len &&
			char_is_blank(marker.fields.ptr[marker.fields.len - 1]))) {
		marker.fields.len--;
		marker.was_padded = true;
	}
	switch (text.ptr[0]) {
	case 'B':
		return decode_begin(&marker);
	case 'E':
		return decode_end(&marker);
	case 'I':
		return decode_instant(&marker);
	case 'S':
		return decode_async(&marker, EVENT_ASYNC_BEGIN);
	case 'F':
		return decode_async(&marker, EVENT_ASYNC_END);
	case 'C':
		return decode_counter(&marker);
	default:
		return 0;
	}
}

static int decode_tracemark(struct decoding *decoding, const struct event *raw, struct text text)
{
	struct dialect_state *state = decoding->state;
	const struct cached_edge *edge;
	struct edge_key key;
	struct event event;

	if (!edge_key_fits(text))
		return parse_marker(decoding, raw, text);
	key = edge_key_of(text);
	edge = edge_cache_slot(&state->edges, key);
	if (!edge_key_equal(key, &edge->key))
		return parse_marker(decoding, raw, text);
	event = event_decoded(raw, edge->kind);
	event.name = edge->name;
	event.site = edge->site;
	return send(&(struct marker){ decoding, raw, edge->pid }, &event);
}

bool marker_take_instant(struct text *text)
{
	s32 pid;

	return text->len && text->len <= MARKER_BYTES_MAX && text->ptr[0] == 'I' &&
	       atrace_take_header(text, &pid) && text_take_prefix(text, MARKER_TAG);
}

bool marker_parse_ext(struct trace *trace, const struct event *raw, struct text text,
		      struct marker_ext *out)
{
	return marker_take_instant(&text) && text_take_prefix(&text, MARKER_EXT "|") &&
	       parse_ext(trace, raw, text, out);
}

static void release(void *state)
{
	map_release(&((struct dialect_state *)state)->sites, free);
	map_release(&((struct dialect_state *)state)->idle_sites, free);
}

static void mark_sites(struct trace *trace, const struct map *sites)
{
	map_for_each(slot, sites) {
		trace_mark_string(trace, (str_id)slot->b);
		trace_mark_site(trace, *(const u32 *)slot->value);
	}
}

static void mark(struct decoding *decoding, size_t limit_bytes)
{
	struct dialect_state *state = decoding->state;

	memset(state->recent, 0, sizeof(state->recent));
	forget_edges(state);
	if (state->sites.count > max(limit_bytes / 2 / SITE_BYTES, SITES_KEPT_MIN)) {
		if (state->idle_sites.count)
			trace_note(
				decoding->trace,
				"--flight-memory had no room for the source lines of all blocks, so those that were long out of use may lack them");
		map_release(&state->idle_sites, free);
		state->idle_sites = state->sites;
		state->sites = (struct map){ 0 };
	}
	mark_sites(decoding->trace, &state->sites);
	mark_sites(decoding->trace, &state->idle_sites);
}

static void forget_thread(void *state, s32 tid)
{
	atrace_forget_claim(&((struct dialect_state *)state)->claims, tid);
}

static const struct marker_dialect tracemark_dialect = {
	.order = ATRACE_ORDER - 1,
	.decode = decode_tracemark,
	.state_size = sizeof(struct dialect_state),
	.release = release,
	.forget_thread = forget_thread,
	.mark = mark,
};
REGISTER(marker_dialects, tracemark_dialect);
