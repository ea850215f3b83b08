package linear

// reserve empties a slice and gives it room. Unlike slices.Grow it does not
// touch new memory, so the pages come in as the threads first use them.
func reserve[T any](s []T, room int) []T {
	if cap(s) < room {
		return make([]T, 0, room)
	}
	return s[:0]
}
