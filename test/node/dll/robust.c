// A Linux library, preloaded into Wine's processes. When a program exits with I/O
// under way, Wine 8 can kill a thread that holds its virtual memory lock, and then
// wait for that lock for good. A robust mutex is released when its holder dies.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>

// Wine calls this to make that lock recursive.
int pthread_mutexattr_settype(pthread_mutexattr_t *attr, int type) {
	int (*next)(pthread_mutexattr_t *, int) = dlsym(RTLD_NEXT, "pthread_mutexattr_settype");
	pthread_mutexattr_setrobust(attr, PTHREAD_MUTEX_ROBUST);
	return next(attr, type);
}
