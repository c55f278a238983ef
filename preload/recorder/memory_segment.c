#include "preload/recorder/memory_segment.h"

#include "preload/recorder/kernel.h"

#include <sys/shm.h>

void *memory_segment_create(size_t size, size_t mapped_size, int *id) {
    *id = shmget(IPC_PRIVATE, size, SHM_NORESERVE | 0600);
    if (*id < 0)
        return NULL;
    char *memory = shmat(*id, NULL, 0);
    /* Linux lets the collector attach a removed segment, and nothing is left behind by a crash. */
    shmctl(*id, IPC_RMID, NULL);
    if (memory == (void *)-1)
        return NULL;
    unmap_memory(memory + mapped_size, size - mapped_size);
    return memory;
}
