/* Preloaded into a writer, this makes each of its syncs 2 ms slower, as on a cloud disk. */
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <unistd.h>

static int slowly(long call, int file) {
    usleep(2000);
    return (int)syscall(call, file);
}

int fdatasync(int file) { return slowly(SYS_fdatasync, file); }

int fsync(int file) { return slowly(SYS_fsync, file); }
