// SPDX-License-Identifier: MIT
#include "symbols/find_file.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/output.h"

static bool has_size_and_time(const struct stat *status, const struct dso_identity *wanted)
{
	struct dso_identity found = dso_identity_from_stat(status);

	return found.size == wanted->size && found.mtime_ns == wanted->mtime_ns;
}

static bool has_build_id(struct elf_file *elf, const struct build_id *wanted)
{
	struct build_id found = elf_file_build_id(elf);

	return text_equal(build_id_text(&found), build_id_text(wanted));
}

static int open_if_same(const char *path, const struct dso_identity *wanted, struct elf_file **out)
{
	struct stat status;
	int fd;

	/* Looked at first, since merely opening a device can do things. */
	if (stat(path, &status) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode) ||
	    (!wanted->build_id.size && !has_size_and_time(&status, wanted)))
		return -ESTALE;
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return -errno;
	*out = elf_file_open(fd, path);
	if (!*out)
		return -ENOEXEC;
	if (wanted->build_id.size && !has_build_id(*out, &wanted->build_id)) {
		elf_file_close(*out);
		return -ESTALE;
	}
	return 0;
}

/* The kernel gives every process of our word size the same one. It ends with its section headers. */
static int open_own_vdso(struct elf_file **out)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd < 0)
		return -ENOENT;
	write_all(fd, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
	*out = elf_file_open(fd, VDSO_PATH);
	return *out ? 0 : -ENOEXEC;
}

int dso_file_open(const struct dso_file *file, struct elf_file **out)
{
	char *path;
	int ret;

	if (text_is(file->path, VDSO_PATH))
		return open_own_vdso(out);
	path = xmemdup(file->path.ptr, file->path.len);
	ret = open_if_same(path, &file->identity, out);
	free(path);
	if (ret == 0 || !file->pid)
		return ret;

	/* The process may be in a container. */
	path = xasprintf("/proc/%d/root%.*s", file->pid, TEXT_ARGS(file->path));
	if (open_if_same(path, &file->identity, out) == 0)
		ret = 0;
	free(path);
	return ret;
}
