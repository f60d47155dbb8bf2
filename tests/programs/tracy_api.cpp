// SPDX-License-Identifier: MIT
/* Tracy's C++ macros, for <tracy/Tracy.hpp>. */
#include <mutex>
#include <string>

#include <tracy/Tracy.hpp>
#include <tracy/TracyC.h>

static TracyLockable(std::mutex, world);

static void update()
{
	ZoneScoped;
	ZoneText("text and more", strlen("text"));
	ZoneTextF("%d%%", 5);
	{
		ZoneScopedNC("physics", tracy::Color::Red);
		ZoneNameF("%d bodies", 7);
		std::lock_guard<LockableBase(std::mutex)> guard(world);

		LockMark(world);
		throw 1;
	}
}

int main()
{
	tracy::SetThreadName("game");
	for (int i = 0; i < 3; i++) {
		ZoneNamedN(inactive, "inactive", false);
		ZoneTransientN(turn, ("turn " + std::to_string(i % 2)).c_str(), true);

		try {
			update();
		} catch (int) {
			TracyMessageL("caught");
		}
		TracyPlot("big", int64_t(1) << 40);
		TracyPlot("load", 0.25f);
		FrameMark;
	}
	return 0;
}
