/* Registers a task and completes it. Run it twice: the report is saved once. */
#include <stdio.h>
#include <string.h>
#include <tsuiki.h>

typedef int32_t call_fn(tsuiki_host *, const char *, size_t, char **);

/* Prints the reply, or the error. */
static int32_t call(call_fn *function, tsuiki_host *host, const char *request) {
    char *json;
    int32_t code = function(host, request, strlen(request), &json);
    puts(json);
    tsuiki_string_free(json);
    return code;
}

int main(void) {
    tsuiki_host *host;
    char *error;
    int32_t code = tsuiki_open(NULL, &host, &error);
    if (code != TSUIKI_OK) {
        puts(error);
        tsuiki_string_free(error);
        return code;
    }
    code = call(tsuiki_task_add, host, "{\"id\":1,\"title\":\"Fix the parser\"}");
    if (code == TSUIKI_OK) {
        code = call(tsuiki_complete, host, "{\"task\":1,\"summary\":\"It accepts trailing commas.\"}");
    }
    tsuiki_close(host);
    return code;
}
