/* A writer for the matrix: one request in and one reply out, line by line. */
#include <stdio.h>

#include "tsuiki.h"

int main(void) {
    tsuiki_host *host;
    char *line = NULL, *reply;
    size_t room = 0;
    ssize_t len;
    if (tsuiki_open(NULL, &host, NULL) != TSUIKI_OK) return 1;
    puts("ready");
    while (fflush(stdout) == 0 && (len = getline(&line, &room, stdin)) > 0) {
        tsuiki_complete(host, line, len, &reply);
        puts(reply);
        tsuiki_string_free(reply);
    }
    tsuiki_close(host);
}
