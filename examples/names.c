// SPDX-License-Identifier: MIT
/*
 * A long thread name, frame labels, text added to a block, and a block's call stack:
 *
 *	tracemark record -- ./names
 *	tracemark report --view frames
 *	tracemark report --view spans --block load_asset
 */
#include <tracemark.h>

static void load_asset(const char *path)
{
	TRACEMARK_FUNC_STACK();

	TRACEMARK_ANNOTATE("from %s", path);
}

static void open_menu(void)
{
	TRACEMARK_FRAME_LABEL("menu");
	load_asset("font.ttf");
}

static void start_level(int level)
{
	TRACEMARK_FRAME_LABEL("level %d", level);
	load_asset("terrain.png");
}

int main(void)
{
	TRACEMARK_THREAD_NAME("main loop and asset loader");

	TRACEMARK_FRAME();
	open_menu();
	TRACEMARK_FRAME();
	start_level(1);
	TRACEMARK_FRAME();
	return 0;
}
