/* What the libaio and cuFile round trips share: the file, the data, the clock and the report. */
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MEGABYTE = 1 << 20 };

static void fail(const char *step, const char *reason) {
    printf("error: %s: %s\n", step, reason);
    exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

/* Some file systems refuse O_DIRECT at open, and some only at the first write. */
static int open_file(const char *path, const void *aligned_block) {
    int file = open(path, O_RDWR | O_CREAT | O_DIRECT, 0600);
    int direct = file >= 0 && pwrite(file, aligned_block, 4096, 0) == 4096;
    if (!direct) {
        if (file >= 0) close(file);
        file = open(path, O_RDWR | O_CREAT, 0600);
    }
    if (file < 0) fail("open", strerror(errno));
    printf("direct=%s\n", direct ? "yes" : "no");
    return file;
}

static char *zeroed_buffer(size_t size) {
    void *buffer;
    if (posix_memalign(&buffer, 4096, size)) fail("posix_memalign", "out of memory");
    return (char *)memset(buffer, 0, size);
}

/* No word repeats, so a block in the wrong place shows. */
static char *patterned_buffer(size_t size) {
    uint64_t *words = (uint64_t *)zeroed_buffer(size);
    for (size_t index = 0; index < size / sizeof *words; index++) words[index] = (index + 1) * 0x9E3779B97F4A7C15u;
    return (char *)words;
}

static void report(const char *written, const char *back, size_t size, double write_time, double read_time) {
    if (memcmp(written, back, size)) fail("wrong result", "what was read differs from what was written");
    printf("write=%.0f\nread=%.0f\n", size / write_time / MEGABYTE, size / read_time / MEGABYTE);
}
