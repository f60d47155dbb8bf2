// SPDX-License-Identifier: MIT
#include "trace/describe.h"

#include "base/buf.h"

static void put_place(struct buf *out, const struct trace *trace, const struct site *site)
{
	buf_put_text(out, trace_text(trace, site->file ? site->file : site->object));
	if (site->file && site->line)
		buf_printf(out, ":%u", site->line);
}

str_id site_describe(struct trace *trace, u32 id)
{
	struct buf text = { 0 };
	struct site site;
	str_id description;

	if (!id)
		return 0;
	site = trace_site(trace, id);
	if (!site.file && !site.object)
		return site.function ? site.function : trace_intern(trace, text_of("?"));

	if (site.function) {
		buf_put_text(&text, trace_text(trace, site.function));
		buf_put_string(&text, " (");
	}
	put_place(&text, trace, &site);
	if (site.function)
		buf_put_byte(&text, ')');
	description = trace_intern(trace, buf_text(&text));
	buf_release(&text);
	return description;
}

void stack_describe(struct trace *trace, u32 stack, name_list *frames)
{
	size_t depth;
	const u32 *sites = trace_stack(trace, stack, &depth);

	frames->count = 0;
	for (size_t i = 0; i < depth; i++)
		vec_push(frames, site_describe(trace, sites[i]));
}
