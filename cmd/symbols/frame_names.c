// SPDX-License-Identifier: MIT
#include "symbols/frame_names.h"

#include "symbols/perf_map.h"
#include "trace/stack.h"

#define SITES_MAX 512
#define PERF_MAPS_MAX 64

static void perf_map_free(void *map)
{
	perf_map_release(map);
	free(map);
}

void frame_names_release(struct frame_names *names)
{
	map_release(&names->perf_maps, perf_map_free);
	map_release(&names->kernel_sites, free);
	vec_release(&names->sites);
}

static u32 kernel_site(struct frame_names *names, u64 address)
{
	u32 *site = map_get_or_new(&names->kernel_sites, address, 0, sizeof(*site));
	const struct kernel_symbol *symbol;

	if (*site)
		return *site;
	symbol = kernel_symbol_at(names->kernel, address);
	*site = trace_kernel_site(names->trace, text_of(symbol ? symbol->name : KERNEL_OBJECT));
	return *site;
}

void frame_names_add_kernel(struct frame_names *names, u64 address)
{
	bool is_return = names->sites.count;
	u32 site = kernel_site(names, address - is_return);

	/* Where addresses are hidden from us, one frame stands for them all. */
	if (!is_return || site != vec_last(&names->sites))
		vec_push(&names->sites, site);
}

static void add_site(struct frame_names *names, struct text function, const char *object)
{
	struct site site = { .function = trace_intern(names->trace, function),
			     .object = trace_intern(names->trace, text_of(object)) };

	vec_push(&names->sites, trace_intern_site(names->trace, site));
}

static void add_generated(struct frame_names *names, s32 pid, s64 seen_ns,
			  const struct unwound_frame *frame)
{
	struct perf_map *map;
	struct text name;

	if (names->perf_maps.count > PERF_MAPS_MAX)
		map_release(&names->perf_maps, perf_map_free);
	map = map_get_or_new(&names->perf_maps, (u32)pid, 0, sizeof(*map));
	map->pid = pid;
	name = perf_map_name(map, frame->at.address - (frame->kind == ADDRESS_RETURN), seen_ns);
	add_site(names, name.len ? name : text_of(JIT_OBJECT), JIT_OBJECT);
}

void frame_names_add_user(struct frame_names *names, s32 pid, s64 seen_ns,
			  const struct unwound_frame *frame)
{
	const struct resolved_address *resolved;

	if (!frame->at.dso) {
		add_generated(names, pid, seen_ns, frame);
		return;
	}
	resolved = symbolizer_resolve_frame(names->symbolizer, frame->kind, frame->at,
					    frame->function);
	for (u32 i = 0; i < resolved->count; i++)
		vec_push(&names->sites, resolved->sites[i]);
}

void frame_names_add_unknown(struct frame_names *names)
{
	add_site(names, text_of(UNKNOWN_FUNCTION), NULL);
}

void frame_names_end(struct frame_names *names)
{
	if (!names->sites.count)
		frame_names_add_unknown(names);
	names->sites.count = min(names->sites.count, SITES_MAX);
}
