// SPDX-License-Identifier: MIT
/* Times are unsigned here, so that those of a damaged file wrap round and do not overflow. */
#include "read/perfetto/clocks.h"

#define FIRST_PRIVATE_CLOCK 64
#define LAST_PRIVATE_CLOCK 127

/* These bound the memory. The readings are those of two days, with a snapshot every 10 s. */
#define SNAPSHOT_CLOCKS_MAX 16
#define LINKS_MAX 1024
#define READINGS_MAX (1 << 19)

typedef Pb__ClockSnapshot__Clock pb_clock;

struct clock_reading {
	u64 from, to; /* each in its clock's unit */
};

/* Clocks drift, and some stop while the machine is suspended, so every snapshot counts. */
struct clock_link {
	u32 to_id;
	u64 from_unit_ns, to_unit_ns;
	VEC(struct clock_reading) readings;
};

struct private_clock {
	bool is_incremental;
	u64 unit_ns;
	u64 defined, last; /* its time in the snapshot, and in the last packet */
	u32 anchor_id; /* a shared clock of that snapshot, or 0 */
	u64 anchor_ns;
};

static bool is_private(u32 id)
{
	return id >= FIRST_PRIVATE_CLOCK && id <= LAST_PRIVATE_CLOCK;
}

static u64 unit_of(const pb_clock *clock)
{
	return clock->unit_ns ?: 1;
}

static void add_reading(struct shared_clocks *clocks, const pb_clock *from, const pb_clock *to)
{
	struct clock_link *link = map_get(&clocks->links, from->id, to->id);

	if (link ? clocks->reading_count >= READINGS_MAX : clocks->links.count == LINKS_MAX)
		return;
	link = map_get_or_new(&clocks->links, from->id, to->id, sizeof(*link));
	link->to_id = to->id;
	link->from_unit_ns = unit_of(from);
	link->to_unit_ns = unit_of(to);
	vec_push(&link->readings, (struct clock_reading){ from->timestamp, to->timestamp });
	clocks->reading_count++;
}

void shared_clocks_add(struct shared_clocks *clocks, const Pb__ClockSnapshot *snapshot)
{
	size_t count = min(snapshot->n_clocks, SNAPSHOT_CLOCKS_MAX);

	clocks->primary = clocks->primary ?: snapshot->primary_clock;
	for (size_t i = 0; i < count; i++) {
		for (size_t j = 0; j < count; j++) {
			const pb_clock *from = snapshot->clocks[i], *to = snapshot->clocks[j];

			if (from->id != to->id && !is_private(from->id) && !is_private(to->id))
				add_reading(clocks, from, to);
		}
	}
}

static int earlier_first(const void *a, const void *b)
{
	return compare(((const struct clock_reading *)a)->from,
		       ((const struct clock_reading *)b)->from);
}

/* Breadth first, so that each route is the shortest. */
static void find_routes(struct shared_clocks *clocks)
{
	VEC(u32) reached = { 0 };

	vec_push(&reached, clocks->primary);
	for (size_t i = 0; i < reached.count; i++) {
		map_for_each(slot, &clocks->links) {
			struct clock_link *link = slot->value;

			if (slot->b != reached.items[i] || slot->a == clocks->primary ||
			    map_get(&clocks->routes, slot->a, 0))
				continue;
			vec_sort(&link->readings, earlier_first);
			map_put(&clocks->routes, slot->a, 0, link);
			vec_push(&reached, (u32)slot->a);
		}
	}
	vec_release(&reached);
}

static void set_sync_meta(const struct shared_clocks *clocks, struct trace *trace, u32 id,
			  const char *key)
{
	const struct clock_link *link = map_get(&clocks->routes, id, 0);
	s64 ts;

	if (!link || !shared_clocks_convert(clocks, id, link->readings.items[0].from, &ts))
		return;
	trace_set_meta_number(trace, key, (s64)(link->readings.items[0].from - (u64)ts));
}

