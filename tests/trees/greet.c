/* Built in the ways that keep a preloaded library out. With an argument it waits for input. */
#include <stdio.h>

int main(int count, char **arguments) {
    (void)arguments;
    if (count > 1)
        getchar();
    puts("hello");
    return 7;
}
