// SPDX-License-Identifier: MIT
/* Stands in for libFuzzer: gives the target each file named, and then seeded mutations of it. */
#include "base/alloc.h"
#include "fuzz.h"

#define MUTATIONS 150

static void run_copy(const struct buf *bytes, size_t size, unsigned int flips, unsigned int *seed)
{
	u8 *copy = xmalloc(size); /* of the exact size, so that a sanitizer sees a read past it */

	memcpy(copy, bytes->data, size);
	for (; flips && size; flips--)
		copy[(size_t)rand_r(seed) % size] ^= 1 << rand_r(seed) % 8;
	LLVMFuzzerTestOneInput(copy, size);
	free(copy);
}

static bool replay(const char *path)
{
	struct buf bytes = { 0 };
	FILE *file = fopen(path, "rbe");
	unsigned int seed = 1;
	size_t got;

	if (!file) {
		perror(path);
		return false;
	}
	while ((got = fread(buf_reserve(&bytes, BUFSIZ), 1, BUFSIZ, file)))
		bytes.len += got;
	fclose(file);
	for (unsigned int i = 0; i < MUTATIONS; i++)
		run_copy(&bytes, bytes.len - min(i / 4, bytes.len), i % 4, &seed);
	buf_release(&bytes);
	return true;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		if (!replay(argv[i]))
			return 1;
	printf("%d inputs\n", (argc - 1) * MUTATIONS);
	return 0;
}