void shared_clocks_finish(struct shared_clocks *clocks, struct trace *trace)
{
	static const char *const names[] = { [BUILTIN_MONOTONIC] = "mono",
					     [BUILTIN_MONOTONIC_RAW] = "mono_raw",
					     [BUILTIN_BOOTTIME] = "boot" };
	bool is_named = clocks->primary;

	clocks->primary = clocks->primary ?: BUILTIN_BOOTTIME;
	find_routes(clocks);
	if ((is_named || clocks->routes.count) && clocks->primary < ARRAY_SIZE(names))
		trace_set_meta(trace, META_CLOCK, text_of(names[clocks->primary]));
	set_sync_meta(clocks, trace, BUILTIN_MONOTONIC, META_SYNC_MONO);
	set_sync_meta(clocks, trace, BUILTIN_REALTIME, META_SYNC_REALTIME);
}

static void link_free(void *value)
{
	struct clock_link *link = value;

	vec_release(&link->readings);
	free(link);
}

void shared_clocks_release(struct shared_clocks *clocks)
{
	map_release(&clocks->links, link_free);
	map_release(&clocks->routes, NULL);
}

/* By the last reading that is not later, or else by the first. */
static u64 follow_link(const struct clock_link *link, u64 ns)
{
	const struct clock_reading *readings = link->readings.items;
	size_t low = 0, high = link->readings.count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (readings[middle].from * link->from_unit_ns <= ns)
			low = middle;
		else
			high = middle;
	}
	return ns - readings[low].from * link->from_unit_ns + readings[low].to * link->to_unit_ns;
}

static bool convert_ns(const struct shared_clocks *clocks, u32 id, u64 ns, s64 *ts)
{
	while (id != clocks->primary) {
		const struct clock_link *link = map_get(&clocks->routes, id, 0);

		if (!link)
			return false;
		ns = follow_link(link, ns);
		id = link->to_id;
	}
	*ts = (s64)ns;
	return true;
}

bool shared_clocks_convert(const struct shared_clocks *clocks, u32 id, u64 time, s64 *ts)
{
	const struct clock_link *link = map_get(&clocks->routes, id, 0);

	return convert_ns(clocks, id, link ? time * link->from_unit_ns : time, ts);
}

static const pb_clock *find_anchor(const struct shared_clocks *clocks,
				   const Pb__ClockSnapshot *snapshot)
{
	const pb_clock *anchor = NULL;

	for (size_t i = 0; i < snapshot->n_clocks; i++) {
		const pb_clock *clock = snapshot->clocks[i];

		if (clock->id == clocks->primary ||
		    (!anchor && map_get(&clocks->routes, clock->id, 0)))
			anchor = clock;
	}
	return anchor;
}

void private_clocks_define(struct map *private, const struct shared_clocks *clocks,
			   const Pb__ClockSnapshot *snapshot)
{
	const pb_clock *anchor = find_anchor(clocks, snapshot);

	for (size_t i = 0; i < snapshot->n_clocks; i++) {
		const pb_clock *clock = snapshot->clocks[i];
		struct private_clock *own;

		if (!is_private(clock->id))
			continue;
		own = map_get_or_new(private, clock->id, 0, sizeof(*own));
		*own = (struct private_clock){
			.is_incremental = clock->is_incremental,
			.unit_ns = unit_of(clock),
			.defined = clock->timestamp,
			.last = clock->timestamp,
			.anchor_id = anchor ? anchor->id : 0,
			.anchor_ns = anchor ? anchor->timestamp * unit_of(anchor) : 0,
		};
	}
}

bool clocks_convert(const struct map *private, const struct shared_clocks *clocks, u32 id, u64 time,
		    s64 *ts)
{
	struct private_clock *own;

	if (!is_private(id))
		return shared_clocks_convert(clocks, id, time, ts);
	own = map_get(private, id, 0);
	if (!own)
		return false;
	own->last = own->is_incremental ? own->last + time : time;
	return convert_ns(clocks, own->anchor_id,
			  own->anchor_ns + (own->last - own->defined) * own->unit_ns, ts);
}
