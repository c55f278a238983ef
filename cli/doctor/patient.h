/* The program that the doctor profiles: prof itself, started again with one of these arguments. */
#pragma once

/* Both print PATIENT_LIBRARY and the path of libprof.so, and fail if it is not loaded. */
#define PATIENT_LOADS "--patient-loads"
#define PATIENT_WORKS "--patient-works" /* Then computes, blocks, dumps and prints `status`. */

#define PATIENT_LIBRARY "library: "

/* It calls this. The function is libc's, so it has a name even where prof is stripped. */
#define PATIENT_FUNCTION "getppid"

/* Returns the exit status, or -1 if the argument is neither of those. */
int patient_main(const char *argument);
