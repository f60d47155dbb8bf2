// SPDX-License-Identifier: MIT
#include "record/shm/segment.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "record/process/procfs.h"

#define IDLE_SHM_LINK "/memfd:" SHM_NAME " (deleted)"
#define PROC_PATH_BYTES 64

static int grow_and_map(struct shm_file *file)
{
	void *memory;

	/* An earlier recording may have sealed it. */
	fcntl(file->fd, F_ADD_SEALS, F_SEAL_SHRINK);
	if (!(fcntl(file->fd, F_GET_SEALS) & F_SEAL_SHRINK)) {
		errno = EPERM;
		return -1;
	}
	if (ftruncate(file->fd, sizeof(*file->segment)) < 0)
		return -1;
	memory =
		mmap(NULL, sizeof(*file->segment), PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, 0);
	if (memory == MAP_FAILED)
		return -1;
	file->segment = memory;
	return 0;
}

int shm_file_create(struct shm_file *file, struct error *err)
{
	/* Under another name, so that a second recorder does not take it for an idle one. */
	*file = (struct shm_file){ .fd = memfd_create(SHM_NAME "-recording",
						      MFD_CLOEXEC | MFD_ALLOW_SEALING) };
	if (file->fd < 0 || grow_and_map(file) < 0) {
		error_describe_errno(err, "cannot make shared memory for markers");
		shm_file_close(file);
		return error_code(err);
	}
	file->segment->header.magic = SHM_MAGIC;
	file->segment->header.version = SHM_VERSION;
	return 0;
}

int shm_file_map(struct shm_file *file, int fd, struct error *err)
{
	*file = (struct shm_file){ .fd = fd };
	if (grow_and_map(file) == 0)
		return 0;
	error_describe_errno(err, "cannot map shared memory for markers");
	shm_file_close(file);
	return error_code(err);
}

int shm_file_lend(const struct shm_file *file)
{
	char path[PROC_PATH_BYTES];
	int fd;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file->fd);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0) {
		close(fd);
		return -1;
	}
	return fd;
}

bool shm_file_is_lent(const struct shm_file *file)
{
	return flock(file->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

static bool links_to_segment(int directory, const char *name)
{
	char target[sizeof(IDLE_SHM_LINK)];

	return readlinkat(directory, name, target, sizeof(target)) == sizeof(target) - 1 &&
	       !memcmp(target, IDLE_SHM_LINK, sizeof(target) - 1);
}

/*
 * The process may put another file in the descriptor's place at any moment, and
 * we may be root: take hold of the file without opening it, and look again.
 */
static int open_if_segment(int directory, const char *name)
{
	char path[PROC_PATH_BYTES];
	struct statfs filesystem;
	struct stat status;
	int handle, fd = -1;

	if (!links_to_segment(directory, name))
		return -1;
	handle = openat(directory, name, O_PATH | O_CLOEXEC);
	if (handle < 0)
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	if (links_to_segment(AT_FDCWD, path) && !fstat(handle, &status) &&
	    S_ISREG(status.st_mode) && !status.st_nlink && !fstatfs(handle, &filesystem) &&
	    filesystem.f_type == TMPFS_MAGIC)
		fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
	close(handle);
	return fd;
}

static bool is_listed(const shm_file_list *files, int fd)
{
	struct stat status, other;

	vec_for_each(file, files)
		if (!fstat(fd, &status) && !fstat(file->fd, &other) &&
		    status.st_ino == other.st_ino)
			return true;
	return false;
}

/* Returns 1 if the file is now mapped, and 0 if it is no segment. */
static int take_over(struct shm_file *file, pid_t pid, struct error *err)
{
	struct shm_header header;

	if (pread(file->fd, &header, sizeof(header), 0) != sizeof(header) ||
	    header.magic != SHM_MAGIC)
		return 0;
	if (header.version != SHM_VERSION) {
		error_describe(err, -EPROTO, "process %d has another version of libtracemark", pid);
		return error_hint(err, "record it with the tracemark that came with that library");
	}
	/* A child of _Fork() or clone() has its parent's, and none of its own. */
	if (header.idle_pid && header.idle_pid != ((u32)proc_own_id(pid, pid) ?: header.idle_pid))
		return 0;
	if (flock(file->fd, LOCK_EX | LOCK_NB) < 0) {
		error_describe(err, -EBUSY, "process %d is being recorded already", pid);
		return error_hint(err, "stop the other recording first");
	}
	if (grow_and_map(file) < 0)
		return error_errno(err, "cannot map the shared memory of process %d", pid);
	return 1;
}

static int attach_from(DIR *links, pid_t pid, shm_file_list *files, struct error *err)
{
	const struct dirent *entry;
	int ret = 0;

	while (ret >= 0 && (entry = readdir(links))) {
		struct shm_file file = { .fd = open_if_segment(dirfd(links), entry->d_name) };

		ret = file.fd < 0 || is_listed(files, file.fd) ? 0 : take_over(&file, pid, err);
		if (ret > 0)
			vec_push(files, file);
		else
			shm_file_close(&file);
	}
	closedir(links);
	return min(ret, 0);
}

int shm_files_attach(pid_t pid, shm_file_list *files, struct error *err)
{
	char path[PROC_PATH_BYTES];
	DIR *links;
	int ret;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	links = opendir(path);
	if (!links) {
		error_describe_errno(err, "cannot attach to process %d: %s", pid, path);
		return error_hint(err, "attach as the user who runs it, or with sudo");
	}
	ret = attach_from(links, pid, files, err);

	/* Root can also reach a process that has closed all its descriptors. */
	snprintf(path, sizeof(path), "/proc/%d/map_files", pid);
	links = ret < 0 ? NULL : opendir(path);
	return links ? attach_from(links, pid, files, err) : ret;
}

/* We claim each chunk first, as a thread may yet need one for the end of a block. */
void shm_file_trim(struct shm_file *file, size_t count)
{
	for (size_t index = 0; index < count; index++) {
		uint64_t *claimed = &file->segment->header.claimed[index / 64];
		u64 bit = 1ULL << index % 64;

		if (__atomic_fetch_or(claimed, bit, __ATOMIC_ACQUIRE) & bit)
			continue;
		fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
			  (off_t)offsetof(struct shm_segment, chunks[index]), SHM_CHUNK_BYTES);
		__atomic_fetch_and(claimed, ~bit, __ATOMIC_RELEASE);
	}
}

void shm_file_close(struct shm_file *file)
{
	if (file->segment)
		munmap(file->segment, sizeof(*file->segment));
	if (file->fd >= 0)
		close(file->fd);
	*file = (struct shm_file){ .fd = -1 };
}
