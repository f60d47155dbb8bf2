// SPDX-License-Identifier: MIT
#include "record/symbols/name_filter.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "lib/protocol/ext_instrument.h"

#define DENY_LIST_MODE 0444

static int deny_list_create(struct name_filter *filter, struct session *session)
{
	char *path = xasprintf("%s/muted-functions", session->directory);
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, DENY_LIST_MODE);
	int ret = 0;

	if (fd < 0 || fchmod(fd, DENY_LIST_MODE) < 0 ||
	    ftruncate(fd, TRACEMARK_DENY_LIST_BYTES) < 0)
		ret = error_errno(session->err, "cannot create %s", path);
	else
		session_setenv(session, TRACEMARK_ENV_FUNCTION_DENY_LIST, path);
	filter->deny_list_fd = max(fd, 0);
	free(path);
	return ret;
}

int name_filter_prepare(struct name_filter *filter, struct session *session, const char *patterns)
{
	struct text rest = text_of(patterns);

	while (rest.len) {
		struct text pattern = text_trim(text_take_until(&rest, ','));

		if (text_take_prefix(&pattern, "!"))
			vec_push(&filter->drop, xmemdup(pattern.ptr, pattern.len));
		else if (pattern.len)
			vec_push(&filter->keep, xmemdup(pattern.ptr, pattern.len));
	}
	return deny_list_create(filter, session);
}

bool name_filter_keeps(const struct name_filter *filter, const char *name)
{
	vec_for_each(pattern, &filter->drop)
		if (fnmatch(*pattern, name, 0) == 0)
			return false;
	vec_for_each(pattern, &filter->keep)
		if (fnmatch(*pattern, name, 0) == 0)
			return true;
	return !filter->keep.count;
}

void name_filter_deny(const struct name_filter *filter, u64 location)
{
	off_t slot = (off_t)(tracemark_deny_list_slot(location) * sizeof(location));

	/* A failure costs only time, since the recorder drops the calls in any case. */
	if (filter->deny_list_fd &&
	    pwrite(filter->deny_list_fd, &location, sizeof(location), slot) < 0)
		return;
}

void name_filter_release(struct name_filter *filter)
{
	vec_for_each(pattern, &filter->keep)
		free(*pattern);
	vec_for_each(pattern, &filter->drop)
		free(*pattern);
	vec_release(&filter->keep);
	vec_release(&filter->drop);
	if (filter->deny_list_fd)
		close(filter->deny_list_fd);
}
