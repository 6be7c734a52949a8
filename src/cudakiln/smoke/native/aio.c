/* Write a file through libaio and read it back. Usage: aio FILE MEGABYTES */
#define _GNU_SOURCE
#include <libaio.h>

#include "round_trip.h"

enum { DEPTH = 8 };

static double transfer(io_context_t context, int file, char *buffer, long blocks, int writing) {
    double started = now();
    for (long first = 0; first < blocks; first += DEPTH) {
        struct iocb requests[DEPTH];
        int count = blocks - first < DEPTH ? blocks - first : DEPTH;
        for (int index = 0; index < count; index++) {
            struct iocb *request = &requests[index];
            long offset = (first + index) * MEGABYTE;
            (writing ? io_prep_pwrite : io_prep_pread)(request, file, buffer + offset, MEGABYTE, offset);
            int code = io_submit(context, 1, &request);
            if (code != 1) fail("io_submit", strerror(-code));
        }
        while (count) {
            struct io_event event;
            int code = io_getevents(context, 1, 1, &event, NULL);
            if (code == -EINTR) continue;
            if (code != 1) fail("io_getevents", strerror(-code));
            long done = (long)event.res;
            if (done != MEGABYTE)
                fail(writing ? "write" : "read", strerror(done < 0 ? -done : writing ? ENOSPC : EIO));
            count--;
        }
    }
    if (writing && fsync(file)) fail("fsync", strerror(errno));
    return now() - started;
}

int main(int argc, char **argv) {
    if (argc != 3) fail("usage", "aio FILE MEGABYTES");
    long blocks = atol(argv[2]);
    char *written = patterned_buffer(blocks * MEGABYTE), *back = zeroed_buffer(blocks * MEGABYTE);
    int file = open_file(argv[1], back);
    io_context_t context = 0;
    int code = io_setup(DEPTH, &context);
    if (code) fail("io_setup", strerror(-code));
    double write_time = transfer(context, file, written, blocks, 1);
    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    double read_time = transfer(context, file, back, blocks, 0);
    report(written, back, blocks * MEGABYTE, write_time, read_time);
    return 0;
}
