// SPDX-License-Identifier: MIT
#include "cli/tags.h"

#include "write/writer.h"

int cli_check_tags(const string_list *tags, const struct writer *writer)
{
	vec_for_each(tag, tags) {
		const char *equals = strchr(*tag, '=');

		if (!equals || equals == *tag || !equals[1])
			return cli_misuse(
				"--tag takes KEY=VALUE, neither of them empty, not \"%s\"", *tag);
	}
	if (tags->count && writer && writer != writer_find("tmk"))
		return cli_misuse("%s has no place for --tag; write a .tmk file", writer->name);
	return EXIT_DONE;
}
