// SPDX-License-Identifier: MIT
#include "trace/full_paths.h"

#include <limits.h>

struct full_path {
	str_id path;
	bool is_ambiguous;
};

static void add_endings(struct map *paths, const struct trace *trace, str_id file)
{
	struct text ending = trace_text(trace, file);

	if (!text_take_prefix(&ending, "/") || ending.len > PATH_MAX)
		return;
	for (; ending.len; text_take_until(&ending, '/')) {
		str_id relative = strtab_find(&trace->strings, ending);
		struct full_path *full;

		if (!relative)
			continue;
		full = map_get_or_new(paths, relative, 0, sizeof(*full));
		full->is_ambiguous |= full->path && full->path != file;
		full->path = file;
	}
}

void full_paths_find(struct map *paths, const struct trace *trace)
{
	for (u32 site = 1; site <= trace->sites.strings.count; site++)
		add_endings(paths, trace, trace_site(trace, site).file);
}

str_id full_path_of(const struct map *paths, str_id file)
{
	const struct full_path *full = map_get(paths, file, 0);

	return full && !full->is_ambiguous ? full->path : file;
}
