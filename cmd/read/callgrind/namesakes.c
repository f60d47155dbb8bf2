// SPDX-License-Identifier: MIT
#include "read/callgrind/namesakes.h"

#include "base/alloc.h"

/* A file that was built into two objects is still one piece of code. */
static str_id place_of(struct site site)
{
	return site.file ?: site.object;
}

static void qualify(struct namesakes *namesakes, struct trace *trace, str_id name, str_id place)
{
	str_id *qualified = map_get_or_new(&namesakes->qualified, name, place, sizeof(*qualified));
	char *text;

	if (*qualified || !place)
		return;
	text = xasprintf("%s [%s]", trace_string(trace, name), trace_string(trace, place));
	*qualified = trace_intern(trace, text_of(text));
	free(text);
}

void namesakes_add(struct namesakes *namesakes, struct trace *trace, struct site site)
{
	struct name_places *places = vec_at(&namesakes->by_name, site.function);

	if (!places->is_seen)
		*places = (struct name_places){ place_of(site), .is_seen = true };
	if (places->first == place_of(site))
		return;
	qualify(namesakes, trace, site.function, places->first);
	qualify(namesakes, trace, site.function, place_of(site));
}

str_id namesakes_name(const struct namesakes *namesakes, struct site site)
{
	const str_id *qualified = map_get(&namesakes->qualified, site.function, place_of(site));

	return qualified && *qualified ? *qualified : site.function;
}

void namesakes_release(struct namesakes *namesakes)
{
	vec_release(&namesakes->by_name);
	map_release(&namesakes->qualified, free);
}
