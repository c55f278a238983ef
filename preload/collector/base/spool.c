#include "preload/collector/base/spool.h"

#include "preload/collector/base/budget.h"

#include <errno.h>
#include <fcntl.h>
#include <libiberty/libiberty.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { BLOCK_BYTES = 32 << 10 };

static uint8_t *make_room(struct spool *spool, size_t size) {
    spool->bytes = xrealloc(spool->bytes, spool->memory_size + size);
    return spool->bytes + spool->memory_size;
}

void spool_append(struct spool *spool, const void *bytes, size_t size) {
    memcpy(make_room(spool, size), bytes, size);
    spool->memory_size += size;
}

static bool write_at(int fd, const uint8_t *bytes, size_t size, size_t offset) {
    for (ssize_t written; size; size -= written, bytes += written, offset += written)
        if ((written = pwrite(fd, bytes, size, (off_t)offset)) <= 0)
            return false;
    return true;
}

static bool read_at(const struct spool *spool, uint8_t *bytes, size_t size, size_t offset) {
    size_t from_disk = offset < spool->disk_size ? MIN(size, spool->disk_size - offset) : 0;
    errno = EIO; /* For a short read. */
    if (from_disk && pread(spool->fd, bytes, from_disk, (off_t)offset) != (ssize_t)from_disk)
        return false;
    if (size > from_disk)
        memcpy(bytes + from_disk, spool->bytes + (offset + from_disk - spool->disk_size),
               size - from_disk);
    return true;
}

bool spool_spill(struct spool *spool) {
    if (!write_at(spool->fd, spool->bytes, spool->memory_size, spool->disk_size))
        return false;
    free(spool->bytes);
    *spool = (struct spool){.fd = spool->fd, .disk_size = spool_size(spool)};
    return true;
}

bool spool_copy(struct spool *copy, const struct spool *spool) {
    *copy = spool_of(NULL, 0);
    if (spool->disk_size)
        copy->fd = budget_keep_descriptor(fcntl(spool->fd, F_DUPFD_CLOEXEC, 0), DESCRIPTOR_NEEDED);
    if (copy->fd >= 0)
        copy->disk_size = spool->disk_size;
    return spool_append_spool(copy, spool, copy->disk_size);
}

bool spool_append_spool(struct spool *spool, const struct spool *source, size_t skipped) {
    size_t size = spool_size(source) - skipped;
    if (!read_at(source, make_room(spool, size), size, skipped))
        return false;
    spool->memory_size += size;
    return true;
}

bool spool_write_to(const struct spool *spool, int fd) {
    uint8_t block[BLOCK_BYTES];
    for (size_t offset = 0; offset < spool->disk_size; offset += sizeof block) {
        size_t size = MIN(sizeof block, spool->disk_size - offset);
        if (!read_at(spool, block, size, offset) || !write_at(fd, block, size, offset))
            return false;
    }
    return write_at(fd, spool->bytes, spool->memory_size, spool->disk_size);
}

void spool_clear(struct spool *spool) {
    if (spool->fd >= 0)
        close(spool->fd);
    free(spool->bytes);
    *spool = spool_of(NULL, 0);
}
