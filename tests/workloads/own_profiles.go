// Writes the profiles of Go's own runtime into the current folder.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
	"time"
)

type hasher struct{ value uint64 }

var kept [][]byte

//go:noinline
func (h *hasher) churn() {
	for i := 0; i < 1000000; i++ {
		h.value = h.value*h.value + 1 // HOT LINE
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano())
}

func hoard() {
	kept = append(kept, make([]byte, 32<<20))
}

func wait() {
	<-time.After(100 * time.Millisecond)
}

func create(kind string) *os.File {
	file, err := os.Create(kind + ".pprof")
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	runtime.SetBlockProfileRate(1)
	pprof.StartCPUProfile(create("cpu"))
	pprof.Do(context.Background(), pprof.Labels("job", "hashing"), func(context.Context) {
		for h := new(hasher); cpuTime() < 300*time.Millisecond; {
			h.churn()
		}
	})
	pprof.StopCPUProfile()
	hoard()
	wait()
	runtime.GC()
	for _, kind := range []string{"heap", "allocs", "block", "mutex", "goroutine"} {
		pprof.Lookup(kind).WriteTo(create(kind), 0)
	}
}
