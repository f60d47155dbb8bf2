/* SPDX-License-Identifier: MIT */
/* What the layer needs of vulkan_core.h and vk_layer.h, so that the build needs neither. */
#ifndef TRACEMARK_LIB_PRELOAD_FRAMES_VULKAN_ABI_H
#define TRACEMARK_LIB_PRELOAD_FRAMES_VULKAN_ABI_H

#include <stdint.h>

#define VK_SUCCESS 0
#define VK_ERROR_OUT_OF_HOST_MEMORY (-1)
#define VK_ERROR_INITIALIZATION_FAILED (-3)
#define VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO 47
#define VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO 48
#define VK_LAYER_LINK_INFO 0
#define VK_LAYER_INTERFACE_VERSION 2

/* vkGetInstanceProcAddr() and vkGetDeviceProcAddr() */
typedef void *vk_lookup_fn(void *object, const char *name);

/* Most structures here go on beyond the members that are shown. */
struct vk_base {
	int32_t type;
	struct vk_base *next;
};

/* VkLayerInstanceLink and VkLayerDeviceLink */
struct vk_layer_link {
	struct vk_layer_link *next;
	vk_lookup_fn *instance_lookup;
	vk_lookup_fn *device_lookup; /* only in a device's */
};

/* VkLayerInstanceCreateInfo and VkLayerDeviceCreateInfo */
struct vk_layer_create_info {
	struct vk_base base;
	int32_t function;
	struct vk_layer_link *link;
};

struct vk_negotiate_layer_interface {
	struct vk_base base;
	uint32_t version;
	vk_lookup_fn *instance_lookup;
	vk_lookup_fn *device_lookup;
	vk_lookup_fn *physical_device_lookup;
};

struct vk_application_info {
	struct vk_base base;
	const char *name;
	uint32_t version;
	const char *engine_name;
};

struct vk_instance_create_info {
	struct vk_base base;
	uint32_t flags;
	const struct vk_application_info *application;
};

struct vk_swapchain_create_info {
	struct vk_base base;
	uint32_t flags;
	uint64_t surface;
};

struct vk_present_info {
	struct vk_base base;
	uint32_t semaphore_count;
	const uint64_t *semaphores;
	uint32_t swapchain_count;
	const uint64_t *swapchains;
};

#endif
