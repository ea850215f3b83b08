// Package parallel runs the iterations of a loop on several goroutines.
package parallel

import (
	"cmp"
	"sync"
	"sync/atomic"
)

// For calls body(i) for each i below n, on at most threads goroutines, the
// caller's among them. With fewer than two it is a plain loop.
func For(threads, n int, body func(i int)) {
	if min(threads, n) < 2 {
		for i := range n {
			body(i)
		}
		return
	}
	l := &loop{n: int64(n), body: body}
	l.unfinished.Add(n)
	for range min(threads, n) - 1 {
		go l.work()
	}
	l.work()
	l.unfinished.Wait()
}

// A loop hands out its iterations. A helper that comes late finds none left,
// and nobody waits for it.
type loop struct {
	n          int64
	body       func(i int)
	taken      atomic.Int64
	unfinished sync.WaitGroup
}

func (l *loop) work() {
	for i := l.taken.Add(1); i <= l.n; i = l.taken.Add(1) {
		l.body(int(i - 1))
		l.unfinished.Done()
	}
}

// Try is [For] with a body that can fail. Every iteration runs, and the error
// is that of the lowest one, so it does not depend on the threads.
func Try(threads, n int, body func(i int) error) error {
	errs := make([]error, n)
	For(threads, n, func(i int) { errs[i] = body(i) })
	return cmp.Or(errs...)
}

// blockSize is large enough to repay waking a goroutine, and small enough to
// share the work evenly.
const blockSize = 2048

// Blocks cuts the range below n into blocks, runs body on each as [For] does,
// and gives the results in order. The cuts do not depend on the threads, so
// neither does a floating-point sum of the results.
func Blocks[T any](threads, n int, body func(first, end int) T) []T {
	results := make([]T, (n+blockSize-1)/blockSize)
	if len(results) == 1 {
		results[0] = body(0, n)
		return results
	}
	For(threads, len(results), func(b int) {
		results[b] = body(b*blockSize, min((b+1)*blockSize, n))
	})
	return results
}

// Ranges is [Blocks] for a body with no result.
func Ranges(threads, n int, body func(first, end int)) {
	Blocks(threads, n, func(first, end int) struct{} {
		body(first, end)
		return struct{}{}
	})
}
