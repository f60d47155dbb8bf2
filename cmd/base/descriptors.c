// SPDX-License-Identifier: MIT
#include "base/descriptors.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/types.h"

static int compare_fds(const void *a, const void *b)
{
	return compare(*(const int *)a, *(const int *)b);
}

void descriptors_keep_only(int *kept, size_t count)
{
	int next = 0;

	qsort(kept, count, sizeof(*kept), compare_fds);
	for (size_t i = 0; i < count; i++) {
		for (; next <= kept[i]; next++)
			if (next != kept[i])
				close(next);
	}
	closefrom(next);
}

void descriptors_raise_limit(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}
