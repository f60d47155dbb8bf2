// SPDX-License-Identifier: MIT
/* The Vulkan layer, which the loader finds through layer.json. */
#include <stdlib.h>
#include <string.h>

#include "lib/preload/frames/present.h"
#include "lib/preload/frames/vulkan_abi.h"
#include "lib/preload/hook.h"

typedef int32_t create_instance_fn(struct vk_base *info, const void *allocator, void **instance);
typedef int32_t create_device_fn(void *gpu, struct vk_base *info, const void *allocator,
				 void **device);
typedef int32_t create_swapchain_fn(void *device, const struct vk_swapchain_create_info *info,
				    const void *allocator, uint64_t *swapchain);
typedef int32_t queue_present_fn(void *queue, const struct vk_present_info *info);

/* An instance, a device or a swapchain. One that is destroyed stays until its key comes again. */
struct vk_object {
	struct vk_object *next;
	void *table; /* the loader's: a device shares it with its queues, an instance with its GPUs */
	uint64_t swapchain; /* 0 for the other kinds */
	struct vk_object_data {
		void *instance;
		vk_lookup_fn *lookup;
		queue_present_fn *queue_present;
		uint64_t surface;
		bool is_zink;
	} data;
};

static struct vk_object *objects;

static struct vk_object *object_find(void *owner, uint64_t swapchain)
{
	struct vk_object *object = __atomic_load_n(&objects, __ATOMIC_ACQUIRE);

	while (object && (object->table != *(void **)owner || object->swapchain != swapchain))
		object = object->next;
	return object;
}

/* Takes over spare, which is allocated first so that nothing can fail after the driver's call. */
static void object_add(struct vk_object *spare, void *owner, uint64_t swapchain,
		       struct vk_object_data data)
{
	struct vk_object *old = object_find(owner, swapchain);

	if (old) {
		old->data = data;
		free(spare);
		return;
	}
	*spare = (struct vk_object){ NULL, *(void **)owner, swapchain, data };
	while (!__atomic_compare_exchange_n(&objects, &spare->next, spare, false, __ATOMIC_RELEASE,
					    __ATOMIC_RELAXED))
		;
}

static int32_t give_up(struct vk_object *spare, int32_t result)
{
	free(spare);
	return result;
}

/* Returns our link of the loader's chain, and leaves the next layer's in its place. */
static const struct vk_layer_link *take_link(struct vk_base *info, int32_t type)
{
	for (; info; info = info->next) {
		struct vk_layer_create_info *layer = (struct vk_layer_create_info *)info;

		if (info->type == type && layer->function == VK_LAYER_LINK_INFO) {
			const struct vk_layer_link *link = layer->link;

			layer->link = link->next;
			return link;
		}
	}
	return NULL;
}

/* Mesa's OpenGL on Vulkan presents each swap once more, on a thread of its own. */
static bool is_zink(const struct vk_instance_create_info *info)
{
	const char *engine = info->application ? info->application->engine_name : NULL;

	return engine && !strcmp(engine, "mesa zink");
}

static int32_t create_instance(struct vk_base *info, const void *allocator, void **instance)
{
	const struct vk_layer_link *link =
		take_link(info, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
	struct vk_object *spare = malloc(sizeof(*spare));
	create_instance_fn *create;
	int32_t result;

	if (!link || !spare)
		return give_up(spare,
			       link ? VK_ERROR_OUT_OF_HOST_MEMORY : VK_ERROR_INITIALIZATION_FAILED);
	create = link->instance_lookup(NULL, "vkCreateInstance");
	result = create(info, allocator, instance);
	if (result != VK_SUCCESS)
		return give_up(spare, result);
	object_add(spare, *instance, 0,
		   (struct vk_object_data){ *instance, link->instance_lookup,
					    .is_zink = is_zink((void *)info) });
	return VK_SUCCESS;
}

static int32_t create_device(void *gpu, struct vk_base *info, const void *allocator, void **device)
{
	const struct vk_layer_link *link =
		take_link(info, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
	struct vk_object *spare = malloc(sizeof(*spare));
	struct vk_object_data data = object_find(gpu, 0)->data;
	create_device_fn *create;
	int32_t result;

	if (!link || !spare)
		return give_up(spare,
			       link ? VK_ERROR_OUT_OF_HOST_MEMORY : VK_ERROR_INITIALIZATION_FAILED);
	create = link->instance_lookup(data.instance, "vkCreateDevice");
	result = create(gpu, info, allocator, device);
	if (result != VK_SUCCESS)
		return give_up(spare, result);
	data.lookup = link->device_lookup;
	data.queue_present = data.lookup(*device, "vkQueuePresentKHR");
	object_add(spare, *device, 0, data);
	return VK_SUCCESS;
}

/* A window gets a new swapchain whenever it is resized, but keeps its surface. */
static int32_t create_swapchain(void *device, const struct vk_swapchain_create_info *info,
				const void *allocator, uint64_t *swapchain)
{
	create_swapchain_fn *create =
		object_find(device, 0)->data.lookup(device, "vkCreateSwapchainKHR");
	struct vk_object *spare = malloc(sizeof(*spare));
	int32_t result =
		spare ? create(device, info, allocator, swapchain) : VK_ERROR_OUT_OF_HOST_MEMORY;

	if (result != VK_SUCCESS)
		return give_up(spare, result);
	object_add(spare, device, *swapchain, (struct vk_object_data){ .surface = info->surface });
	return VK_SUCCESS;
}

static int32_t queue_present(void *queue, const struct vk_present_info *info)
{
	const struct vk_object_data *device = &object_find(queue, 0)->data;
	struct present present;
	int32_t result;

	present_begin(&present, "vkQueuePresentKHR");
	result = device->queue_present(queue, info);
	present_end(&present);
	for (uint32_t i = 0; !device->is_zink && i < info->swapchain_count; i++) {
		const struct vk_object *known = object_find(queue, info->swapchains[i]);

		present_mark_frame(&present, known ? known->data.surface : info->swapchains[i]);
	}
	return result;
}

/* Serves for an instance too, which may be asked for a device's functions. */
static void *device_lookup(void *owner, const char *name)
{
	const struct vk_object *object = owner ? object_find(owner, 0) : NULL;
	void *next = object ? object->data.lookup(owner, name) : NULL;

	if (!strcmp(name, "vkGetDeviceProcAddr"))
		return device_lookup;
	if (next && !strcmp(name, "vkCreateSwapchainKHR"))
		return create_swapchain;
	if (next && !strcmp(name, "vkQueuePresentKHR"))
		return queue_present;
	return next;
}

static void *instance_lookup(void *instance, const char *name)
{
	if (!strcmp(name, "vkGetInstanceProcAddr"))
		return instance_lookup;
	if (!strcmp(name, "vkCreateInstance"))
		return create_instance;
	if (!strcmp(name, "vkCreateDevice"))
		return create_device;
	return device_lookup(instance, name);
}

/* Under its usual name, it would stand in for that of every other layer. */
HOOK int32_t tracemark_vulkan_negotiate(struct vk_negotiate_layer_interface *interface);

int32_t tracemark_vulkan_negotiate(struct vk_negotiate_layer_interface *interface)
{
	if (interface->version < VK_LAYER_INTERFACE_VERSION)
		return VK_ERROR_INITIALIZATION_FAILED;
	interface->version = VK_LAYER_INTERFACE_VERSION;
	interface->instance_lookup = instance_lookup;
	interface->device_lookup = device_lookup;
	interface->physical_device_lookup = NULL;
	return VK_SUCCESS;
}
