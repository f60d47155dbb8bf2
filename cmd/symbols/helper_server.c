// SPDX-License-Identifier: MIT
/* Inside the helper process: finds the file of each DSO, and answers lookups from it. */
#include <errno.h>
#include <sys/socket.h>

#include "base/map.h"
#include "base/strtab.h"
#include "symbols/elf_probe_points.h"
#include "symbols/find_file.h"
#include "symbols/helper_protocol.h"
#include "symbols/unwind_place.h"

struct helper_server {
	struct map by_dso; /* struct elf_file by the client's number */
	struct strtab build_ids;
	struct map by_build_id; /* struct elf_file by an id from build_ids */
	struct buf probe_points; /* of the file that was last asked for them */
};

/*
 * Gives up elf for an earlier file with its build id, if that one has DWARF. One without
 * may be a stripped copy, or even have other names: GNU ld does not hash the symbol table.
 */
static struct elf_file *share_by_build_id(struct helper_server *server, struct elf_file *elf)
{
	struct build_id build_id = elf_file_build_id(elf);
	struct elf_file *earlier;
	str_id key;

	if (!build_id.size)
		return elf;
	key = strtab_intern(&server->build_ids, build_id_text(&build_id));
	earlier = map_get(&server->by_build_id, key, 0);
	if (earlier && elf_file_has_dwarf(earlier)) {
		elf_file_close(elf);
		return earlier;
	}
	map_put(&server->by_build_id, key, 0, elf);
	return elf;
}

static bool has_more_names(struct elf_file *elf, struct elf_file *other)
{
	return !elf_file_has_dwarf(other) &&
	       (elf_file_has_dwarf(elf) ||
		elf_file_symbol_count(elf) > elf_file_symbol_count(other));
}

static int serve_open(struct helper_server *server, const struct helper_request *request,
		      struct buf *reply)
{
	struct elf_file *current = map_get(&server->by_dso, request->dso, 0);
	const struct dso_file file = { text_of(request->path), request->identity, request->pid };
	struct elf_file *elf = NULL;
	int ret = dso_file_open(&file, &elf);

	if (ret < 0)
		return ret;
	if (current && !has_more_names(elf, current)) {
		elf_file_close(elf);
		return -EEXIST;
	}
	elf = share_by_build_id(server, elf);
	map_put(&server->by_dso, request->dso, 0, elf);
	elf_file_put_segments(elf, reply);
	return 0;
}

static int serve_look_up(struct helper_server *server, const struct helper_request *request,
			 struct buf *reply)
{
	struct elf_file *elf = map_get(&server->by_dso, request->dso, 0);

	if (!elf)
		return -ENOENT;
	if (request->operation == HELPER_UNWIND_PLACE)
		unwind_place_put(elf, request->address, reply);
	else
		elf_file_put_frames(elf, request->kind, request->address, reply);
	return 0;
}

static int serve_close(struct helper_server *server, const struct helper_request *request)
{
	struct elf_file *elf = map_remove(&server->by_dso, request->dso, 0);
	struct build_id build_id;
	str_id key;

	if (!elf)
		return -ENOENT;
	map_for_each(slot, &server->by_dso)
		if (slot->value == elf)
			return 0;
	build_id = elf_file_build_id(elf);
	key = strtab_find(&server->build_ids, build_id_text(&build_id));
	if (map_get(&server->by_build_id, key, 0) == elf)
		map_remove(&server->by_build_id, key, 0);
	elf_file_close(elf);
	return 0;
}

static int serve_probe_points(struct helper_server *server, const struct helper_request *request,
			      struct buf *reply)
{
	struct elf_file *elf = map_get(&server->by_dso, request->dso, 0);
	struct text rest;

	if (!elf)
		return -ENOENT;
	if (!request->position) {
		server->probe_points.len = 0;
		elf_file_put_probe_points(elf, &server->probe_points);
	}
	rest = buf_text(&server->probe_points);
	text_skip(&rest, min(request->position, rest.len));
	buf_put(reply, rest.ptr, min(rest.len, HELPER_REPLY_BYTES_MAX));
	return 0;
}

static int serve(struct helper_server *server, const struct helper_request *request,
		 struct buf *reply)
{
	switch (request->operation) {
	case HELPER_OPEN:
		return serve_open(server, request, reply);
	case HELPER_LOOK_UP:
	case HELPER_UNWIND_PLACE:
		return serve_look_up(server, request, reply);
	case HELPER_PROBE_POINTS:
		return serve_probe_points(server, request, reply);
	default:
		return serve_close(server, request);
	}
}

void helper_serve(int fd)
{
	struct helper_server server = { 0 };
	struct helper_request request;
	struct buf reply = { 0 };

	while (recv(fd, &request, sizeof(request), 0) > 0) {
		int ret;

		reply.len = 0;
		buf_put_byte(&reply, 0);
		ret = serve(&server, &request, &reply);
		reply.data[0] = (char)-ret;
		send(fd, reply.data, min(reply.len, HELPER_REPLY_BYTES_MAX), MSG_NOSIGNAL);
	}
}
