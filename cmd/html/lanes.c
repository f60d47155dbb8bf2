// SPDX-License-Identifier: MIT
#include "html/lanes.h"

#include "base/alloc.h"
#include "base/json.h"

#define ITEM_BYTES 24
#define MERGED_ITEM_BYTES 40
#define FINEST_RESOLUTION_NS NSEC_PER_USEC

struct timeline_lane *lane_new(struct lane_set *set, bool is_counter)
{
	struct timeline_lane *lane = xnew(struct timeline_lane);

	lane->is_counter = is_counter;
	vec_push(&set->lanes, lane);
	return lane;
}

static void item_release(const struct timeline_lane *lane, struct lane_item *item)
{
	if (lane->is_counter)
		return;
	free(item->details);
	item->details = NULL;
}

void lane_set_release(struct lane_set *set)
{
	vec_for_each(lane, &set->lanes) {
		vec_for_each(item, &(*lane)->items)
			item_release(*lane, item);
		vec_release(&(*lane)->items);
		free(*lane);
	}
	vec_release(&set->lanes);
}

static bool in_window(const struct lane_set *set, s64 start_ns, s64 end_ns)
{
	for (size_t i = 0; i < set->window_count; i++)
		if (start_ns <= set->windows[i].end_ns && end_ns >= set->windows[i].start_ns)
			return true;
	return false;
}

static bool may_merge(const struct lane_set *set, const struct lane_item *first,
		      const struct lane_item *second)
{
	s64 length_ns = second->end_ns - first->start_ns;

	if (length_ns >= max(set->resolution_ns, set->window_resolution_ns))
		return false;
	return length_ns < (in_window(set, first->start_ns, second->end_ns) ?
				    set->window_resolution_ns :
				    set->resolution_ns);
}

/* A majority vote: if one key took more than half of the time, it is the one left. */
static void merge_keys(struct lane_item *into, const struct lane_item *from)
{
	into->lead_ns += into->key == from->key ? from->lead_ns : -from->lead_ns;
	if (into->lead_ns < 0) {
		into->key = from->key;
		into->lead_ns = -into->lead_ns;
	}
}

static void merge(struct lane_set *set, const struct timeline_lane *lane, struct lane_item *into,
		  const struct lane_item *from)
{
	set->bytes = set->bytes - into->bytes + MERGED_ITEM_BYTES;
	into->bytes = MERGED_ITEM_BYTES;
	into->end_ns = from->end_ns;
	into->count += from->count;
	item_release(lane, into);
	if (lane->is_counter) {
		into->last = from->last;
		into->low = min(into->low, from->low);
		into->high = max(into->high, from->high);
	} else {
		into->busy_ns += from->busy_ns;
		merge_keys(into, from);
	}
}

static void merge_lane(struct lane_set *set, struct timeline_lane *lane)
{
	struct lane_item *kept = lane->items.items;

	if (!lane->items.count)
		return;
	for (struct lane_item *item = kept + 1; item <= &vec_last(&lane->items); item++) {
		if (may_merge(set, kept, item)) {
			merge(set, lane, kept, item);
			set->bytes -= item->bytes;
			item_release(lane, item);
		} else {
			*++kept = *item;
		}
	}
	lane->items.count = lane->items.capacity = (size_t)(kept - lane->items.items) + 1;
	lane->items.items = xrealloc(lane->items.items, lane->items.count, sizeof(*kept));
}

static size_t bytes_in_windows(const struct lane_set *set)
{
	size_t bytes = 0;

	vec_for_each(lane, &set->lanes) {
		vec_for_each(item, &(*lane)->items)
			bytes += in_window(set, item->start_ns, item->end_ns) ? item->bytes : 0;
	}
	return bytes;
}

static bool double_resolution(const struct lane_set *set, s64 *resolution_ns)
{
	if (*resolution_ns > set->duration_ns)
		return false;
	*resolution_ns = max(add_saturating(*resolution_ns, *resolution_ns), FINEST_RESOLUTION_NS);
	return true;
}

/* Takes one step towards less detail, where there is most; false if there is none to take. */
static bool coarsen(struct lane_set *set)
{
	if (bytes_in_windows(set) <= set->budget_bytes / 2)
		return double_resolution(set, &set->resolution_ns);
	if (set->window_count > 1) {
		set->window_count--;
		return true;
	}
	return double_resolution(set, &set->window_resolution_ns);
}

/* Makes room for a good while, so that this is rare. */
static void fit_budget(struct lane_set *set)
{
	while (set->bytes > set->budget_bytes / 4 * 3) {
		if (!coarsen(set)) {
			set->budget_bytes = 2 * set->bytes;
			return;
		}
		vec_for_each(lane, &set->lanes)
			merge_lane(set, *lane);
	}
}

static void add_item(struct lane_set *set, struct timeline_lane *lane, struct lane_item *item,
		     struct text details)
{
	if (lane->items.count && may_merge(set, &vec_last(&lane->items), item)) {
		merge(set, lane, &vec_last(&lane->items), item);
		return;
	}
	if (details.len)
		item->details = xmemdup(details.ptr, details.len);
	vec_push(&lane->items, *item);
	set->bytes += item->bytes;
	if (set->bytes > set->budget_bytes)
		fit_budget(set);
}

void lane_add_slice(struct lane_set *set, struct timeline_lane *lane, struct time_window time,
		    u32 key, size_t key_bytes, struct text details)
{
	struct lane_item item = { .start_ns = time.start_ns,
				  .end_ns = time.end_ns,
				  .count = 1,
				  .key = key,
				  .bytes = (u32)(ITEM_BYTES + key_bytes + details.len),
				  .busy_ns = time.end_ns - time.start_ns,
				  .lead_ns = time.end_ns - time.start_ns };

	add_item(set, lane, &item, details);
}

void lane_add_sample(struct lane_set *set, struct timeline_lane *lane, s64 ts, double value)
{
	struct lane_item item = { .start_ns = ts,
				  .end_ns = ts,
				  .count = 1,
				  .bytes = ITEM_BYTES,
				  .last = value,
				  .low = value,
				  .high = value };

	add_item(set, lane, &item, TEXT_NONE);
}

static void write_sample(const struct lane_item *item, struct buf *out)
{
	json_real(out, item->last);
	if (item->low != item->high) {
		json_real(out, item->low);
		json_real(out, item->high);
	}
}

static void write_slice(const struct lane_item *item, struct buf *out)
{
	json_integer(out, item->end_ns - item->start_ns);
	json_integer(out, item->key);
	if (item->count > 1) {
		json_integer(out, (s64)item->count);
		json_integer(out, item->busy_ns);
	} else if (item->details) {
		json_raw(out, text_of(item->details));
	}
}

void lane_write(const struct timeline_lane *lane, s64 origin_ns, struct buf *out)
{
	s64 previous_ns = origin_ns;

	json_open(out, '[');
	vec_for_each(item, &lane->items) {
		json_open(out, '[');
		json_integer(out, item->start_ns - previous_ns);
		previous_ns = item->start_ns;
		if (lane->is_counter)
			write_sample(item, out);
		else
			write_slice(item, out);
		json_close(out, ']');
	}
	json_close(out, ']');
}
