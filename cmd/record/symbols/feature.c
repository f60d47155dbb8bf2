// SPDX-License-Identifier: MIT
/*
 * Replaces each extension record that holds locations by the event that it stands for,
 * with names, so that the file needs nothing from this machine.
 */
#include "decode/marker/tracemark.h"
#include "record/symbols/locations.h"
#include "record/symbols/name_filter.h"

struct called_function {
	str_id name;
	u32 site;
	bool wanted; /* by the name filter */
};

struct symbols {
	struct sink sink;
	struct sink *next;
	struct call_namer call_namer;
	struct trace *trace;
	struct location_resolver resolver;
	struct name_filter filter;
	struct map functions; /* struct called_function by location */
	u64 seen; /* a bit for each kind of extension record */
};

static out_of_line const struct called_function *add_function(struct symbols *symbols, u64 location)
{
	const struct resolved_address *resolved;
	struct called_function *function;

	if (symbols->functions.count >= RESOLVED_ADDRESSES_MAX)
		location = 0;
	function = map_get_or_new(&symbols->functions, location, 0, sizeof(*function));
	if (function->name)
		return function;
	resolved = location_resolve(&symbols->resolver, ADDRESS_FUNCTION, location);
	function->name = resolved->name;
	function->site = resolved->sites[0];
	function->wanted =
		name_filter_keeps(&symbols->filter, trace_string(symbols->trace, function->name));
	if (!function->wanted)
		name_filter_deny(&symbols->filter, location);
	return function;
}

/* False if the function is to be left out. */
static bool name_function(struct symbols *symbols, struct event *call, u64 location)
{
	const struct called_function *function = map_get(&symbols->functions, location, 0);

	if (unlikely(!function))
		function = add_function(symbols, location);
	call->name = function->name;
	call->site = call->kind == EVENT_END ? 0 : function->site;
	return function->wanted;
}

static bool name_call(struct call_namer *namer, struct event *event)
{
	u64 location = event->ext.words[0];
	u8 kind = event->ext.kind == TRACEMARK_EXT_CALL ? EVENT_BEGIN : EVENT_END;

	*event = (struct event){ event->ts, kind, .cpu = event->cpu, .tid = event->tid };
	return name_function(container_of(namer, struct symbols, call_namer), event, location);
}

static void name_lock(struct location_resolver *resolver, struct event *lock,
		      struct locations locations)
{
	const struct resolved_address *caller;

	if (locations.count == 1) {
		lock->name = location_resolve(resolver, ADDRESS_VARIABLE, locations.items[0])->name;
		return;
	}
	/* The outermost frame, since the inlined ones are wrappers such as std::mutex::lock. */
	caller = location_resolve(resolver, ADDRESS_RETURN, locations.items[1]);
	lock->site = caller->count ? caller->sites[caller->count - 1] : 0;
}

/* raw is the extension record itself, or the kernel's record that held it. */
static int put_ext(struct symbols *symbols, const struct event *raw, const struct event *ext)
{
	u32 kind = ext->ext.kind;
	struct locations locations;
	struct event event;

	if (kind < TRACEMARK_EXT_INSTRUMENT || kind > TRACEMARK_EXT_INSTRUMENT_LAST)
		return sink_put(symbols->next, raw);
	symbols->seen |= 1ULL << kind;
	if (unlikely(kind == TRACEMARK_EXT_OBJECT)) {
		location_resolver_add_dso(&symbols->resolver, ext);
		return 0;
	}
	/* The summary and --strict count only the losses that are stored as such. */
	if (unlikely(kind == TRACEMARK_EXT_GPU_DROPPED) &&
	    ext_dropped_zones(symbols->trace, ext, &event)) {
		event.flags &= ~EVENT_DECODED;
		return sink_put(symbols->next, &event);
	}
	if (!ext_instrument_event(symbols->trace, ext, &event, &locations) || !locations.count)
		return sink_put(symbols->next, raw);

	event.flags &= ~EVENT_DECODED;
	if (ext_is_call(ext)) {
		if (!name_function(symbols, &event, locations.items[0]))
			return 0;
	} else if (event.kind == EVENT_LOCK) {
		name_lock(&symbols->resolver, &event, locations);
	} else {
		event.stack = location_resolve_stack(&symbols->resolver, locations);
	}
	return sink_put(symbols->next, &event);
}

static int put_marker(struct symbols *symbols, const struct event *raw)
{
	struct text text = field_text(&raw->record, raw->record.type->marker);
	struct marker_ext parsed;

	if (text.len && text.ptr[text.len - 1] == '\n')
		text.len--;
	if (marker_parse_ext(symbols->trace, raw, text, &parsed))
		return put_ext(symbols, raw, &parsed.event);
	return sink_put(symbols->next, raw);
}

static int symbols_put(struct sink *sink, const struct event *event)
{
	struct symbols *symbols = container_of(sink, struct symbols, sink);

	if (event->kind == EVENT_EXT)
		return put_ext(symbols, event, event);
	if (event->kind == EVENT_RECORD && event->record.type->marker.present)
		return put_marker(symbols, event);
	return sink_put(symbols->next, event);
}

static struct sink *symbols_filter(struct session *session, void *state, struct sink *next)
{
	struct symbols *symbols = state;

	symbols->sink.put = symbols_put;
	symbols->next = next;
	symbols->call_namer.name = name_call;
	session->call_namer = &symbols->call_namer;
	symbols->trace = session->trace;
	location_resolver_init(&symbols->resolver, session);
	return &symbols->sink;
}

static int symbols_prepare(struct session *session, void *state)
{
	struct symbols *symbols = state;
	const char *patterns = session->options.function_filter;

	return patterns ? name_filter_prepare(&symbols->filter, session, patterns) : 0;
}

static bool has_seen(const struct symbols *symbols, enum tracemark_ext_instrument kind)
{
	return symbols->seen >> kind & 1;
}

/* A hook that was never called leaves an empty view, and the user should know why. */
static int symbols_finish(struct session *session, void *state)
{
	const struct feature_options *options = &session->options;
	const struct symbols *symbols = state;

	if (options->functions && !symbols->functions.count && !options->min_duration_ns)
		trace_warn(
			session->trace,
			"--functions saw no call: build the program with -finstrument-functions, and link it dynamically");
	if (options->allocs && !has_seen(symbols, TRACEMARK_EXT_ALLOC))
		trace_warn(
			session->trace,
			"--allocs saw no allocation; note that it cannot see into a program that is linked statically or has a malloc of its own");
	if (options->locks && !has_seen(symbols, TRACEMARK_EXT_LOCK))
		trace_warn(
			session->trace,
			"--locks saw no pthread lock; note that it cannot see into a program that is linked statically");
	return 0;
}

static void symbols_release(struct session *session, void *state)
{
	struct symbols *symbols = state;

	location_resolver_release(&symbols->resolver);
	map_release(&symbols->functions, free);
	name_filter_release(&symbols->filter);
}

/* Always wanted, since any program may ask for a stack. */
const struct record_feature symbols_feature = {
	.state_size = sizeof(struct symbols),
	.prepare = symbols_prepare,
	.filter = symbols_filter,
	.finish = symbols_finish,
	.release = symbols_release,
};
