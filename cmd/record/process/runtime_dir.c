// SPDX-License-Identifier: MIT
#include "record/process/runtime_dir.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

#define PARENT_PREFIX "tracemark-session-"
#define SHARED_NAME "shared"
#define DEPTH_MAX 8

/* Sockets go in the directory, and the whole path of one must fit in 107 bytes. */
#define BASE_LENGTH_MAX 48

static int open_directory(int at, const char *name)
{
	return openat(at, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

/*
 * Goes by descriptors and follows no link, as the owner may be changing the tree
 * meanwhile. Another user's directory that was moved here is not ours to empty.
 */
static void remove_tree(int at, const char *name, uid_t owner, int depth)
{
	const struct dirent *entry;
	struct stat status;
	bool is_owners;
	DIR *dir;

	if (unlinkat(at, name, 0) == 0 || depth > DEPTH_MAX)
		return;
	dir = fdopendir(open_directory(at, name));
	if (!dir)
		return;
	is_owners = !fstat(dirfd(dir), &status) && status.st_uid == owner;
	while (is_owners && (entry = readdir(dir))) {
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			remove_tree(dirfd(dir), entry->d_name, owner, depth + 1);
	}
	closedir(dir);
	unlinkat(at, name, AT_REMOVEDIR);
}

static void remove_shared(int parent_fd)
{
	struct stat status;

	if (!fstatat(parent_fd, SHARED_NAME, &status, AT_SYMLINK_NOFOLLOW))
		remove_tree(parent_fd, SHARED_NAME, status.st_uid, 0);
}

static void remove_if_stale(const char *parent)
{
	int fd = open_directory(AT_FDCWD, parent);
	struct stat status;

	if (fd < 0)
		return;
	/* The shared directory is made after the lock is taken. */
	if (!fstat(fd, &status) && status.st_uid == geteuid() &&
	    !faccessat(fd, SHARED_NAME, F_OK, 0) && !flock(fd, LOCK_EX | LOCK_NB)) {
		remove_shared(fd);
		rmdir(parent);
	}
	close(fd);
}

static void remove_stale(const char *base)
{
	char *pattern = xasprintf("%s/" PARENT_PREFIX "??????", base);
	glob_t found;

	if (!glob(pattern, GLOB_NOSORT, NULL, &found)) {
		for (size_t i = 0; i < found.gl_pathc; i++)
			remove_if_stale(found.gl_pathv[i]);
	}
	globfree(&found);
	free(pattern);
}

int scratch_dir_create(struct scratch_dir *dir, const struct user *user, struct error *err)
{
	/* Root's own temporary directory may be closed to the user. */
	const char *chosen = user->is_other ? NULL : getenv("TMPDIR");
	const char *base =
		chosen && *chosen == '/' && strlen(chosen) <= BASE_LENGTH_MAX ? chosen : "/tmp";

	remove_stale(base);
	dir->parent = xasprintf("%s/" PARENT_PREFIX "XXXXXX", base);
	if (!mkdtemp(dir->parent)) {
		error_describe_errno(err, "cannot make a directory in %s", base);
		free(dir->parent);
		return error_hint(err, "set TMPDIR to a directory that you can write to");
	}
	dir->path = xasprintf("%s/" SHARED_NAME, dir->parent);
	dir->lock_fd = open_directory(AT_FDCWD, dir->parent);
	if (dir->lock_fd < 0 || flock(dir->lock_fd, LOCK_EX) < 0 || mkdir(dir->path, S_IRWXU) < 0 ||
	    (user->is_other && (chown(dir->path, user->uid, user->gid) < 0 ||
				fchmod(dir->lock_fd, S_IRWXU | S_IXGRP | S_IXOTH) < 0))) {
		error_describe_errno(err, "cannot make %s", dir->path);
		scratch_dir_remove(dir);
		return error_code(err);
	}
	return 0;
}

void scratch_dir_remove(struct scratch_dir *dir)
{
	if (!dir->path)
		return;
	if (dir->lock_fd >= 0) {
		remove_shared(dir->lock_fd);
		close(dir->lock_fd);
	}
	rmdir(dir->parent);
	free(dir->parent);
	free(dir->path);
	dir->path = NULL;
}
