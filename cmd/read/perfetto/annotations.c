// SPDX-License-Identifier: MIT
/* The details of a track event, as text. */
#include "read/perfetto/tracks.h"

/* Chrome attaches whole trees of layers and pictures. */
#define DETAIL_BYTES_MAX 4096
#define NESTING_MAX 8

struct text annotation_name(const struct pftrace_pass *pass, const Pb__Annotation *annotation)
{
	if (annotation->has_name)
		return wire_text(annotation->name);
	return sequence_text(pass->sequence, IID_ANNOTATION_NAME, annotation->name_iid);
}

struct text annotation_text(const struct pftrace_pass *pass, const Pb__Annotation *annotation)
{
	switch (annotation->value_case) {
	case PB__ANNOTATION__VALUE_TEXT:
		return wire_text(annotation->text);
	case PB__ANNOTATION__VALUE_JSON:
		return wire_text(annotation->json);
	case PB__ANNOTATION__VALUE_TEXT_IID:
		return sequence_text(pass->sequence, IID_ANNOTATION_STRING, annotation->text_iid);
	default:
		return TEXT_NONE;
	}
}

static void print_text(struct buf *out, struct text text)
{
	buf_put(out, text.ptr, min(text.len, DETAIL_BYTES_MAX));
	if (text.len > DETAIL_BYTES_MAX)
		buf_put_string(out, "...");
}

static bool has_room(const struct buf *out)
{
	return out->len < DETAIL_BYTES_MAX;
}

static void print_annotation(struct pftrace_pass *pass, const Pb__Annotation *annotation,
			     int depth);

static void print_members(struct pftrace_pass *pass, const ProtobufCBinaryData *members,
			  size_t count, const char brackets[2], int depth)
{
	buf_put_byte(&pass->text, (u8)brackets[0]);
	for (size_t i = 0; i < count; i++) {
		bool fits = has_room(&pass->text) && depth < NESTING_MAX &&
			    members[i].len <= DETAIL_BYTES_MAX;
		Pb__Annotation *member =
			fits ? wire_unpack(&pb__annotation__descriptor, wire_text(members[i])) :
			       NULL;

		buf_put_string(&pass->text, i ? " " : "");
		if (!member) {
			buf_put_string(&pass->text, "...");
			break;
		}
		print_annotation(pass, member, depth + 1);
		wire_free(member);
	}
	buf_put_byte(&pass->text, (u8)brackets[1]);
}

static void print_value(struct pftrace_pass *pass, const Pb__Annotation *annotation)
{
	struct buf *out = &pass->text;

	switch (annotation->value_case) {
	case PB__ANNOTATION__VALUE_FLAG:
		buf_put_string(out, annotation->flag ? "true" : "false");
		break;
	case PB__ANNOTATION__VALUE_NATURAL:
		buf_printf(out, "%llu", (u64)annotation->natural);
		break;
	case PB__ANNOTATION__VALUE_INTEGER:
		buf_put_integer(out, annotation->integer);
		break;
	case PB__ANNOTATION__VALUE_REAL:
		buf_printf(out, "%.15g", annotation->real);
		break;
	case PB__ANNOTATION__VALUE_POINTER:
		buf_printf(out, "0x%llx", (u64)annotation->pointer);
		break;
	default:
		print_text(out, annotation_text(pass, annotation));
	}
}

static void print_annotation(struct pftrace_pass *pass, const Pb__Annotation *annotation, int depth)
{
	struct text name = annotation_name(pass, annotation);

	print_text(&pass->text, name);
	buf_put_string(&pass->text, name.len ? "=" : "");
	if (annotation->n_entries)
		print_members(pass, annotation->entries, annotation->n_entries, "{}", depth);
	else if (annotation->n_elements)
		print_members(pass, annotation->elements, annotation->n_elements, "[]", depth);
	else
		print_value(pass, annotation);
}

static void print_flows(struct buf *out, const char *key, const uint64_t *ids, size_t count)
{
	for (size_t i = 0; i < count && has_room(out); i++)
		buf_printf(out, " %s=%llu", key, (u64)ids[i]);
}

static void print_poster(struct pftrace_pass *pass, const Pb__TrackEvent__TaskExecution *task)
{
	u32 site = sequence_number(pass->sequence, IID_SOURCE_LOCATION, task->posted_from_iid);
	str_id function = trace_site(pass->trace, site).function;

	if (!function)
		return;
	buf_put_string(&pass->text, " posted_from=");
	print_text(&pass->text, trace_text(pass->trace, function));
}

void annotations_print(struct pftrace_pass *pass, const Pb__TrackEvent *fields)
{
	struct buf *out = &pass->text;

	if (fields->log_message) {
		buf_put_byte(out, ' ');
		print_text(out, sequence_text(pass->sequence, IID_LOG_BODY,
					      fields->log_message->body_iid));
	}
	print_flows(out, "flow", fields->flows, fields->n_flows);
	print_flows(out, "flow", fields->old_flows, fields->n_old_flows);
	print_flows(out, "ends_flow", fields->ending_flows, fields->n_ending_flows);
	print_flows(out, "ends_flow", fields->old_ending_flows, fields->n_old_ending_flows);
	if (fields->task_execution)
		print_poster(pass, fields->task_execution);
	for (size_t i = 0; i < fields->n_annotations && has_room(out); i++) {
		buf_put_byte(out, ' ');
		print_annotation(pass, fields->annotations[i], 0);
	}
	out->len = min(out->len, LIMIT_TEXT_BYTES);
}
