/* Numerical code traps on every floating-point exception, and reads the flags afterwards. Hooks and
 * samples must raise none. */
#include "host.h"

#include <fenv.h>

int main(void) {
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
    churn_for_ms(500);
    CHECK(!fetestexcept(FE_ALL_EXCEPT) && fegetexcept() == FE_ALL_EXCEPT);
    puts("ok");
    return 0;
}
