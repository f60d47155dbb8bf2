// SPDX-License-Identifier: MIT
#include "symbols/mappings.h"

#include <errno.h>
#include <stdio.h>

#include "base/alloc.h"

/* The index of the first mapping that ends after address, or the count. */
static size_t first_ending_after(const struct mappings *mappings, u64 address)
{
	size_t low = 0, high = mappings->by_start.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (mappings->by_start.items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Puts count pieces in place of the mappings from first up to, but not including, last. */
static void replace(struct mappings *mappings, size_t first, size_t last,
		    const struct dso_mapping *pieces, size_t count)
{
	size_t after = mappings->by_start.count - last;
	struct dso_mapping *items;

	vec_reserve(&mappings->by_start, first + count + after);
	items = mappings->by_start.items;
	memmove(items + first + count, items + last, after * sizeof(*items));
	memcpy(items + first, pieces, count * sizeof(*items));
	mappings->by_start.count = first + count + after;
}

static struct dso_mapping part_of(const struct dso_mapping *whole, u64 start, u64 end)
{
	return (struct dso_mapping){ start, end, whole->offset + (start - whole->start),
				     whole->dso };
}

void mappings_add(struct mappings *mappings, struct dso_mapping mapping)
{
	const struct dso_mapping *old = mappings->by_start.items;
	size_t first = first_ending_after(mappings, mapping.start), last = first, count = 0;
	struct dso_mapping pieces[3];

	if (mapping.start >= mapping.end)
		return;
	while (last < mappings->by_start.count && old[last].start < mapping.end)
		last++;
	if (first < last && old[first].start < mapping.start)
		pieces[count++] = part_of(&old[first], old[first].start, mapping.start);
	pieces[count++] = mapping;
	if (first < last && old[last - 1].end > mapping.end)
		pieces[count++] = part_of(&old[last - 1], mapping.end, old[last - 1].end);
	replace(mappings, first, last, pieces, count);
}

/* JIT compilers map their code twice, through a memfd. */
bool mapping_is_anonymous(struct text path)
{
	return !path.len || text_is_one_of(path, "//anon|[heap]|[stack]|/dev/zero (deleted)") ||
	       text_take_prefix(&path, "[anon") || text_take_prefix(&path, "/anon_hugepage") ||
	       text_take_prefix(&path, "/memfd:");
}

/*
 * The kernel lists no build id, so the file that has the path now identifies the DSO. If the
 * mapped one was replaced, its path ends in " (deleted)", and no file is found.
 */
struct dso *mappings_dso_of_process(struct symbolizer *symbolizer, s32 pid, const char *path)
{
	struct dso_file file = { .path = text_of(path), .pid = pid };
	struct stat status;
	char *in_its_root;

	if (mapping_is_anonymous(file.path))
		return NULL;
	in_its_root = xasprintf("/proc/%d/root%s", pid, path);
	if (path[0] == '/' && (stat(in_its_root, &status) == 0 || stat(path, &status) == 0))
		file.identity = dso_identity_from_stat(&status);
	free(in_its_root);
	return symbolizer_add_dso(symbolizer, &file);
}

/* "5581c000-5581e000 r-xp 00002000 fe:01 1234      /usr/bin/cat", without its newline. */
static void add_line(struct mappings *mappings, struct symbolizer *symbolizer, s32 pid,
		     const char *line)
{
	struct text rest = text_of(line);
	struct dso_mapping mapping = { 0 };

	if (!text_take_hex(&rest, &mapping.start) || !text_take_prefix(&rest, "-") ||
	    !text_take_hex(&rest, &mapping.end) || !text_find(text_take_word(&rest), "x") ||
	    !text_take_prefix(&rest, " ") || !text_take_hex(&rest, &mapping.offset))
		return;
	text_take_word(&rest); /* the device */
	text_take_word(&rest); /* the inode */
	text_skip_all(&rest, ' ');
	mapping.dso = mappings_dso_of_process(symbolizer, pid, rest.ptr);
	mappings_add(mappings, mapping);
}

int mappings_add_process(struct mappings *mappings, struct symbolizer *symbolizer, s32 pid)
{
	char path[sizeof("/proc/-2147483648/maps")];
	char *line = NULL;
	size_t capacity;
	FILE *maps;
	int ret;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "re");
	if (!maps)
		return -errno;
	while (getline(&line, &capacity, maps) > 0) {
		line[strcspn(line, "\n")] = '\0';
		add_line(mappings, symbolizer, pid, line);
	}
	ret = ferror(maps) ? -errno : 0;
	free(line);
	fclose(maps);
	return ret;
}

const struct dso_mapping *mappings_find(const struct mappings *mappings, u64 address)
{
	size_t index = first_ending_after(mappings, address);

	if (index == mappings->by_start.count || mappings->by_start.items[index].start > address)
		return NULL;
	return &mappings->by_start.items[index];
}

struct dso_address mappings_translate(const struct mappings *mappings, u64 address)
{
	const struct dso_mapping *mapping = mappings_find(mappings, address);
	struct dso_address at = { NULL };

	if (mapping && mapping->dso)
		at = dso_address_at_offset(mapping->dso,
					   address - mapping->start + mapping->offset);
	return at.dso ? at : (struct dso_address){ NULL, address };
}

struct mappings mappings_copy(const struct mappings *mappings)
{
	struct mappings copy = { 0 };

	vec_for_each(mapping, &mappings->by_start)
		vec_push(&copy.by_start, *mapping);
	return copy;
}

void mappings_release(struct mappings *mappings)
{
	vec_release(&mappings->by_start);
}
