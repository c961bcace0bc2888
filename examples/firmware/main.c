#include "board.h"

/* The Makefile passes the bundle's prefix. With one bundle in mind, include its header and use the names directly. */
#define JOIN(prefix, name) prefix##_##name
#define BUNDLE(prefix, name) JOIN(prefix, name)

int BUNDLE(PREFIX, selftest)(void);
const char *BUNDLE(PREFIX, target)(void);

int main(void)
{
    int failed = BUNDLE(PREFIX, selftest)();
    board_print(BUNDLE(PREFIX, target)());
    board_print(failed ? ": wrong answer\n" : ": passed\n");
    return failed;
}
