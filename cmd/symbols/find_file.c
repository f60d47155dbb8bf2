// SPDX-License-Identifier: MIT
#include "symbols/find_file.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/output.h"

static bool has_status(const struct stat *status, const struct dso_identity *wanted)
{
	struct dso_identity found = dso_identity_from_stat(status);

	if (wanted->inode)
		return status->st_ino == wanted->inode && found.mtime_ns <= wanted->mtime_ns;
	return found.size == wanted->size && found.mtime_ns == wanted->mtime_ns;
}

/* A linker's new file often gets the inode of the one that it replaces. Not all file systems tell. */
static bool has_generation(int fd, const struct dso_identity *wanted)
{
	long generation = 0;

	return !wanted->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) < 0 ||
	       (u32)generation == (u32)wanted->generation;
}

/* Takes the descriptor. */
static int open_if_built_alike(int fd, const char *path, const struct build_id *wanted,
			       struct elf_file **out)
{
	struct build_id found;

	*out = elf_file_open(fd, path);
	if (!*out)
		return -ENOEXEC;
	found = elf_file_build_id(*out);
	if (!wanted->size || build_id_equal(&found, wanted))
		return 0;
	elf_file_close(*out);
	return -ESTALE;
}

static int open_if_same(const char *path, const struct dso_identity *wanted, struct elf_file **out)
{
	struct stat status;
	int fd;

	/* Looked at first, since merely opening a device, or a file of /proc, can do things. */
	if (stat(path, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode) || !status.st_size ||
	    (!wanted->build_id.size && !has_status(&status, wanted)))
		return -ESTALE;
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return -errno;
	if (has_generation(fd, wanted))
		return open_if_built_alike(fd, path, &wanted->build_id, out);
	close(fd);
	return -ESTALE;
}

/* The kernel gives every process of our word size the same one. It ends with its section headers. */
static int open_own_vdso(const struct build_id *wanted, struct elf_file **out)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd < 0)
		return -ENOENT;
	write_all(fd, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
	return open_if_built_alike(fd, VDSO_PATH, wanted, out);
}

char *build_id_cache_path(const struct build_id *id, const char *name)
{
	struct text bytes = build_id_text(id);
	const char *home = getenv("HOME");
	struct buf path = { 0 };

	if (!home || !bytes.len)
		return NULL;
	buf_printf(&path, "%s/.debug/.build-id/", home);
	for (size_t i = 0; i < bytes.len; i++)
		buf_printf(&path, i ? "%02x" : "%02x/", (u8)bytes.ptr[i]);
	buf_printf(&path, "/%s", name);
	return path.data;
}

/* Frees path, which may be NULL. */
static int open_at(char *path, const struct dso_identity *wanted, struct elf_file **out)
{
	int ret = path ? open_if_same(path, wanted, out) : -ENOENT;

	free(path);
	return ret;
}

int dso_file_open(const struct dso_file *file, struct elf_file **out)
{
	const struct dso_identity *wanted = &file->identity;
	bool is_vdso = text_is(file->path, VDSO_PATH);
	int ret = is_vdso ? open_own_vdso(&wanted->build_id, out) :
			    open_at(xmemdup(file->path.ptr, file->path.len), wanted, out);

	if (!ret)
		return 0;
	/* The process may be in a container. */
	if (file->pid && !is_vdso &&
	    !open_at(xasprintf("/proc/%d/root%.*s", file->pid, TEXT_ARGS(file->path)), wanted, out))
		return 0;
	if (!open_at(build_id_cache_path(&wanted->build_id, is_vdso ? "vdso" : "elf"), wanted, out))
		return 0;
	return ret;
}
