// SPDX-License-Identifier: MIT
/*
 * Makes a driver offer calibrated timestamps under their KHR name alone, and says whether they
 * were used. Link with --wrap=vkGetInstanceProcAddr.
 */
#include <stdio.h>
#include <string.h>

#include <vulkan/vulkan.h>

static PFN_vkGetCalibratedTimestampsEXT get_timestamps;

static VkResult announce_timestamps(VkDevice device, uint32_t count,
				    const VkCalibratedTimestampInfoEXT *infos, uint64_t *ticks,
				    uint64_t *deviation)
{
	puts("KHR");
	return get_timestamps(device, count, infos, ticks, deviation);
}

static PFN_vkVoidFunction load_for_device(VkDevice device, const char *name)
{
	const char *const old_name = "vkGetCalibratedTimestampsEXT";

	if (!strcmp(name, old_name))
		return NULL;
	if (strcmp(name, "vkGetCalibratedTimestampsKHR") != 0)
		return vkGetDeviceProcAddr(device, name);
	get_timestamps =
		(PFN_vkGetCalibratedTimestampsEXT)(vkGetDeviceProcAddr(device, name) ?:
							   vkGetDeviceProcAddr(device, old_name));
	return (PFN_vkVoidFunction)announce_timestamps;
}

PFN_vkVoidFunction real_load(VkInstance instance,
			     const char *name) __asm__("__real_vkGetInstanceProcAddr");
PFN_vkVoidFunction wrapped_load(VkInstance instance,
				const char *name) __asm__("__wrap_vkGetInstanceProcAddr");

PFN_vkVoidFunction wrapped_load(VkInstance instance, const char *name)
{
	if (!strcmp(name, "vkGetDeviceProcAddr"))
		return (PFN_vkVoidFunction)load_for_device;
	return real_load(instance, name);
}
