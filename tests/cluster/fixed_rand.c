/* Preloaded into a coordinator. libzmq counts its routing ids up from a value of rand(), so a test then knows them. */
#include <stdlib.h>

int rand(void) {
    return 0;
}
