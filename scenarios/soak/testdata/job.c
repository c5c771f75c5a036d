/* A job that uses the GPU and ends. With an argument, it leaves a child behind
 * that holds GPU memory and does nothing. It needs a driver but no toolkit. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *cuda;

static void *function(const char *name) {
	void *found = cuda ? dlsym(cuda, name) : NULL;
	if (!found) {
		fprintf(stderr, "libcuda.so.1 with %s was not found\n", name);
		exit(1);
	}
	return found;
}

static void hold(unsigned seconds) {
	int device;
	void *context;
	unsigned long long memory;
	cuda = dlopen("libcuda.so.1", RTLD_NOW);
	if (((int (*)(unsigned))function("cuInit"))(0) ||
	    ((int (*)(int *, int))function("cuDeviceGet"))(&device, 0) ||
	    ((int (*)(void **, int))function("cuDevicePrimaryCtxRetain"))(&context, device) ||
	    ((int (*)(void *))function("cuCtxSetCurrent"))(context) ||
	    ((int (*)(unsigned long long *, size_t))function("cuMemAlloc_v2"))(&memory, 256 << 20)) {
		fputs("a CUDA call failed\n", stderr);
		exit(1);
	}
	sleep(seconds);
}

int main(int argc, char **argv) {
	(void)argv;
	/* The fork comes first, as a child cannot use its parent's CUDA. */
	hold(argc > 1 && fork() == 0 ? 120 : 4);
	return 0;
}
