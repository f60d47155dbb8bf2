// SPDX-License-Identifier: MIT
#include "record/symbols/locations.h"

void location_resolver_init(struct location_resolver *resolver, struct session *session)
{
	struct symbolizer_options options = {
		.drop_privileges = session_become_user,
		.context = session,
		/* The inline functions of our own headers are of no interest in a stack. */
		.hidden_prefix = "tracemark_",
	};

	resolver->trace = session->trace;
	resolver->symbolizer = symbolizer_new(session->trace, options);
}

void location_resolver_release(struct location_resolver *resolver)
{
	symbolizer_free(resolver->symbolizer);
	map_release(&resolver->dsos, NULL);
	map_release(&resolver->resolved, NULL);
	vec_release(&resolver->frames);
}

void location_resolver_add_dso(struct location_resolver *resolver, const struct event *ext)
{
	const u64 *words = ext->ext.words;
	struct dso_file file = { .path = ext->text, .pid = ext->tid };
	struct dso *dso;

	if (ext->ext.count < TRACEMARK_OBJECT_WORDS || !ext->text.len ||
	    resolver->dsos.count >= DSO_FILES_MAX || map_get(&resolver->dsos, (u32)words[0], 0))
		return;
	file.identity = (struct dso_identity){ .size = words[1], .mtime_ns = words[2] };
	dso = symbolizer_add_dso(resolver->symbolizer, &file);
	if (dso)
		map_put(&resolver->dsos, (u32)words[0], 0, dso);
}

static out_of_line const struct resolved_address *resolve_new(struct location_resolver *resolver,
							      enum address_kind kind, u64 location)
{
	struct dso_address at = { map_get(&resolver->dsos, tracemark_location_object(location), 0),
				  tracemark_location_address(location) };
	const struct resolved_address *resolved =
		symbolizer_resolve(resolver->symbolizer, kind, at);

	if (!at.dso && location)
		trace_warn(
			resolver->trace,
			"some functions are shown as addresses: the marker that named their file was lost");
	if (resolver->resolved.count < RESOLVED_ADDRESSES_MAX)
		map_put(&resolver->resolved, location, kind, (void *)resolved);
	return resolved;
}

const struct resolved_address *location_resolve(struct location_resolver *resolver,
						enum address_kind kind, u64 location)
{
	const struct resolved_address *resolved = map_get(&resolver->resolved, location, kind);

	return likely(resolved) ? resolved : resolve_new(resolver, kind, location);
}

u32 location_resolve_stack(struct location_resolver *resolver, struct locations locations)
{
	resolver->frames.count = 0;
	for (size_t i = 0; i < locations.count; i++) {
		const struct resolved_address *call =
			location_resolve(resolver, ADDRESS_RETURN, locations.items[i]);

		for (u32 frame = 0; frame < call->count; frame++)
			vec_push(&resolver->frames, call->sites[frame]);
	}
	return trace_intern_stack(resolver->trace, resolver->frames.items, resolver->frames.count);
}
