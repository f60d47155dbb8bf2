// SPDX-License-Identifier: MIT
#include "record/ftrace/mount.h"

#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <tracefs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

static char **add_mounts(char **list, const char *type, const char *suffix)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *entry;

	if (!mounts)
		return list;
	while ((entry = getmntent(mounts))) {
		char *path;

		if (strcmp(entry->mnt_type, type) != 0)
			continue;
		path = xasprintf("%s%s", entry->mnt_dir, suffix);
		list = tracefs_list_add(list, path) ?: list;
		free(path);
	}
	endmntent(mounts);
	return list;
}

/* Mounts are matched by type, never by name. */
static char **add_tracefs_mounts(char **list)
{
	return add_mounts(list, "tracefs", "");
}

/* Looking into one of these makes the kernel mount tracefs there, in the caller's namespace. */
static char **add_debugfs_automounts(char **list)
{
	return add_mounts(list, "debugfs", "/tracing");
}

/* Of a mount that is hidden by another, or is only a part of tracefs, this gives -ENOENT. */
static int check_top_level(const char *path)
{
	char instances[PATH_MAX];
	struct statfs status;

	snprintf(instances, sizeof(instances), "%s/instances", path);
	if (statfs(instances, &status) < 0)
		return errno == EACCES ? -EACCES : -ENOENT;
	return status.f_type == TRACEFS_MAGIC ? 0 : -ENOENT;
}

/* Mounts made outside still arrive, and ours never leave. */
static int enter_own_namespace(void)
{
	if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
		return -errno;
	return 0;
}

static int mount_privately(struct error *err)
{
	if (access(TRACEFS_USUAL_PATH, F_OK) < 0) {
		error_describe(err, -ENOENT, "there is no %s", TRACEFS_USUAL_PATH);
		return error_hint(
			err, "the kernel needs CONFIG_FTRACE, and a container the host's /sys");
	}
	if (enter_own_namespace() < 0 || mount("tracefs", TRACEFS_USUAL_PATH, "tracefs",
					       MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) < 0) {
		error_describe_errno(err, "tracefs is not mounted, and mounting it failed");
		if (geteuid())
			return error_hint(err, "rerun with sudo");
		return error_hint(err, "start the container with -v %s:%s, or with CAP_SYS_ADMIN",
				  TRACEFS_USUAL_PATH, TRACEFS_USUAL_PATH);
	}
	return 0;
}

static int use_mount(const char *path)
{
	/* It takes a copy. */
	if (tracefs_set_tracing_dir((char *)path) < 0)
		alloc_failed();
	return 0;
}

/* Frees the list. With -ENOENT, err is left as it was. */
static int choose_mount(char **places, struct error *err)
{
	int ret = -ENOENT;

	for (char **at = places; at && *at && ret; at++) {
		int verdict = check_top_level(*at);

		if (!verdict) {
			ret = use_mount(*at);
		} else if (verdict == -EACCES && ret == -ENOENT) {
			error_describe(err, -EACCES, "cannot enter %s: %s", *at, strerror(EACCES));
			ret = error_hint(err, HINT_NO_ACCESS);
		}
	}
	tracefs_list_free(places);
	return ret;
}

int mount_reach_tracefs(bool *mounted, struct error *err)
{
	int ret = choose_mount(add_tracefs_mounts(NULL), err);

	*mounted = false;
	if (ret != -ENOENT)
		return ret;
	if (mount_privately(err) < 0)
		return choose_mount(add_debugfs_automounts(NULL), err) ? error_code(err) : 0;
	*mounted = true;
	return use_mount(TRACEFS_USUAL_PATH);
}

static int bind_mount(int from_fd, const char *to, const char *suffix)
{
	char source[64], target[PATH_MAX];

	snprintf(source, sizeof(source), "/proc/self/fd/%d%s", from_fd, suffix);
	snprintf(target, sizeof(target), "%s%s", to, suffix);
	return mount(source, target, NULL, MS_BIND, NULL) < 0 ? -errno : 0;
}

int mount_divert_markers(const char *instance_path, bool replace_all)
{
	const char *suffix = replace_all ? "" : "/trace_marker";
	char **places;
	int instance_fd;
	int ret = enter_own_namespace();

	if (ret < 0)
		return ret;
	/* The first mount may hide the instance's path. */
	instance_fd = open(instance_path, O_PATH | O_CLOEXEC);
	if (instance_fd < 0)
		return -errno;
	places = add_debugfs_automounts(add_tracefs_mounts(NULL));
	for (char **at = places; at && *at; at++) {
		if (!check_top_level(*at))
			ret = bind_mount(instance_fd, *at, suffix) ?: ret;
	}
	tracefs_list_free(places);
	close(instance_fd);
	return ret;
}
