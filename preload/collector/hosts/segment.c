#include "preload/collector/hosts/segment.h"

#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

/* Segments and memory files live on the same hidden file system. */
static dev_t shared_memory_device(void) {
    struct stat file = {0};
    int fd = memfd_create("", MFD_CLOEXEC);
    if (fd >= 0) {
        fstat(fd, &file);
        close(fd);
    }
    return file.st_dev;
}

void *segment_attach(int id, pid_t creator, struct stat *file) {
    void *memory = shmat(id, NULL, 0);
    if (memory == (void *)-1)
        return NULL;
    /* A host may name anyone's segment. While it is attached, the id cannot pass to another. */
    struct shmid_ds status;
    if (shmctl(id, IPC_STAT, &status) || creator <= 0 || status.shm_cpid != creator) {
        shmdt(memory);
        return NULL;
    }
    *file = (struct stat){
        .st_dev = shared_memory_device(), .st_ino = id, .st_size = (off_t)status.shm_segsz};
    return memory;
}

bool segment_is_abandoned(int id) {
    struct shmid_ds status;
    return shmctl(id, IPC_STAT, &status) == 0 && status.shm_nattch <= 1;
}
