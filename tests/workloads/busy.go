// Goroutines that only preemption can stop, beside garbage collection, calls into C and a child.
package main

/*
#include <stdlib.h>

__attribute__((noinline)) unsigned long work_in_c(unsigned long value) {
    for (int i = 0; i < 200000; i++)
        __asm__ volatile("imul %0, %0" : "+r"(value));
    void *volatile block = malloc(100000);
    free(block);
    return value;
}
*/
import "C"

import (
	"fmt"
	"os/exec"
	"runtime"
)

func spinForEver() {
	for {
	}
}

func main() {
	runtime.GOMAXPROCS(2)
	go spinForEver()
	total := C.ulong(0)
	for round := 0; round < 10; round++ {
		for call := 0; call < 200; call++ {
			total += C.work_in_c(1)
		}
		runtime.GC()
	}
	fmt.Println(total, exec.Command("sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done").Run())
}
