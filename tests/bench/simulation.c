// SPDX-License-Identifier: MIT
/*
 * Decodes a PNG and a JPEG with stb_image, over and over. Prints the CPU time of one round in ns.
 *
 * usage: simulation BLOCKS ROUNDS_PER_BLOCK
 */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <time.h>
#include <tracemark.h>

#ifndef SIDE
#define SIDE 96 /* pixels */
#endif

enum { CHANNELS = 3, QUALITY = 90 };

struct image_file {
	unsigned char bytes[2 * SIDE * SIDE * CHANNELS];
	int size;
};

static void append(void *context, void *data, int size)
{
	struct image_file *file = context;

	memcpy(file->bytes + file->size, data, (size_t)size);
	file->size += size;
}

static void encode(struct image_file *png, struct image_file *jpeg)
{
	TRACEMARK_FUNC();
	static unsigned char pixels[SIDE * SIDE * CHANNELS];

	for (unsigned int i = 0; i < sizeof(pixels); i++)
		pixels[i] = (unsigned char)(i % (SIDE * CHANNELS) + (i * i >> 9) % 23);
	stbi_write_png_to_func(append, png, SIDE, SIDE, CHANNELS, pixels, 0);
	stbi_write_jpg_to_func(append, jpeg, SIDE, SIDE, CHANNELS, pixels, QUALITY);
}

static void decode(const struct image_file *file)
{
	int width, height;
	void *pixels = stbi_load_from_memory(file->bytes, file->size, &width, &height, NULL, 4);

	if (!pixels)
		exit(1);
	stbi_image_free(pixels);
}

int main(int argc, char **argv)
{
	static struct image_file png, jpeg;
	long blocks, rounds;
	clock_t start;

	if (argc != 3)
		return 2;
	blocks = strtol(argv[1], NULL, 10);
	rounds = strtol(argv[2], NULL, 10);
	encode(&png, &jpeg);
	start = clock();
	for (long block = 0; block < blocks; block++) {
		TRACEMARK_BLOCK("decode");

		for (long round = 0; round < rounds; round++) {
			decode(&png);
			decode(&jpeg);
		}
	}
	printf("%f\n",
	       (double)(clock() - start) * 1e9 / CLOCKS_PER_SEC / (double)(blocks * rounds));
	return 0;
}
