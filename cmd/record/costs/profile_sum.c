// SPDX-License-Identifier: MIT
#include "record/costs/profile_sum.h"

#define LIBRARY_OBJECT "libtracemark"

/* A function of a dump. */
struct owner {
	bool is_ours;
	bool has_our_caller, has_other_caller;
};

static void add(struct profile_sum *sum, const struct event *event)
{
	str_id callee = event->kind == EVENT_PROFILE_CALL ? event->call.callee : 0;
	u32 place = event->kind == EVENT_PROFILE_LINE ? event->site : callee;
	struct profile_entry *entry = map_get_or_new(
		&sum->by_key, (u64)event->kind << 32 | event->name, place, sizeof(*entry));

	if (!entry->kind) {
		*entry = (struct profile_entry){ event->kind, event->name, callee, event->site };
		vec_push(&sum->entries, entry);
	}
	if (callee)
		entry->calls += event->call.count;
	costs_add(&entry->costs, event->costs);
}

static void note_code(struct profile_sum *sum, struct site site)
{
	struct text function = trace_text(sum->trace, site.function);

	sum->seen.fork_handler |=
		text_is(trace_text(sum->trace, site.object), LIBRARY_OBJECT "-cache.so");
	sum->seen.vfork |= text_is_one_of(function, "vfork|posix_spawn|posix_spawnp");
	sum->seen.exec |= text_is(function, "execve");
}

static int sum_put(struct sink *sink, const struct event *event)
{
	struct profile_sum *sum = container_of(sink, struct profile_sum, sink);
	struct event named = *event;

	if (event->kind == EVENT_PROFILE_LINE) {
		note_code(sum, trace_site(sum->trace, event->site));
		named.site = line_names_site(sum->names, event);
	}
	add(sum, &named);
	return 0;
}

void profile_sum_init(struct profile_sum *sum, struct line_names *names)
{
	*sum = (struct profile_sum){ .sink.put = sum_put, .trace = names->trace, .names = names };
}

void profile_sum_release(struct profile_sum *sum)
{
	map_release(&sum->by_key, free);
	vec_release(&sum->entries);
}

struct event profile_entry_event(const struct profile_entry *entry)
{
	return (struct event){ .kind = entry->kind,
			       .cpu = NO_CPU,
			       .tid = NO_TID,
			       .name = entry->name,
			       .site = entry->site,
			       .costs = &entry->costs,
			       .call = { entry->calls, entry->callee } };
}

static bool starts_with(const struct trace *trace, str_id id, const char *prefix)
{
	struct text text = trace_text(trace, id);

	return text_take_prefix(&text, prefix);
}

static struct owner *owner_of(const struct profile_sum *sum, struct map *owners, str_id function)
{
	struct owner *owner = map_get_or_new(owners, function, 0, sizeof(*owner));

	owner->is_ours = owner->is_ours || starts_with(sum->trace, function, "tracemark_");
	return owner;
}

/*
 * Linked statically, the library's inner functions look like the program's. They are those that
 * only the library calls. Each round finds one more level of them, and returns whether it did.
 */
static bool claim_callees(const struct profile_sum *sum, struct map *owners)
{
	bool claimed = false;

	vec_for_each(each, &sum->entries) {
		bool by_us;

		if (!(*each)->callee || (*each)->callee == (*each)->name)
			continue;
		by_us = owner_of(sum, owners, (*each)->name)->is_ours;
		owner_of(sum, owners, (*each)->callee)->has_our_caller |= by_us;
		owner_of(sum, owners, (*each)->callee)->has_other_caller |= !by_us;
	}
	map_for_each(slot, owners) {
		struct owner *owner = slot->value;
		bool is_new = !owner->is_ours && owner->has_our_caller && !owner->has_other_caller;

		*owner = (struct owner){ .is_ours = owner->is_ours || is_new };
		claimed |= is_new;
	}
	return claimed;
}

static bool is_our_line(const struct profile_sum *sum, struct map *owners,
			const struct profile_entry *line)
{
	struct site site = trace_site(sum->trace, line->site);

	return owner_of(sum, owners, line->name)->is_ours ||
	       starts_with(sum->trace, site.object, LIBRARY_OBJECT) ||
	       text_is(text_base_name(trace_text(sum->trace, site.file)), "tracemark.h");
}

static void add_markers_line(struct profile_sum *sum, const struct costs *costs)
{
	struct site site = { .function = trace_intern(sum->trace, text_of(MARKERS_FUNCTION)),
			     .object = trace_intern(sum->trace, text_of(LIBRARY_OBJECT)) };
	struct event line = { .kind = EVENT_PROFILE_LINE, .name = site.function, .costs = costs };

	line.site = trace_intern_site(sum->trace, site);
	add(sum, &line);
}

void profile_sum_fold_markers(struct profile_sum *sum)
{
	struct costs markers = { 0 };
	struct map owners = { 0 };

	while (claim_callees(sum, &owners))
		continue;
	vec_for_each(each, &sum->entries) {
		if ((*each)->kind != EVENT_PROFILE_LINE || !is_our_line(sum, &owners, *each))
			continue;
		costs_add(&markers, &(*each)->costs);
		(*each)->costs.known = 0;
	}
	map_release(&owners, free);
	if (markers.known)
		add_markers_line(sum, &markers);
}
