// SPDX-License-Identifier: MIT
#include "record/costs/line_names.h"

#include "trace/stack.h"

void line_names_init(struct line_names *names, struct session *session)
{
	struct symbolizer_options options = { .drop_privileges = session_become_user,
					      .context = session };

	names->trace = session->trace;
	names->symbolizer = symbolizer_new(session->trace, options);
}

void line_names_release(struct line_names *names)
{
	symbolizer_free(names->symbolizer);
	map_release(&names->sites, free);
}

/* Every program runs thousands of lines of these, and their debug information is slow to load. */
static bool is_runtime_object(struct trace *trace, str_id object)
{
	return site_is_runtime(trace, trace_intern_site(trace, (struct site){ .object = object }));
}

static u32 look_up(struct line_names *names, const struct event *line)
{
	struct trace *trace = names->trace;
	struct dso_file file = { .path = trace_text(trace, line->code.object_path) };
	struct site given = trace_site(trace, line->site), found;
	struct dso_address at = { .address = line->code.address };
	const struct resolved_address *resolved;
	struct stat status;

	if (!given.line || !file.path.len || is_runtime_object(trace, given.object) ||
	    stat(file.path.ptr, &status) < 0)
		return line->site;
	file.identity = dso_identity_from_stat(&status);
	at.dso = symbolizer_add_dso(names->symbolizer, &file);
	resolved = symbolizer_resolve(names->symbolizer, ADDRESS_INSTRUCTION, at);
	found = trace_site(trace, resolved->sites[0]);

	/* The file may have been built again since it ran. */
	if (!found.object || found.line != given.line ||
	    !text_equal(text_base_name(trace_text(trace, found.file)),
			text_base_name(trace_text(trace, given.file))))
		return line->site;
	return resolved->sites[0];
}

/* One line can be in several functions: the instances of a template, or a lambda and its caller. */
u32 line_names_site(struct line_names *names, const struct event *line)
{
	u32 *site = map_get_or_new(&names->sites, (u64)line->site << 32 | line->code.object_path,
				   line->code.address, sizeof(*site));

	if (!*site)
		*site = look_up(names, line);
	return *site;
}
